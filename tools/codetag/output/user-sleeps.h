/* SPDX-License-Identifier: GPL-2.0 */
/*
 * For flame graphs: how much of a sleep's row was under which user stack. Only outliers have one,
 * so the rest of the row's time is under none.
 */
#ifndef CODETAG_USER_SLEEPS_H
#define CODETAG_USER_SLEEPS_H

#include "input/source.h"

struct user_sleep {
	const char *frames;	/* as fold_user_stack() gives them */
	const char *blame;	/* or empty */
	u64 ns;
	struct user_sleep *next;	/* of the same row */
};

struct user_sleeps {
	/* Set by the caller, who zeroes the rest. */
	const struct selector *selector;

	u64 duration_ns;	/* of the source's intervals so far */
	struct map by_row, by_text;
	struct arena arena;
	struct strbuf key;
};

/* Call the one at each snapshot, and the other after the last. */
void user_sleeps_add(struct user_sleeps *sleeps, const struct source *source);
void user_sleeps_finish(struct user_sleeps *sleeps, const struct source *source);
/* The first of the row @at, or NULL. After a reset, they may add up to more than the row. */
const struct user_sleep *user_sleeps_of(struct user_sleeps *sleeps, const struct callsite *at);
void user_sleeps_release(struct user_sleeps *sleeps);

#endif
