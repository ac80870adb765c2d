/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The user stacks of a recorder's snapshots. The kernel soon forgets a stack, but a row's longest
 * outlier and a hang are in many snapshots, each of which must be whole by itself.
 */
#ifndef CODETAG_KEPT_STACKS_H
#define CODETAG_KEPT_STACKS_H

#include "model/selector.h"
#include "proc/ask-stack.h"

/* Those of one snapshot. */
struct stack_shelf {
	struct kept_stack **stacks;
	size_t count;
	struct map by_question;
	struct arena arena;
};

struct kept_stacks {
	/* Set by the caller, who zeroes the rest. */
	const char *dir;
	struct unwinder *unwinder;

	struct stack_shelf before, now;
};

/* These ask the kernel for what the snapshot before did not have. Hangs come first: they end. */
void kept_stacks_add_hangs(struct kept_stacks *kept, const struct snapshot *snap,
			   const struct selector *selector);
void kept_stacks_add_outlier(struct kept_stacks *kept, const struct outlier *outlier, bool is_new);
/*
 * Ends a snapshot. Unwinds what was asked for, the worst first, and appends a file with all that
 * was added to @all, and one with the stacks of the new outliers to @of_new, unless it is empty.
 */
void kept_stacks_write(struct kept_stacks *kept, u64 deadline_ns, struct strbuf *all,
		       struct strbuf *of_new);
void kept_stacks_release(struct kept_stacks *kept);

#endif
