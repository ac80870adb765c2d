// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>
#include <linux/sched/task_stack.h>
#include <asm/unwind.h>

#include "orc.h"

#define NR_STEPS	16384
#define MAX_SEARCH	16
/* Added to the size of all but the usual step, which then fails the check of the bounds. */
#define UNUSUAL		0x8000

static_assert(THREAD_SIZE <= UNUSUAL);

enum way_up {
	BY_SP,		/* the frame ends @size above the stack pointer */
	BY_BP,		/* or above the frame pointer, as after an alloca() */
	BY_REGS,	/* entry code, whose pt_regs lie @size above the stack pointer */
	NO_CALLER,
	UNKNOWN,
};

/**
 * union step - how to get from a return address to the next
 * @address: the low half, which tells all kernel text apart
 * @size: in bytes, and UNUSUAL unless it is BY_SP
 * @saved_bp: the word that holds the caller's frame pointer, from the frame's end; or 0
 * @way_up: an enum way_up
 * @word: all of it
 */
union step {
	struct {
		u32 address;
		u16 size;
		s8 saved_bp;
		u8 way_up;
	};
	u64 word;
};

/* A step is written whole, and then stays for as long as its code does. */
static union step steps[NR_STEPS + MAX_SEARCH] __cacheline_aligned;

/* A make-believe stack whose words hold their own index, to show what a step reads. */
static unsigned long ruler[1024] __ro_after_init;
#define RULER_BP	(ARRAY_SIZE(ruler) - 64)

int __init tstat_walk_init(void)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(ruler); i++)
		ruler[i] = i;
	return 0;
}

static union step measure(unsigned long ip)
{
	const unsigned long sp = (unsigned long)ruler, bp = (unsigned long)&ruler[RULER_BP];
	/* Without a task, the unwinder warns of nothing. */
	struct unwind_state state = {
		.stack_info = { STACK_TYPE_TASK, ruler, ruler + ARRAY_SIZE(ruler) },
		.ip = ip, .sp = sp, .bp = bp,
	};
	union step step = { .address = ip, .way_up = UNKNOWN };
	long saved_bp;

	if (!unwind_get_return_address(&state))
		return (union step){ .way_up = UNKNOWN };
	if (!unwind_next_frame(&state)) {
		step.way_up = unwind_error(&state) ? UNKNOWN : NO_CALLER;
		return step;
	}
	/* Generated code, which may be freed without notice. */
	if (unwind_error(&state))
		return (union step){ .way_up = UNKNOWN };

	if (state.regs) {
		step.size = (unsigned long)state.regs - sp;
		if (state.full_regs && (unsigned long)state.regs < bp)
			step.way_up = BY_REGS;
		return step;
	}

	saved_bp = state.bp == bp ? 0 : &ruler[state.bp] - (unsigned long *)state.sp;
	if (saved_bp > 0 || saved_bp < S8_MIN)
		return step;
	step.saved_bp = saved_bp;
	step.way_up = state.sp > bp ? BY_BP : BY_SP;
	step.size = state.sp - (state.sp > bp ? bp : sp);
	return step;
}

static noinline const union step *find_or_measure(unsigned long ip, union step *room)
{
	union step *first = &steps[ip % NR_STEPS], *step;

	for (step = first; step < first + MAX_SEARCH; step++)
		if (READ_ONCE(step->address) == (u32)ip && (u32)ip)
			return step;

	*room = measure(ip);
	if (room->way_up != BY_SP)
		room->size += UNUSUAL;
	for (step = first; room->address && step < first + MAX_SEARCH; step++)
		if (!cmpxchg64(&step->word, 0, room->word))
			break;
	return room;
}

static __always_inline unsigned long read_word(unsigned long address, long index)
{
	return READ_ONCE_NOCHECK(((unsigned long *)address)[index]);
}

/* Follows the usual steps that are known, which takes few registers and no call. */
static __always_inline unsigned long *follow_plain(unsigned long *frame, const unsigned long *end,
						   struct tstat_frame *at, unsigned long top,
						   const union step *step)
{
	unsigned long ip, sp = at->sp + step->size % UNUSUAL, bp = at->bp;

	while (sp <= top) {
		at->sp = sp;
		if (step->saved_bp)
			bp = read_word(sp, step->saved_bp);
		ip = tstat_unhook(&at->hooks, sp - sizeof(long), read_word(sp, -1));
		*frame++ = ip;
		step = &steps[ip % NR_STEPS];
		if (frame == end || step->address != (u32)ip)
			break;
		sp += step->size;
	}
	at->bp = bp;
	return frame;
}

static __always_inline bool follow(struct tstat_stack *stack, unsigned int depth,
				   struct tstat_frame at, unsigned long top)
{
	unsigned long *frame = stack->frames, *end = frame + depth, *next;
	const union step *step;
	struct pt_regs *regs;
	union step room;

	*frame++ = at.ip;
	while (frame < end) {
		step = &steps[at.ip % NR_STEPS];
		if (unlikely(step->address != (u32)at.ip || !step->size))
			step = find_or_measure(at.ip, &room);

		if (step->way_up == BY_REGS) {
			regs = (void *)at.sp + step->size - UNUSUAL;
			if ((unsigned long)(regs + 1) > top)
				return false;
			if (read_word((unsigned long)&regs->cs, 0) & SEGMENT_RPL_MASK)
				break;
			/* An exception: what it interrupted is no return address. */
			*frame = READ_ONCE_NOCHECK(regs->ip);
			at.ip = *frame++ + 1;
			at.bp = READ_ONCE_NOCHECK(regs->bp);
			at.sp = READ_ONCE_NOCHECK(regs->sp);
			if (at.sp < (unsigned long)regs || at.sp >= top)
				return false;
			continue;
		}
		if (step->way_up == NO_CALLER)
			break;
		if (step->way_up == BY_BP && at.bp >= at.sp && at.bp < top)
			at.sp = at.bp;
		else if (step->way_up != BY_SP)
			return false;

		next = follow_plain(frame, end, &at, top, step);
		if (next == frame)
			return false;
		frame = next;
		at.ip = frame[-1];
	}
	stack->len = frame - stack->frames;
	return true;
}

static noinline bool follow_hooked(struct tstat_stack *stack, unsigned int depth,
				   const struct tstat_frame *from, unsigned long top)
{
	return follow(stack, depth, *from, top);
}

bool tstat_orc_follow(struct tstat_stack *stack, unsigned int depth,
		      const struct tstat_frame *from, unsigned long top)
{
	/* Compiled twice, so that only a task inside a probed function pays for that. */
	if (unlikely(from->hooks))
		return follow_hooked(stack, depth, from, top);
	return follow(stack, depth, (struct tstat_frame){ from->ip, from->sp, from->bp }, top);
}

void tstat_walk_forget(struct module *mod)
{
	union step *step;

	for (step = steps; step < steps + ARRAY_SIZE(steps); step++)
		if (within_module((s32)READ_ONCE(step->address), mod))
			WRITE_ONCE(step->word, 0);
}

size_t tstat_walk_static_size(void)
{
	return sizeof(steps) + sizeof(ruler);
}
