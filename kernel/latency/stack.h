/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KERNEL_LATENCY_STACK_H
#define _KERNEL_LATENCY_STACK_H

#include <linux/sched/task_stack.h>

#include "text.h"

/* Frames shown, and frames taken, which include some that are then dropped. */
#define TSTAT_STACK_SHOWN	32
#define TSTAT_STACK_DEPTH	40

/**
 * struct tstat_stack - return addresses, innermost first
 * @len: how many
 * @frames: the addresses
 */
struct tstat_stack {
	unsigned int len;
	unsigned long frames[TSTAT_STACK_DEPTH];
};

void tstat_stack_of_current(struct tstat_stack *stack, unsigned long first);
void tstat_stack_of_task(struct tstat_stack *stack, struct task_struct *task);
void tstat_stack_of_sleeper(struct tstat_stack *stack, struct task_struct *task);
void tstat_stack_to_functions(struct tstat_stack *to, const unsigned long *frames,
			      unsigned int len);

#if defined(CONFIG_X86_64) && defined(CONFIG_UNWINDER_FRAME_POINTER)
#include <asm/switch_to.h>

#define TSTAT_FOLLOWS_FRAMES

static __always_inline unsigned long *tstat_first_frame(struct task_struct *sleeper)
{
	struct inactive_task_frame *top = (void *)sleeper->thread.sp;

	return (unsigned long *)READ_ONCE_NOCHECK(top->bp);
}

/* Entry code leaves 0, or the address of its registers with bit 0 set. */
static __always_inline bool tstat_is_kernel_entry(struct task_struct *task, unsigned long link)
{
	return !link || link == (unsigned long)task_pt_regs(task) + 1;
}

/* Moves on to the caller's frame, if @frame returns to @address. */
static __always_inline bool tstat_step_frame(unsigned long **frame, const unsigned long *address)
{
	/* An address that is being zeroed matches or not, and either is right. */
	if (unlikely(READ_ONCE_NOCHECK((*frame)[1]) != data_race(*address)))
		return false;
	*frame = (unsigned long *)READ_ONCE_NOCHECK((*frame)[0]);
	return true;
}

/*
 * Whether tstat_stack_of_sleeper() would give @known again. Only a stack that it
 * took link by link starts inside the scheduler, and so can match at all. Each
 * return address that matches is therefore one whose link was sound before.
 */
static __always_inline bool tstat_sleeper_has_stack(struct task_struct *task,
						    const struct tstat_stack *known)
{
	const unsigned long *end = known->frames + known->len;
	unsigned long *frame = tstat_first_frame(task);
	long i = -(long)known->len;

	/* In pairs, to halve what the loop itself costs. */
	if (i % 2 && !tstat_step_frame(&frame, &end[i++]))
		return false;
	for (; i; i += 2)
		if (!tstat_step_frame(&frame, &end[i]) || !tstat_step_frame(&frame, &end[i + 1]))
			return false;
	return tstat_is_kernel_entry(task, (unsigned long)frame);
}
#else
static inline bool tstat_sleeper_has_stack(struct task_struct *task,
					   const struct tstat_stack *known)
{
	return false;
}
#endif

#define TSTAT_SYMBOL_OFFSET	0x1	/* symbol+0xoff */
#define TSTAT_SYMBOL_SPACED	0x2	/* a space before [module] */

void tstat_put_symbol(struct tstat_text *out, unsigned long address, unsigned int style);
void tstat_put_stack(struct tstat_text *out, const unsigned long *frames, unsigned int len);

#endif /* _KERNEL_LATENCY_STACK_H */
