// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel's unwinder must cope with any stack in any state, which costs some 500
 * instructions a frame. On x86_64 a plain stack is followed here for a twentieth of
 * that, and the unwinder gets the rest.
 */
#include <linux/llist.h>
#include <linux/moduleparam.h>
#include <linux/sched/task_stack.h>
#include <linux/stacktrace.h>
#include <linux/string.h>

#include "../host/build.h"
#include "../host/sched_frames.h"
#include "../host/symbols.h"
#include "../host/syscall.h"
#include "orc.h"
#include "rethook.h"
#include "walk.h"

bool tstat_verify_walks __read_mostly;
module_param_named(verify_walks, tstat_verify_walks, bool, 0644);
MODULE_PARM_DESC(verify_walks, "Check each sleeper's stack against the unwinder (slow)");

static unsigned long walks_verified;
module_param(walks_verified, ulong, 0444);
MODULE_PARM_DESC(walks_verified, "About how many stacks were checked");

#ifdef CONFIG_X86
#include <asm/msr.h>
#include <asm/switch_to.h>
#include <asm/unwind.h>

/*
 * An NMI may land in a context switch, on a stack that is not yet the current task's,
 * and the frame pointer unwinder then logs a warning. So stop where the NMI came in.
 */
static bool is_nmi_entry(unsigned long address)
{
	return IS_ENABLED(CONFIG_UNWINDER_FRAME_POINTER) && in_nmi() &&
	       tstat_in_entry_code(address);
}

static void unwind(struct tstat_stack *stack, unsigned int depth, struct task_struct *task)
{
	unsigned long address, inner = 0;
	struct unwind_state state;

	stack->len = 0;
	for (unwind_start(&state, task, NULL, NULL); !unwind_done(&state);
	     unwind_next_frame(&state)) {
		address = unwind_get_return_address(&state);
		if (!address)
			break;
		stack->frames[stack->len++] = address;
		if (stack->len == depth || is_nmi_entry(inner))
			break;
		inner = address;
	}
}
#elif TSTAT_HAS_ARCH_STACK_WALK
static bool add_frame(void *arg, unsigned long address)
{
	struct tstat_stack *stack = arg;

	stack->frames[stack->len++] = address;
	return stack->len < TSTAT_STACK_DEPTH;
}

static void unwind(struct tstat_stack *stack, unsigned int depth, struct task_struct *task)
{
	stack->len = 0;
	arch_stack_walk(add_frame, stack, task, NULL);
}
#else
static void unwind(struct tstat_stack *stack, unsigned int depth, struct task_struct *task)
{
	unsigned int first;

	if (task == current) {
		stack->len = stack_trace_save(stack->frames, depth, 0);
		return;
	}
	first = tstat_scheduler_frames(stack->frames, depth / 2, task);
	stack->len = first + stack_trace_save_tsk(task, stack->frames + first, depth - first, 0);
	/* UML's sleepers start in __switch_to(), which is outside the scheduler's section. */
	if (IS_ENABLED(CONFIG_UML) && stack->len)
		memmove(stack->frames, stack->frames + 1, --stack->len * sizeof(*stack->frames));
}
#endif

#if defined(CONFIG_X86_64) && !defined(CONFIG_UNWINDER_GUESS) && !defined(CONFIG_UML)
/* Only the unwinder can put back the return addresses that this has replaced. */
static __always_inline bool is_graph_traced(struct task_struct *task)
{
#ifdef CONFIG_FUNCTION_GRAPH_TRACER
	if (task->ret_stack && task->curr_ret_depth >= 0)
		return true;
#endif
	return false;
}

#ifdef CONFIG_UNWINDER_ORC
static __always_inline bool follow_sleeper(struct tstat_stack *stack, struct task_struct *task)
{
	return !is_graph_traced(task) && tstat_orc_follow_sleeper(stack, task);
}

static __always_inline bool follow_current(struct tstat_stack *stack, unsigned int depth)
{
	return !is_graph_traced(current) && tstat_orc_follow_current(stack, depth);
}
#else
/* Takes only a plain chain of frames that ends at the task's entry into the kernel. */
static bool follow_sleeper(struct tstat_stack *stack, struct task_struct *task)
{
	struct inactive_task_frame *top = (void *)task->thread.sp;
	unsigned long end = (unsigned long)task_pt_regs(task), floor = task->thread.sp;
	unsigned long frame = READ_ONCE_NOCHECK(top->bp);
	const struct llist_node *hooks = tstat_hooks_of(task);
	unsigned int len = 0;

	if (is_graph_traced(task))
		return false;

	stack->frames[len++] = READ_ONCE_NOCHECK(top->ret_addr);
	while (frame > floor && frame <= end - 2 * sizeof(long) && !(frame % sizeof(long)) &&
	       len < TSTAT_STACK_DEPTH) {
		unsigned long address = READ_ONCE_NOCHECK(((unsigned long *)frame)[1]);

		stack->frames[len++] = tstat_unhook(&hooks, frame + sizeof(long), address);
		floor = frame;
		frame = READ_ONCE_NOCHECK(((unsigned long *)frame)[0]);
	}
	stack->len = len;
	/* Entry code leaves 0, or the address of its registers with bit 0 set. */
	return len == TSTAT_STACK_DEPTH || !frame || frame == end + 1;
}

static bool follow_current(struct tstat_stack *stack, unsigned int depth) { return false; }
#endif
#else
static bool follow_sleeper(struct tstat_stack *stack, struct task_struct *task) { return false; }
static bool follow_current(struct tstat_stack *stack, unsigned int depth) { return false; }
#endif

static noinline void verify(const struct tstat_stack *stack, struct task_struct *task)
{
	struct tstat_stack truth;
	unsigned int i = 0;

	if (tstat_hooks_of(task))
		return;
	unwind(&truth, TSTAT_STACK_DEPTH, task);
	/* Ours has 1 added to the address that an exception interrupted. */
	while (i < truth.len && stack->frames[i] - truth.frames[i] <= 1)
		i++;
	WARN_ONCE(i != truth.len || i != stack->len,
		  "latency_stats: frame %u of task %d is not the unwinder's\n", i, task->pid);
	WRITE_ONCE(walks_verified, READ_ONCE(walks_verified) + 1);
}

/* Returns false if the unwinder has to do it. */
bool tstat_follow_sleeper(struct tstat_stack *stack, struct task_struct *task)
{
	return follow_sleeper(stack, task);
}

void tstat_walk_sleeper_slow(struct tstat_stack *stack, struct task_struct *task)
{
	if (READ_ONCE(tstat_verify_walks) && follow_sleeper(stack, task))
		verify(stack, task);
	else
		unwind(stack, TSTAT_STACK_DEPTH, task);
}

bool tstat_is_on_cpu(struct task_struct *task)
{
#ifdef CONFIG_SMP
	/* Pairs with the release in finish_task(): its stack stands still. */
	return smp_load_acquire(&task->on_cpu);
#else
	return task == current;
#endif
}

void tstat_walk_task(struct tstat_stack *stack, struct tstat_syscall *call,
		     struct task_struct *task)
{
	unsigned long flags;

	stack->len = 0;
	/*
	 * A module cannot put a stack's reference. But a task keeps its own until it has
	 * become TASK_DEAD, for which it needs this lock, as does anybody who would wake it.
	 */
	raw_spin_lock_irqsave(&task->pi_lock, flags);
	if (!(READ_ONCE(task->__state) & (TASK_DEAD | TASK_NEW)) && !tstat_is_on_cpu(task)) {
		unwind(stack, TSTAT_STACK_DEPTH, task);
		if (call)
			tstat_read_syscall(call, task);
	}
	/* It may have been preempted on its way to sleep, and have got a CPU again. */
	if (tstat_is_on_cpu(task))
		stack->len = 0;
	raw_spin_unlock_irqrestore(&task->pi_lock, flags);
}

noinline void tstat_walk_current(struct tstat_stack *stack, unsigned int depth)
{
	if (!follow_current(stack, depth))
		unwind(stack, depth, current);
}

#ifndef CONFIG_UNWINDER_ORC
int __init tstat_walk_init(void) { return 0; }
void tstat_walk_forget(struct module *mod) { }
const size_t tstat_walk_static_size;
#endif
