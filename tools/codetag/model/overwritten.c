// SPDX-License-Identifier: GPL-2.0
#include "model/overwritten.h"

u64 newest_outlier(const struct snapshot *snap)
{
	u64 seq = 0;

	for (size_t i = 0; i < snap->nr_outliers; i++)
		seq = max_u64(seq, snap->outliers[i].seq);
	return seq;
}

/* They do when the module is loaded again. */
static bool numbers_restarted(const struct outlier_mark *mark, const struct snapshot *snap)
{
	for (size_t i = 0; i < snap->nr_outliers; i++)
		if (snap->outliers[i].seq <= mark->newest &&
		    outlier_is_new(&snap->outliers[i], U64_MAX, mark->now_ns))
			return true;
	return snap->nr_outliers_ever < mark->nr_ever;
}

/* The ring loses them in their order, so the kernel's count is also the number of the last. */
u64 outliers_lost_after(const struct snapshot *snap, u64 seq)
{
	u64 last = snapshot_counter(snap, OVERWRITTEN), lost = sub_sat(last, seq);

	for (size_t i = 0; i < snap->nr_outliers; i++)
		if (snap->outliers[i].seq > seq && snap->outliers[i].seq <= last)
			lost = sub_sat(lost, 1);
	return lost;
}

u64 outliers_lost_since(struct outlier_mark *mark, const struct snapshot *snap)
{
	u64 lost;

	if (numbers_restarted(mark, snap))
		*mark = (struct outlier_mark){};
	lost = outliers_lost_after(snap, max_u64(mark->settled, mark->newest));
	mark->newest = max_u64(mark->newest, newest_outlier(snap));
	/* A recording lacks those that its selectors left out, and has not lost them. */
	mark->settled = max_u64(sub_sat(snap->nr_outliers_ever, snap->recorder.unread),
				snapshot_counter(snap, OVERWRITTEN));
	mark->nr_ever = snap->nr_outliers_ever;
	mark->now_ns = snap->now_ns;
	return lost;
}
