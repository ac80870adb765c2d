// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>
#include <linux/sched/task_stack.h>
#include <asm/switch_to.h>
#include <asm/unwind.h>

#include "orc.h"
#include "rethook.h"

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
 * @way_up: an enum way_up
 * @saved_bp: the word that holds the caller's frame pointer, from the frame's end; or 0
 * @word: all of it
 */
union step {
	struct {
		u32 address;
		u16 size;
		u8 way_up;
		s8 saved_bp;
	};
	u64 word;
};

/**
 * struct position - where a walk is
 * @ip: a return address
 * @sp: the stack pointer once that has been returned to
 * @bp: the frame pointer then, which a few functions go by
 * @hooks: as for tstat_unhook()
 */
struct position {
	unsigned long ip;
	unsigned long sp;
	unsigned long bp;
	const struct llist_node *hooks;
};

/* A step is written and read whole, since the unloading of its code clears it at any time. */
static union step steps[NR_STEPS + MAX_SEARCH] __cacheline_aligned;

/* A make-believe stack whose words hold their own index, to show what a step reads. */
static unsigned long ruler[THREAD_SIZE / sizeof(long)] __ro_after_init;
#define RULER_BP	(ARRAY_SIZE(ruler) - 64)
/* Its task. The unwinder stays on that one's stack, and warns only about current. */
static struct task_struct nobody;

int __init tstat_walk_init(void)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(ruler); i++)
		ruler[i] = i;
	nobody.stack = ruler;
	return 0;
}

static union step measure(unsigned long ip)
{
	const unsigned long sp = (unsigned long)ruler, bp = (unsigned long)&ruler[RULER_BP];
	struct unwind_state state = {
		.stack_info = { STACK_TYPE_TASK, ruler, ruler + ARRAY_SIZE(ruler) },
		.task = &nobody, .ip = ip, .sp = sp, .bp = bp,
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
	step.size = state.sp - (state.sp > bp ? bp : sp);
	/* So a walk that keeps its frames on the stack reads nothing else. */
	if (step.size < sizeof(long) || -saved_bp * sizeof(long) > step.size)
		return step;
	step.saved_bp = saved_bp;
	step.way_up = state.sp > bp ? BY_BP : BY_SP;
	return step;
}

/* Its address is 0 if it cannot be kept. */
static noinline union step find_or_measure(unsigned long ip)
{
	unsigned long first = ip % NR_STEPS, i;
	union step step;

	for (i = first; i < first + MAX_SEARCH; i++) {
		step.word = READ_ONCE(steps[i].word);
		if (step.address == (u32)ip)
			return step;
	}

	step = measure(ip);
	if (step.way_up != BY_SP)
		step.size += UNUSUAL;
	for (i = first; step.address && i < first + MAX_SEARCH; i++)
		if (!cmpxchg64(&steps[i].word, 0, step.word))
			return step;
	return (union step){ };
}

static __always_inline unsigned long read_word(unsigned long address, long index)
{
	unsigned long *word = (unsigned long *)address + index;

	/* The stack stands still, so only the sanitizers need more than a plain load. */
	return IS_ENABLED(CONFIG_KASAN) ? READ_ONCE_NOCHECK(*word) : data_race(*word);
}

/* Of the frame that ends at the stack pointer. */
static __always_inline unsigned long return_address(struct position *at)
{
	return tstat_unhook(&at->hooks, at->sp - sizeof(long), read_word(at->sp, -1));
}

/*
 * Whatever the stack holds, this reads only between the first stack pointer and @top,
 * where the registers of the task's entry into the kernel lie. The frame that ends there
 * is the last that has a caller.
 */
static __always_inline bool follow(struct tstat_stack *stack, unsigned int depth,
				   struct position at, unsigned long top)
{
	unsigned long *frame = stack->frames, *end = frame + depth, floor;
	struct pt_regs *regs;
	union step step;

	for (*frame++ = at.ip; frame != end; *frame++ = at.ip) {
		step.word = READ_ONCE(steps[at.ip % NR_STEPS].word);
		if (unlikely(step.address != (u32)at.ip)) {
			step = find_or_measure(at.ip);
			if (!step.address)
				return false;
		}
		at.sp += step.size;

		if (unlikely(at.sp >= top)) {
			floor = at.sp - step.size;
			if (step.way_up == BY_BP) {
				at.sp = at.bp + step.size - UNUSUAL;
				if (at.bp < floor || at.bp >= top)
					return false;
			} else if (step.way_up == BY_REGS) {
				regs = (void *)at.sp - UNUSUAL;
				if ((unsigned long)regs == top)
					break;
				if ((unsigned long)(regs + 1) > top)
					return false;
				/* An exception. With 1 added, its address reads like the others. */
				at.ip = READ_ONCE_NOCHECK(regs->ip) + 1;
				at.bp = READ_ONCE_NOCHECK(regs->bp);
				at.sp = READ_ONCE_NOCHECK(regs->sp);
				if (at.sp < (unsigned long)regs || at.sp >= top)
					return false;
				continue;
			} else if (step.way_up == NO_CALLER) {
				break;
			}
			if (at.sp >= top) {
				if (at.sp > top)
					return false;
				*frame++ = return_address(&at);
				break;
			}
		}

		if (step.saved_bp)
			at.bp = read_word(at.sp, step.saved_bp);
		at.ip = return_address(&at);
	}
	stack->len = frame - stack->frames;
	return true;
}

static __always_inline bool follow_sleeper(struct tstat_stack *stack, struct task_struct *task,
					   const struct llist_node *hooks)
{
	struct inactive_task_frame *top = (void *)task->thread.sp;
	struct position start = {
		.ip = READ_ONCE_NOCHECK(top->ret_addr),
		.sp = (unsigned long)(top + 1),
		.bp = READ_ONCE_NOCHECK(top->bp),
		.hooks = hooks,
	};

	return follow(stack, TSTAT_STACK_DEPTH, start, (unsigned long)task_pt_regs(task));
}

/* A copy of its own, so that only a task inside a probed function pays for that. */
static noinline bool follow_probed_sleeper(struct tstat_stack *stack, struct task_struct *task)
{
	return follow_sleeper(stack, task, tstat_hooks_of(task));
}

bool tstat_orc_follow_sleeper(struct tstat_stack *stack, struct task_struct *task)
{
	return unlikely(tstat_hooks_of(task)) ? follow_probed_sleeper(stack, task) :
						follow_sleeper(stack, task, NULL);
}

bool tstat_orc_follow_current(struct tstat_stack *stack, unsigned int depth)
{
	struct position start = { };

	asm volatile("lea 0(%%rip), %0; mov %%rsp, %1; mov %%rbp, %2"
		     : "=r" (start.ip), "=r" (start.sp), "=r" (start.bp));
	/* One past the instruction, as a return address would be. */
	start.ip++;
	/* An interrupt's stack is left to the unwinder, and so is a return probe's trampoline. */
	return !tstat_hooks_of(current) && object_is_on_stack((void *)start.sp) &&
	       follow(stack, depth, start, (unsigned long)task_pt_regs(current));
}

void tstat_walk_forget(struct module *mod)
{
	union step *step;

	for (step = steps; step < steps + ARRAY_SIZE(steps); step++)
		if (within_module((s32)READ_ONCE(step->address), mod))
			WRITE_ONCE(step->word, 0);
}

const size_t tstat_walk_static_size = sizeof(steps) + sizeof(ruler) + sizeof(nobody);
