/* SPDX-License-Identifier: GPL-2.0 */
/* Where the time that recordings cover is not an even run of snapshots. */
#ifndef CODETAG_GAPS_H
#define CODETAG_GAPS_H

#include "util/util.h"

#define GAPS_KEPT 16

enum gap_type {
	GAP_UNKNOWN,		/* left out of the figures */
	GAP_UNSAMPLED,		/* the kernel counted, but nobody took snapshots */
	GAP_CLOCK,		/* the wall clock leapt from one time to the other */
};

struct gap {
	enum gap_type type;
	u64 from_unix_ns, to_unix_ns;
	u64 at_ns;		/* after so much of the time that is covered */
	u64 kinds_off;		/* for all or part of it, if it is unsampled: see holding.h */
};

/* A zeroed one is empty. */
struct gaps {
	struct gap first[GAPS_KEPT];
	u64 count;
	u64 nr_outliers_lost;	/* for a reader that has no sum to count them in */
};

static inline void gaps_add(struct gaps *gaps, struct gap gap)
{
	if (gaps->count < GAPS_KEPT)
		gaps->first[gaps->count] = gap;
	gaps->count++;
}

#endif
