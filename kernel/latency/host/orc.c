// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>
#include <linux/sched/task_stack.h>
#include <asm/unwind.h>

#include "orc.h"

#define NR_SETS		2048
#define NR_WAYS		4

enum way_up {
	BY_SP,		/* the frame ends @size above the stack pointer */
	BY_BP,		/* or above the frame pointer, as after an alloca() */
	BY_REGS,	/* entry code, whose pt_regs lie @size above the stack pointer */
	NO_CALLER,
	UNKNOWN,
};

/**
 * union step - how to get from a return address to the next; one word, so never torn
 * @address: the low half, which tells all kernel text apart
 * @size: in bytes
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

static u64 steps[NR_SETS][NR_WAYS] __cacheline_aligned;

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

static __always_inline u64 *set_of(unsigned long ip)
{
	return steps[ip % NR_SETS];
}

static noinline u64 find_or_measure(unsigned long ip)
{
	u64 *set = set_of(ip);
	unsigned int way;
	union step step;

	for (way = 0; way < NR_WAYS; way++) {
		step.word = READ_ONCE(set[way]);
		if (step.word && step.address == (u32)ip)
			return step.word;
	}

	step = measure(ip);
	if (!step.address)
		return step.word;
	/* A race here costs only another measurement. */
	for (way = 0; way < NR_WAYS && READ_ONCE(set[way]); way++)
		;
	WRITE_ONCE(set[way < NR_WAYS ? way : (ip / NR_SETS + jiffies) % NR_WAYS], step.word);
	return step.word;
}

static __always_inline unsigned long read_word(unsigned long address, long index)
{
	return READ_ONCE_NOCHECK(((unsigned long *)address)[index]);
}

static __always_inline bool follow(struct tstat_stack *stack, unsigned int depth,
				   const struct tstat_frame *from, unsigned long top,
				   const struct llist_node *hooks)
{
	unsigned long *frame = stack->frames, *end = frame + depth;
	unsigned long ip = from->ip, sp = from->sp, bp = from->bp;
	union step step;

	*frame++ = ip;
	while (frame < end) {
		step.word = READ_ONCE(*set_of(ip));
		if (unlikely(step.address != (u32)ip))
			step.word = find_or_measure(ip);

		if (unlikely(step.way_up != BY_SP)) {
			struct pt_regs *regs = (void *)sp + step.size;

			if (step.way_up == BY_BP && bp >= sp && bp < top) {
				sp = bp;
			} else if (step.way_up == BY_REGS && (unsigned long)(regs + 1) <= top) {
				if (read_word((unsigned long)&regs->cs, 0) & SEGMENT_RPL_MASK)
					break;
				/* An exception: what it interrupted is no return address. */
				*frame = READ_ONCE_NOCHECK(regs->ip);
				ip = *frame++ + 1;
				bp = READ_ONCE_NOCHECK(regs->bp);
				sp = READ_ONCE_NOCHECK(regs->sp);
				if (sp < (unsigned long)regs || sp >= top)
					return false;
				continue;
			} else if (step.way_up == NO_CALLER) {
				break;
			} else {
				return false;
			}
		}

		sp += step.size;
		if (unlikely(sp > top))
			return false;
		if (step.saved_bp)
			bp = read_word(sp, step.saved_bp);
		ip = tstat_unhook(&hooks, sp - sizeof(long), read_word(sp, -1));
		*frame++ = ip;
	}
	stack->len = frame - stack->frames;
	return true;
}

bool tstat_orc_follow(struct tstat_stack *stack, unsigned int depth,
		      const struct tstat_frame *from, unsigned long top)
{
	/* Compiled twice, so that only a task inside a probed function pays for that. */
	return unlikely(from->hooks) ? follow(stack, depth, from, top, from->hooks) :
				       follow(stack, depth, from, top, NULL);
}

void tstat_walk_forget(struct module *mod)
{
	u64 *word;

	for (word = steps[0]; word < steps[0] + NR_SETS * NR_WAYS; word++) {
		union step step = { .word = READ_ONCE(*word) };

		if (within_module((s32)step.address, mod))
			WRITE_ONCE(*word, 0);
	}
}

size_t tstat_walk_static_size(void)
{
	return sizeof(steps) + sizeof(ruler);
}
