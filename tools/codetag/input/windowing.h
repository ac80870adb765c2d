/* SPDX-License-Identifier: GPL-2.0 */
/* Decides which recorded snapshots and intervals belong to a window, and notes its gaps. */
#ifndef CODETAG_WINDOWING_H
#define CODETAG_WINDOWING_H

#include "input/source.h"

/* When a snapshot was taken. */
struct moment {
	struct boot *boot;
	u64 now_ns, unix_ns;
	u64 patience_ns;	/* a longer wait for the next is a gap */
	s64 leap_ns;
};

struct windowing {
	/* Set by the caller, who zeroes the rest. */
	struct source *source;
	struct window window;
	bool as_it_comes;	/* every interval counts, even a second time */
	bool only_looking;	/* for the times that there are */

	struct moment previous;
	struct snapshot held;	/* the previous one, unless the source has it */
	struct holding holdings[HOLDINGS_LIMIT];	/* of the previous one */
	size_t nr_holdings;
	struct outlier_mark outliers;
	bool follows_a_wait;	/* that was in the window, and is yet to end as an outlier */
	struct map boots;
	struct arena arena;
	struct moment covered;	/* the end of the latest interval that counted */
	u64 nr_intervals, nr_outliers;
	u64 covered_ns;
	u64 first_ns, last_ns, before_ns, after_ns;	/* Unix times of snapshots, or 0 */
};

/* Takes over @next. */
int windowing_add(struct windowing *windowing, struct snapshot *next);
/* Whether the snapshots so far end before the window does. */
bool windowing_awaits(const struct windowing *windowing);
bool windowing_has_answer(const struct windowing *windowing);
/* Fails if the window was empty, and says what the recordings of that @name hold. */
int windowing_finish(struct windowing *windowing, const char *name);
void windowing_release(struct windowing *windowing);

#endif
