// SPDX-License-Identifier: GPL-2.0
/*
 * Waits in a kernel without tags, by the caller that a hook on a wait function sees.
 *
 * A wait on a queue runs from its first prepare_to_wait*() to finish_wait(). The other
 * functions end in nothing that can be hooked, and a return probe would cost more than
 * all the rest. So their wait ends when the task gets a CPU and finds that it is over.
 * Failing that, it ends there in hindsight, once the task is seen to have returned.
 */
#include <linux/completion.h>
#include <linux/sched/signal.h>
#include <linux/swait.h>
#include <linux/uaccess.h>
#include <linux/wait_bit.h>
#include <trace/events/sched.h>

#include "../../record/record.h"
#include "../../sources/kinds.h"
#include "../../sources/off_cpu.h"
#include "../../sources/wait.h"
#include "../../stack/walk.h"
#include "../hooks.h"
#include "../symbols.h"

enum ending {
	ON_COMPLETION,	/* of the first argument */
	ON_BIT,		/* the first two arguments */
	ON_BIT_KEY,	/* in the second argument, a struct wait_bit_queue_entry */
	ON_WAKING,
	ON_RETURN,	/* one turn of a loop, whose entry is the second argument */
};

/**
 * struct tstat_wait_way - a wait function
 * @function: its address
 * @ending: what it waits for
 * @state: the task state, unless an argument has it; 0 for the current one
 * @state_arg: which argument that is, or 0
 * @timeout_arg: the same for its timeout
 * @resumes: a call that follows a timeout goes on with that wait
 */
struct tstat_wait_way {
	void *function;
	enum ending ending;
	unsigned int state;
	u8 state_arg;
	u8 timeout_arg;
	bool resumes;
};

/**
 * struct tstat_wait_call - a wait function whose return no hook tells of
 * @wait: as for any wait; its entry is what the function waits for
 * @ran: the stamp at which the task last got a CPU inside it, or 0
 * @deadline: jiffies, if it has a timeout
 * @way: which function it is
 * @state: the task state that it waits in
 * @bit: for a bit wait
 * @timed: it has a timeout
 */
struct tstat_wait_call {
	struct code_tag_wait wait;
	u64 ran;
	unsigned long deadline;
	const struct tstat_wait_way *way;
	unsigned int state;
	int bit;
	bool timed;
};

/* A struct tstat_waits, whose last slot is the call's. */
struct waits_and_call {
	struct code_tag_wait queued[TSTAT_WAIT_SLOTS];
	struct tstat_wait_call call;
};

struct tstat_per_task tstat_wait_room __read_mostly = { .size = sizeof(struct waits_and_call) };

static __always_inline struct tstat_wait_call *call_of(struct tstat_waits *state)
{
	return &((struct waits_and_call *)state)->call;
}

/* Those of sockets, eventfds and disks come first, since they are searched in this order. */
static const struct tstat_wait_way ways[] = {
	{ wait_woken, ON_WAKING, .state_arg = 1 },
	{ do_wait_intr_irq, ON_RETURN, TASK_INTERRUPTIBLE },
	{ io_schedule, ON_WAKING },
	{ io_schedule_timeout, ON_WAKING },
	{ wait_for_completion, ON_COMPLETION, TASK_UNINTERRUPTIBLE },
	{ wait_for_completion_io, ON_COMPLETION, TASK_UNINTERRUPTIBLE },
	{ wait_for_completion_killable, ON_COMPLETION, TASK_KILLABLE },
	{ wait_for_completion_interruptible, ON_COMPLETION, TASK_INTERRUPTIBLE },
	{ wait_for_completion_state, ON_COMPLETION, .state_arg = 1 },
	{ wait_for_completion_timeout, ON_COMPLETION, TASK_UNINTERRUPTIBLE, .timeout_arg = 1 },
	{ wait_for_completion_killable_timeout, ON_COMPLETION, TASK_KILLABLE, .timeout_arg = 1 },
	{ wait_for_completion_interruptible_timeout, ON_COMPLETION, TASK_INTERRUPTIBLE,
	  .timeout_arg = 1 },
	/* The block layer's timeouts only keep the hung task check quiet. */
	{ wait_for_completion_io_timeout, ON_COMPLETION, TASK_UNINTERRUPTIBLE, .resumes = true },
	{ out_of_line_wait_on_bit, ON_BIT, .state_arg = 3 },
	{ out_of_line_wait_on_bit_lock, ON_BIT, .state_arg = 3 },
	{ out_of_line_wait_on_bit_timeout, ON_BIT, .state_arg = 3, .timeout_arg = 4 },
	{ __wait_on_bit, ON_BIT_KEY, .state_arg = 3 },
	{ __wait_on_bit_lock, ON_BIT_KEY, .state_arg = 3 },
	{ do_wait_intr, ON_RETURN, TASK_INTERRUPTIBLE },
};

static __always_inline bool is_idle_state(unsigned int state)
{
	return state & (TASK_INTERRUPTIBLE | TASK_NOLOAD);
}

/* @frame is where an outlier's stack starts, or 0 if the task has left the wait's stack. */
static __always_inline void record(struct code_tag_wait *wait, struct task_struct *task, u64 end,
				   unsigned long frame)
{
	struct tstat_kind *kind = tstat_wait_kind_of(wait->idle);
	unsigned long caller = READ_ONCE(wait->where);
	struct tstat_event event = {
		.ns = end - wait->start,
		.end = end,
		.task = task,
		.cpu = raw_smp_processor_id(),
		.caller = frame ?: caller,
		.off_cpu = task != current,
		.in_hindsight = task == current && !frame,
		.locked = !frame && irqs_disabled(),
	};

	WRITE_ONCE(wait->where, 0);
	if (likely(caller))
		tstat_record_word(kind, caller, &event);
}

static __always_inline void finish(const void *entry, unsigned long caller)
{
	struct tstat_waits *state = in_task() ? tstat_waits_find(current) : NULL;
	struct code_tag_wait *wait = state ? tstat_slot_of(state, entry) : NULL;

	if (!wait)
		return;
	if (tstat_wait_slept(wait))
		record(wait, current, __tstat_now(), caller);
	else
		WRITE_ONCE(wait->where, 0);
}

/* Returns whether the wait is timed, or has been counted as lost. */
static __always_inline bool begin(void *entry, unsigned int task_state, unsigned long caller,
				  bool simple)
{
	bool idle = is_idle_state(task_state);
	struct code_tag_wait *wait;
	struct tstat_waits *state;

	/* The wait functions below use queues too, and are timed by their own callers. */
	if (!tstat_kind_is_on(tstat_wait_kind_of(idle)) || !in_task() ||
	    tstat_in_scheduler(caller))
		return false;
	state = tstat_task_get(current, &tstat_wait_room);
	if (unlikely(!state))
		return true;

	wait = tstat_slot_of(state, entry);
	if (unlikely(wait)) {
		if (simple && wait->simple)
			return true;
		/* A fresh entry where one was abandoned: this is another wait. */
		tstat_abandon_wait(wait);
	}
	wait = tstat_free_slot(state);
	if (unlikely(!wait))
		return true;
	wait->idle = idle;
	wait->simple = simple;
	tstat_begin_wait(wait, caller, entry, __tstat_now());
	return true;
}

static noinline void begin_queued(struct wait_queue_entry *entry, unsigned int task_state,
				  unsigned long caller)
{
	guard(preempt_notrace)();
	if (begin(entry, task_state, caller, false))
		tstat_mark_entry(entry, true);
}

static noinline void finish_queued(struct wait_queue_entry *entry, unsigned long caller)
{
	guard(preempt_notrace)();
	tstat_mark_entry(entry, false);
	finish(entry, caller);
}

TSTAT_HOOK(on_prepare)
{
	struct wait_queue_entry *entry = (void *)tstat_hook_arg(1);
	unsigned int task_state = tstat_hook_arg(2);

	/* On a signal, wait_event() leaves without finish_wait(). */
	if (unlikely(signal_pending_state(task_state, current)) &&
	    tstat_hook_is(prepare_to_wait_event))
		finish_queued(entry, caller);
	else if (!(entry->flags & TSTAT_WQ_FLAG_TIMED))
		begin_queued(entry, task_state, caller);
}

TSTAT_HOOK(on_finish)
{
	struct wait_queue_entry *entry = (void *)tstat_hook_arg(1);

	if (entry->flags & TSTAT_WQ_FLAG_TIMED)
		finish_queued(entry, caller);
}

static void end_call(struct tstat_wait_call *call, struct task_struct *task)
{
	if (call->ran && call->wait.start >= READ_ONCE(tstat_wait_probes.since))
		record(&call->wait, task, call->ran, 0);
	else
		WRITE_ONCE(call->wait.where, 0);
}

static bool has_what_it_waits_for(const struct tstat_wait_call *call)
{
	const unsigned long *word = call->wait.entry;
	struct completion *completion = call->wait.entry;
	unsigned long bits;
	unsigned int done;

	if (call->way->ending == ON_COMPLETION)
		return get_kernel_nofault(done, &completion->done) || done;
	if (call->way->ending == ON_BIT || call->way->ending == ON_BIT_KEY)
		return get_kernel_nofault(bits, word + BIT_WORD(call->bit)) ||
		       !(bits & BIT_MASK(call->bit));
	return call->way->ending == ON_WAKING;
}

/* Whether this call is the next turn of the wait that is open. */
static bool goes_on(const struct tstat_wait_call *call, const struct tstat_wait_way *way,
		    unsigned long caller, void *entry)
{
	/* Not by the function: on PREEMPT_RT, do_wait_intr_irq() only jumps to its twin. */
	if (!call->wait.where || call->way->ending != way->ending || call->wait.entry != entry)
		return false;
	if (way->ending == ON_RETURN)
		return ((struct wait_queue_entry *)entry)->flags & TSTAT_WQ_FLAG_TIMED;
	return call->way == way && way->resumes && call->ran && call->wait.where == caller;
}

static void begin_call(const struct tstat_wait_way *way, unsigned long caller,
		       const unsigned long *args)
{
	void *entry = (void *)args[way->ending == ON_BIT_KEY || way->ending == ON_RETURN];
	struct tstat_waits *state = tstat_task_get(current, &tstat_wait_room);
	struct tstat_wait_call *call = state ? call_of(state) : NULL;
	int bit = args[1];

	if (!call || goes_on(call, way, caller, entry))
		return;
	if (call->wait.where)
		end_call(call, current);

	call->state = way->state_arg ? args[way->state_arg] : way->state ?: current->__state;
	call->wait.idle = is_idle_state(call->state);
	/* Within a wait on a queue, io_schedule() is only its way to sleep. */
	if (!tstat_kind_is_on(tstat_wait_kind_of(call->wait.idle)) ||
	    (!way->state && !way->state_arg && tstat_has_live_wait(state)))
		return;

	if (way->ending == ON_BIT_KEY) {
		bit = ((struct wait_bit_queue_entry *)entry)->key.bit_nr;
		entry = ((struct wait_bit_queue_entry *)entry)->key.flags;
	} else if (way->ending == ON_RETURN) {
		tstat_mark_entry(entry, true);
	}
	call->way = way;
	call->bit = bit;
	call->ran = 0;
	call->timed = way->timeout_arg && args[way->timeout_arg] < MAX_JIFFY_OFFSET;
	call->deadline = jiffies + args[way->timeout_arg];
	tstat_begin_wait(&call->wait, caller, entry, __tstat_now());
}

TSTAT_HOOK(on_other)
{
	const struct tstat_wait_way *way = ways;
	unsigned long args[5];
	unsigned int i;

	/* One wait function may call another, and our own waits are no events. */
	if (!in_task() || tstat_in_scheduler(caller) || within_module(caller, THIS_MODULE))
		return;
	for (i = 0; i < ARRAY_SIZE(args); i++)
		args[i] = tstat_hook_arg(i);

	guard(preempt_notrace)();
	if (tstat_hook_is(finish_swait) ||
	    (tstat_hook_is(prepare_to_swait_event) && signal_pending_state(args[2], current))) {
		finish((void *)args[1], caller);
		return;
	}
	if (tstat_hook_is(prepare_to_swait_event) || tstat_hook_is(prepare_to_swait_exclusive)) {
		begin((void *)args[1], args[2], caller, true);
		return;
	}

	while (way < ways + ARRAY_SIZE(ways) && !tstat_hook_is(way->function))
		way++;
	if (way < ways + ARRAY_SIZE(ways))
		begin_call(way, caller, args);
}

bool tstat_is_in_wait_call(struct task_struct *task, const struct code_tag_wait *wait)
{
	unsigned long caller = READ_ONCE(wait->where);
	struct tstat_stack stack __uninitialized;
	unsigned int i;

	if (task == current)
		tstat_walk_current(&stack, TSTAT_STACK_DEPTH);
	else
		tstat_walk_task(&stack, NULL, task);
	for (i = 1; i < stack.len; i++)
		if (stack.frames[i] == caller)
			return true;
	return false;
}

void tstat_describe_wait(struct tstat_callsite *callsite, const struct code_tag_wait *wait,
			 struct seq_buf *scratch)
{
	*callsite = (struct tstat_callsite){ tstat_wait_kind_of(wait->idle) };
	callsite->kind->describe(callsite, &wait->where, 1, scratch);
}

static noinline void call_left_cpu(struct tstat_wait_call *call)
{
	if (!tstat_is_in_wait_call(current, &call->wait))
		end_call(call, current);
}

static noinline void call_got_cpu(struct tstat_wait_call *call, struct task_struct *task)
{
	/* So far it has only been preempted. */
	if (call->wait.nvcsw == (u32)task->nvcsw)
		return;
	call->ran = __tstat_now();
	if (has_what_it_waits_for(call) || signal_pending_state(call->state, task) ||
	    (call->timed && time_after_eq(jiffies, call->deadline)))
		end_call(call, task);
}

static void on_switch(void *unused, bool preempt, struct task_struct *prev,
		      struct task_struct *next, unsigned int prev_state)
{
	void *leaving = tstat_storage_find(prev), *arriving = tstat_storage_find(next);
	struct tstat_waits *state;

	/* First, since a wait that ends here takes its blame from the stay that does. */
	if (READ_ONCE(tstat_off_cpu_probes.since))
		tstat_off_cpu_switch(prev, leaving, next, arriving,
				     preempt ? TASK_RUNNING : prev_state, _RET_IP_);
	state = tstat_state_in(leaving, &tstat_wait_room);
	if (state && unlikely(call_of(state)->wait.where))
		call_left_cpu(call_of(state));
	state = tstat_state_in(arriving, &tstat_wait_room);
	if (state && unlikely(call_of(state)->wait.where))
		call_got_cpu(call_of(state), next);
}

static struct tstat_hook hooks[] = {
	TSTAT_HOOK_INIT(on_finish), TSTAT_HOOK_INIT(on_prepare), TSTAT_HOOK_INIT(on_other),
};

static void hooks_detach(void)
{
	tstat_hooks_detach(hooks, ARRAY_SIZE(hooks));
}

static int hooks_attach(const char **failed)
{
	static void *const finishes[] = { finish_wait };
	static void *const prepares[] = {
		prepare_to_wait, prepare_to_wait_exclusive, prepare_to_wait_event,
	};
	void *others[ARRAY_SIZE(ways) + 3] = {
		finish_swait, prepare_to_swait_event, prepare_to_swait_exclusive,
	};
	unsigned int i;
	int err;

	for (i = 0; i < ARRAY_SIZE(ways); i++)
		others[i + 3] = ways[i].function;
	err = tstat_hook_attach(&hooks[0], finishes, ARRAY_SIZE(finishes)) ?:
	      tstat_hook_attach(&hooks[1], prepares, ARRAY_SIZE(prepares)) ?:
	      tstat_hook_attach(&hooks[2], others, ARRAY_SIZE(others));
	if (err) {
		*failed = "the wait functions with ftrace (is kernel.ftrace_enabled 0?)";
		hooks_detach();
	}
	return err;
}

static const struct tstat_tracepoint tracepoints[] = {
	TSTAT_TRACEPOINT(sched_switch, on_switch),
	{ }
};

struct tstat_probes tstat_wait_probes = {
	.check = tstat_hooks_need,
	.attach = hooks_attach,
	.detach = hooks_detach,
	.tracepoints = tracepoints,
	.per_task = &tstat_wait_room,
};
