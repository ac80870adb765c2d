/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The kernel counts each outlier that leaves its ring, read or not. Only those that no snapshot
 * has are lost, and their numbers tell which.
 */
#ifndef CODETAG_OVERWRITTEN_H
#define CODETAG_OVERWRITTEN_H

#include "model/snapshot.h"

/* How far a reader has come. A zeroed one is at boot. */
struct outlier_mark {
	u64 newest;		/* the highest number that it has seen */
	u64 settled;		/* those up to here were either read or counted as lost */
	u64 nr_ever, now_ns;
};

u64 newest_outlier(const struct snapshot *snap);

/* Those that came between the reading of "outliers" and that of "status". */
static inline u64 outliers_unread(const struct snapshot *snap)
{
	return sub_sat(snap->nr_outliers_ever, newest_outlier(snap));
}

/* How many with a number above @seq were overwritten, and are not in @snap. */
u64 outliers_lost_after(const struct snapshot *snap, u64 seq);
/* Returns how many outliers were overwritten unseen since @mark, and moves that to @snap. */
u64 outliers_lost_since(struct outlier_mark *mark, const struct snapshot *snap);

#endif
