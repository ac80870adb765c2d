// SPDX-License-Identifier: GPL-2.0
/* What the rows of tags and keyed rows have in common. */
#include <linux/minmax.h>
#include <linux/timekeeping.h>

#include "latency.h"
#include "parts.h"

u32 tstat_new_id(void)
{
	static atomic_t last;

	return atomic_inc_return(&last);
}

/* The time, made unique, so that one word serves as generation and start. */
u64 tstat_new_generation(void)
{
	static u64 last;

	lockdep_assert_held(&tstat_mutex);
	last = max(last + 1, ktime_get_ns());
	return last;
}

/* Keyed rows come and go on the record path, so they share their kind's word. */
u32 tstat_row_settings(const struct code_tag_row *row)
{
	return tstat_row_is_keyed(row) ? tstat_kind_settings[tstat_row_kind(row)] : row->settings;
}

/* Appends the callsite as tables show it. Safe on the record path. */
void tstat_row_describe(struct tstat_text *out, const struct code_tag_row *row)
{
	if (tstat_row_is_keyed(row))
		tstat_keyed_describe(out, row);
	else
		tstat_site_describe(out, tstat_row_site(row));
}

/* No event may have been let into the row for a grace period. */
void tstat_row_clear(struct code_tag_row *row)
{
	tstat_parts_fold(row);
	latency_tally_clear(&row->tally);
}

void tstat_visit_rows(tstat_row_fn *fn, void *arg)
{
	enum code_tag_kind kind;

	tstat_visit_sites(fn, arg);
	for_each_keyed_kind(kind)
		tstat_visit_keyed(kind, fn, arg);
}
