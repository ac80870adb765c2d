/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _LATENCY_CORE_EVENT_H
#define _LATENCY_CORE_EVENT_H

#include <linux/minmax.h>
#include <linux/pid_namespace.h>
#include <linux/sched.h>
#include <linux/string.h>

#include "../stack/walk.h"
#include "cgroup.h"
#include "clock.h"

struct tstat_blame;

/**
 * struct tstat_payer - who is charged for an event; all zeroes is nobody
 * @pid: a task, or 0
 * @tgid: its process
 * @prio: as the kernel has it
 * @born: its start time, since pids are reused
 * @comm: a name
 * @cgroup: or NULL. The source keeps it, or RCU does.
 */
struct tstat_payer {
	pid_t pid;
	pid_t tgid;
	int prio;
	u64 born;
	char comm[TASK_COMM_LEN];
	struct cgroup *cgroup;
};

/* Of an outlier whose length is only what a program says. */
enum tstat_doubt {
	TSTAT_CREDIBLE,
	TSTAT_DOUBTED,		/* it displaces no other for being longer */
	TSTAT_UNLISTED,		/* and its user has had enough of those: it is only summed */
};

/**
 * struct tstat_event - one event on its way into a row
 * @ns: its duration
 * @end: the stamp at which it ended
 * @task: the one whose stack and history explain it, or NULL
 * @payer: who is charged, if that is not @task. Read it through tstat_payer_of().
 * @stack: what tstat_event_stack() gave, if the event has been postponed
 * @caller: a return address; an outlier's stack starts at this frame
 * @end_ip: where a critical section ended, or 0
 * @culprit: for tstat_blame_as_given()
 * @quota: the cgroup that is to blame, if one is. It is @task's or above, so RCU keeps it.
 * @held: why an interruptible sleep was held up, if its source knows already
 * @label: of a request, or NULL
 * @device_ns: of a disk's request: how much of it the device had, plus 1; else 0
 * @cpu: where it happened
 * @off_cpu: the stack of interest is that of @task, which is not running
 * @displaces: @task is about to take the CPU from the current task
 * @in_hindsight: @caller is all that is left of the stack
 * @given: @ns was not measured with our clock
 * @locked: a runqueue may be locked, and interrupts are off; see record/postpone.h
 * @in_program: it began and ended in user space
 * @doubt: an enum tstat_doubt
 * @part_of_wait: an enum tstat_what, if it is only that part of the task's wait for a CPU
 */
struct tstat_event {
	s64 ns;
	u64 end;
	struct task_struct *task;
	const struct tstat_payer *payer;
	const struct tstat_stack *stack;
	unsigned long caller;
	unsigned long end_ip;
	const struct tstat_blame *culprit;
	struct cgroup *quota;
	const char *held;
	const char *label;
	u64 device_ns;
	int cpu;
	bool off_cpu;
	bool displaces;
	bool in_hindsight;
	bool given;
	bool locked;
	bool in_program;
	u8 doubt;
	u8 part_of_wait;
};

/* CLOCK_MONOTONIC; 0 if a duration measured elsewhere is longer than the uptime. */
static inline u64 tstat_event_start(const struct tstat_event *event)
{
	u64 end = tstat_stamp_to_monotonic(event->end);

	return end - min_t(u64, end, event->ns);
}

/* The task that an event here and now belongs to. */
static inline struct task_struct *tstat_context_task(void)
{
	return in_task() && !is_idle_task(current) ? current : NULL;
}

/* An event of the current context, with preemption off, from one stamp to another. */
static __always_inline struct tstat_event tstat_event_between(u64 start, u64 end,
							      unsigned long caller)
{
	return (struct tstat_event){
		.ns = end - start,
		.end = end,
		.task = tstat_context_task(),
		.cpu = raw_smp_processor_id(),
		.caller = caller,
	};
}

/* Under RCU. NULL if there is none. */
static inline struct task_struct *tstat_task_by_pid(pid_t pid)
{
	return pid_task(find_pid_ns(pid, &init_pid_ns), PIDTYPE_PID);
}

/* Empty if there is no task. */
static __always_inline void tstat_copy_comm(char comm[TASK_COMM_LEN],
					    const struct task_struct *task)
{
	comm[0] = '\0';
	if (!task)
		return;
	/* Without the task's lock, a rename may show half done. */
	data_race(memcpy(comm, task->comm, TASK_COMM_LEN));
	comm[TASK_COMM_LEN - 1] = '\0';
}

static __always_inline const struct tstat_payer *tstat_payer_of(const struct tstat_event *event,
								struct tstat_payer *room)
{
	struct task_struct *task = event->task;

	if (event->payer)
		return event->payer;
	*room = (struct tstat_payer){ };
	if (task) {
		room->pid = task->pid;
		room->tgid = task->tgid;
		room->prio = READ_ONCE(task->prio);
		room->born = task->start_time;
		room->cgroup = tstat_cgroup_of(task);
		tstat_copy_comm(room->comm, task);
	}
	return room;
}

/* With the scheduler's frames, if the event is @off_cpu. */
static inline void tstat_event_stack(struct tstat_stack *stack, const struct tstat_event *event)
{
	if (event->stack) {
		*stack = *event->stack;
	} else if (event->off_cpu) {
		tstat_walk_sleeper(stack, event->task);
	} else if (event->in_hindsight) {
		stack->len = 1;
		stack->frames[0] = event->caller;
	} else {
		tstat_stack_of_current(stack, event->caller);
	}
}

#endif /* _LATENCY_CORE_EVENT_H */
