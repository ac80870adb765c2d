/* SPDX-License-Identifier: GPL-2.0 */
/* Takes kernel stacks, the scheduler's frames included. All need preemption off. */
#ifndef _LATENCY_STACK_WALK_H
#define _LATENCY_STACK_WALK_H

#include <linux/compiler.h>
#include <linux/types.h>

struct module;
struct task_struct;
struct tstat_syscall;

/* Frames taken, which include some that are not shown. */
#define TSTAT_STACK_DEPTH	48

/**
 * struct tstat_stack - return addresses, innermost first
 * @len: how many
 * @frames: the addresses
 */
struct tstat_stack {
	unsigned int len;
	unsigned long frames[TSTAT_STACK_DEPTH];
};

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
/* Of the caller, up to @depth frames. */
void tstat_walk_current(struct tstat_stack *stack, unsigned int depth);

int tstat_walk_init(void);
/* Other code is about to take the place of @mod's, or of its init text. */
void tstat_walk_forget(struct module *mod);
size_t tstat_walk_static_size(void);

#endif /* _LATENCY_STACK_WALK_H */
