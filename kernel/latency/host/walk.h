/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The stack of a sleeper: a task that is off its CPU, and that the caller keeps
 * from running. tstat_sleeper_has_stack() checks in place, for a fraction of what
 * unwinding costs, whether tstat_stack_of_sleeper() would give a known stack again.
 * It may wrongly say no, but never wrongly yes.
 */
#ifndef _KERNEL_LATENCY_SLEEPER_H
#define _KERNEL_LATENCY_SLEEPER_H

#include <linux/sched/task_stack.h>

#include "stack.h"

#if defined(CONFIG_X86_64) && defined(CONFIG_UNWINDER_FRAME_POINTER)
#define TSTAT_FOLLOWS_FRAMES
#endif

/**
 * struct tstat_layout - what ORC said about a stack, in words above the stack pointer
 * @inner: return addresses besides the outermost; 0 if the layout is not known
 * @nr_links: frames whose end only their frame pointer tells
 * @depth: the least that the outermost return address lies above the stack pointer
 * @slack: how much higher it may lie
 * @slots: where each inner return address lies
 * @links: where each of those frame pointers is saved, and where it points
 */
struct tstat_layout {
#ifdef CONFIG_UNWINDER_ORC
	u8 inner;
	u8 nr_links;
	u16 depth;
	u16 slack;
	u16 slots[TSTAT_STACK_DEPTH];
	struct {
		u16 slot;
		u16 target;
	} links[8];
#endif
};

void tstat_stack_of_sleeper(struct tstat_stack *stack, struct task_struct *task);
void tstat_layout_of_sleeper(struct tstat_layout *layout, struct task_struct *task,
			     unsigned int len);

static __always_inline bool tstat_returns_to(const unsigned long *slot,
					     const unsigned long *address)
{
	/* An address that is being zeroed matches or not, and either is right. */
	return READ_ONCE_NOCHECK(*slot) == data_race(*address);
}

#ifdef TSTAT_FOLLOWS_FRAMES
#include <asm/switch_to.h>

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
	if (unlikely(!tstat_returns_to(*frame + 1, address)))
		return false;
	*frame = (unsigned long *)READ_ONCE_NOCHECK((*frame)[0]);
	return true;
}

/*
 * Only a stack that was taken link by link starts inside the scheduler, and so can
 * match at all. Each return address that matches is one whose link was sound before.
 */
static __always_inline bool tstat_sleeper_has_stack(struct task_struct *task,
						    const struct tstat_stack *known,
						    const struct tstat_layout *layout)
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
#elif defined(CONFIG_UNWINDER_ORC)
/* Where the call from the entry code left its return address. */
static __always_inline const unsigned long *tstat_outermost_slot(struct task_struct *task)
{
	return (unsigned long *)task_pt_regs(task) - 1;
}

/*
 * A return address fixes where the frame that it returns to ends, alone or with a
 * link. So those that match prove that the next slot holds one too, and not stale data.
 */
static __always_inline bool tstat_sleeper_has_stack(struct task_struct *task,
						    const struct tstat_stack *known,
						    const struct tstat_layout *layout)
{
	const unsigned long *sp = (unsigned long *)task->thread.sp;
	const unsigned long *outermost = tstat_outermost_slot(task);
	unsigned long i = layout->inner;

	/* This keeps every slot inside the stack. */
	if (!i || (unsigned long)(outermost - sp - layout->depth) > layout->slack)
		return false;
	if (!tstat_returns_to(outermost, &known->frames[i]))
		return false;
	for (; i; i--)
		if (!tstat_returns_to(&sp[layout->slots[i - 1]], &known->frames[i - 1]))
			return false;
	for (i = layout->nr_links; i; i--)
		if (READ_ONCE_NOCHECK(sp[layout->links[i - 1].slot]) !=
		    (unsigned long)&sp[layout->links[i - 1].target])
			return false;
	return true;
}
#else
static inline bool tstat_sleeper_has_stack(struct task_struct *task,
					   const struct tstat_stack *known,
					   const struct tstat_layout *layout)
{
	return false;
}
#endif

#endif /* _KERNEL_LATENCY_SLEEPER_H */
