/* SPDX-License-Identifier: GPL-2.0 */
/* Takes kernel stacks, the scheduler's frames included. All need preemption off. */
#ifndef _LATENCY_STACK_WALK_H
#define _LATENCY_STACK_WALK_H

#include <linux/compiler.h>
#include <linux/types.h>

#include "stack.h"

struct task_struct;
struct tstat_syscall;

extern bool tstat_verify_walks;

bool tstat_follow_sleeper(struct tstat_stack *stack, struct task_struct *task);
void tstat_walk_sleeper_slow(struct tstat_stack *stack, struct task_struct *task);

/* Of a task that is off its CPU, and that the caller keeps from running. */
static __always_inline void tstat_walk_sleeper(struct tstat_stack *stack, struct task_struct *task)
{
	/* The parameter may change at any time, and either value will do. */
	if (unlikely(!tstat_follow_sleeper(stack, task) || data_race(tstat_verify_walks)))
		tstat_walk_sleeper_slow(stack, task);
}

/*
 * Of any other task, with its system call unless @call is NULL. It has no frames while
 * it is on a CPU. This takes a lock of the scheduler's, so it is not for the record path.
 */
void tstat_walk_task(struct tstat_stack *stack, struct tstat_syscall *call,
		     struct task_struct *task);
/* A task is, for a while after it has set its state and even after its switch is counted. */
bool tstat_is_on_cpu(struct task_struct *task);

/* Of the caller, up to @depth frames. */
void tstat_walk_current(struct tstat_stack *stack, unsigned int depth);

void tstat_stack_of_current(struct tstat_stack *stack, unsigned long first);
unsigned long tstat_stack_drop_scheduler(struct tstat_stack *stack);
/* A stack's key is the outermost of the scheduler's frames, and then those that are shown. */
void tstat_stack_to_key(struct tstat_stack *stack);

#endif /* _LATENCY_STACK_WALK_H */
