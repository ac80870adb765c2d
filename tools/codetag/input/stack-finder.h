/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the user stacks that are about to be shown: in a recorded snapshot, or in the kernel. */
#ifndef CODETAG_STACK_FINDER_H
#define CODETAG_STACK_FINDER_H

#include "model/snapshot.h"

/* A NULL one finds nothing. */
struct stack_finder;

/* @dir is that of a live kernel, or NULL for recordings. */
struct stack_finder *stack_finder_open(const char *dir);
/* Frees the stacks that it has found. */
void stack_finder_forget(struct stack_finder *finder);
void stack_finder_close(struct stack_finder *finder);

/* NULL if @id is 0. A stack that cannot be had has no frames, and says why. */
const struct user_stack *find_user_stack(struct stack_finder *finder, const struct snapshot *snap,
					 u64 id);
/* Of a task in a hang. NULL if it has none, or if HANG_STACKS others have been found. */
const struct user_stack *find_task_stack(struct stack_finder *finder, const struct snapshot *snap,
					 u64 pid);

#endif
