// SPDX-License-Identifier: GPL-2.0
/* Takes a sleeper's stack in the form that sleeper.h can recognise again. */
#include <linux/llist.h>
#include <linux/minmax.h>
#include <linux/stacktrace.h>

#include "sleeper.h"

#ifdef TSTAT_FOLLOWS_FRAMES
static bool has_hooked_returns(struct task_struct *task)
{
#ifdef CONFIG_FUNCTION_GRAPH_TRACER
	if (task->ret_stack && task->curr_ret_depth >= 0)
		return true;
#endif
#ifdef CONFIG_RETHOOK
	if (!llist_empty(&task->rethooks))
		return true;
#endif
	return false;
}

/*
 * The unwinder must cope with any stack in any state, which costs ten times what
 * following the links does. Returns false for all but a plain chain of frames
 * that ends at the task's entry into the kernel.
 */
static bool take_all_frames(struct tstat_stack *stack, struct task_struct *task)
{
	unsigned long end = (unsigned long)task_pt_regs(task), floor = task->thread.sp;
	unsigned long frame = (unsigned long)tstat_first_frame(task);
	unsigned int len = 0;

	if (has_hooked_returns(task))
		return false;

	while (frame > floor && frame <= end - 2 * sizeof(long) && !(frame % sizeof(long)) &&
	       len < TSTAT_STACK_DEPTH) {
		stack->frames[len++] = READ_ONCE_NOCHECK(((unsigned long *)frame)[1]);
		floor = frame;
		frame = READ_ONCE_NOCHECK(((unsigned long *)frame)[0]);
	}
	stack->len = len;
	return len && tstat_is_kernel_entry(task, frame);
}
#elif defined(CONFIG_UNWINDER_ORC)
#include <asm/switch_to.h>
#include <asm/syscall.h>
#include <asm/unwind.h>

#define CALLEE_SAVED_REGS	6

static bool add_frame(void *arg, unsigned long address)
{
	struct tstat_stack *stack = arg;

	stack->frames[stack->len++] = address;
	return stack->len < TSTAT_STACK_DEPTH;
}

static bool take_all_frames(struct tstat_stack *stack, struct task_struct *task)
{
	stack->len = 0;
	arch_stack_walk(add_frame, stack, task, NULL);
	return stack->len < TSTAT_STACK_DEPTH;
}

/**
 * struct survey - an unwinding that notes what each step depended on
 * @state: the unwinder's
 * @sp: the sleeper's stack pointer
 * @saved_bp: the word that @state's frame pointer came from, or NULL if unsure
 */
struct survey {
	struct unwind_state state;
	unsigned long *sp;
	unsigned long *saved_bp;
};

/* A function saves its caller's registers right below its return address. */
static unsigned long *find_saved_bp(struct unwind_state *caller, unsigned long *frame)
{
	unsigned long *slot = unwind_get_return_address_ptr(caller), *word, *found = NULL;

	for (word = max(frame, slot - CALLEE_SAVED_REGS); word < slot; word++) {
		if (READ_ONCE_NOCHECK(*word) != caller->bp)
			continue;
		if (found)
			return NULL;
		found = word;
	}
	return found;
}

/* Steps to the caller's frame. Returns false if the layout cannot vouch for that step. */
static bool survey_frame(struct survey *survey, struct tstat_layout *layout)
{
	struct unwind_state *state = &survey->state, blind = *state;
	unsigned long *frame = (unsigned long *)state->sp, *bp = (unsigned long *)state->bp;
	unsigned long *saved_bp = survey->saved_bp, *slot;
	struct task_struct *task = state->task;
	bool needs_bp;

	/* An exception in the kernel aligns the stack, which moves what follows. */
	if (!unwind_next_frame(state) || unwind_error(state) || state->regs)
		return false;
	slot = unwind_get_return_address_ptr(state);

	/* The same step without a frame pointer shows whether it takes one, or loads one. */
	blind.bp = 0;
	needs_bp = !unwind_next_frame(&blind);
	if (needs_bp || blind.bp)
		survey->saved_bp = find_saved_bp(state, frame);

	layout->depth = slot - survey->sp;
	if (!needs_bp)
		return true;

	/*
	 * RANDOMIZE_KSTACK_OFFSET stretches a system call's first frame. Nothing in the
	 * kernel calls that function, so it is the outermost wherever it is found.
	 */
	if (slot == tstat_outermost_slot(task) && syscall_get_nr(task, task_pt_regs(task)) >= 0) {
		layout->depth = frame - survey->sp;
		layout->slack = U16_MAX;
		return true;
	}

	if (!saved_bp || slot != bp + 1 || layout->nr_links == ARRAY_SIZE(layout->links))
		return false;
	layout->links[layout->nr_links].slot = saved_bp - survey->sp;
	layout->links[layout->nr_links++].target = bp - survey->sp;
	return true;
}

static void survey_stack(struct tstat_layout *layout, struct task_struct *task, unsigned int len)
{
	struct inactive_task_frame *top = (void *)task->thread.sp;
	struct survey survey = { .sp = (unsigned long *)top, .saved_bp = &top->bp };
	unsigned int i;

	/* Such a stack may be cut short. */
	if (!len || len == TSTAT_STACK_DEPTH)
		return;

	unwind_start(&survey.state, task, NULL, NULL);
	for (i = 0; i < len - 1; i++) {
		layout->slots[i] = unwind_get_return_address_ptr(&survey.state) - survey.sp;
		if (!survey_frame(&survey, layout))
			return;
	}
	if (unwind_get_return_address_ptr(&survey.state) == tstat_outermost_slot(task))
		layout->inner = i;
}
#else
static bool take_all_frames(struct tstat_stack *stack, struct task_struct *task)
{
	return false;
}
#endif

/* It may include the scheduler's frames. */
void tstat_stack_of_sleeper(struct tstat_stack *stack, struct task_struct *task)
{
	if (!take_all_frames(stack, task))
		tstat_stack_of_task(stack, task);
}

/* Fills in a zeroed @layout for the @len frames that tstat_stack_of_sleeper() gave. */
void tstat_layout_of_sleeper(struct tstat_layout *layout, struct task_struct *task,
			     unsigned int len)
{
#ifdef CONFIG_UNWINDER_ORC
	survey_stack(layout, task, len);
#endif
}
