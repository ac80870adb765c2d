/* SPDX-License-Identifier: GPL-2.0 */
/* Moves a machine on by trace events, which must come in time order. */
#ifndef CODETAG_MACHINE_EVENTS_H
#define CODETAG_MACHINE_EVENTS_H

#include "timeline/machine.h"

/* The comments say what @task, @number, @other and @text are. */
enum event_type {
	EVENT_SWITCH,		/* next; prev_state; -; prev's name */
	EVENT_WAKING,		/* the sleeper; its CPU; -; its name */
	EVENT_MIGRATE,		/* the task; its new CPU */
	EVENT_NEW_TASK,		/* the child; 1 for a thread */
	EVENT_EXEC,		/* the pid that it had */
	EVENT_RENAME,		/* the task; -; -; its name */
	EVENT_IRQ_ENTRY,	/* -; -; -; the name */
	EVENT_IRQ_EXIT,
	EVENT_TIMER_ENTRY,
	EVENT_TIMER_EXIT,
	EVENT_SOFTIRQ_RAISE,	/* -; the vector */
	EVENT_SOFTIRQ_ENTRY,	/* -; the vector */
	EVENT_SOFTIRQ_EXIT,
	EVENT_WORK_QUEUE,	/* -; the item */
	EVENT_WORK_START,	/* -; the item; its function */
	EVENT_WORK_END,
	EVENT_LATENCY,		/* the task; the start; the duration; the blame */
	EVENT_SHARE,		/* the sleeper; -; the duration; the blame */
	EVENT_RUN,		/* the task */
	NR_EVENT_TYPES
};

/* Bits of prev_state. */
#define STATE_UNINTERRUPTIBLE	0x02
#define STATE_DEAD		0x30
#define STATE_BLOCKED		0xff

struct event {
	enum event_type type;
	u64 time_ns;
	unsigned int cpu;
	int pid;		/* of the task that was on the CPU */
	bool in_hardirq, in_softirq;

	int task;
	u64 number, other;
	const char *text;	/* not terminated */
	size_t len;
	const struct traced_site *site;	/* of EVENT_LATENCY */
	const struct name *on, *disk;	/* of that and of EVENT_SHARE, or NULL */
	const struct spot *spot;	/* of EVENT_RUN */
	const char *cgroup;		/* of a share's culprit, or a sleeper; not terminated */
	size_t cgroup_len;
};

/* What is known of a sleep that has not ended. */
struct sleep_status {
	const char *callsite;	/* as in the kernel's tables, or empty */
	bool uninterruptible;
	int owner;		/* as in "pending", or 0 */
	const char *on, *disk;	/* the same, or NULL */
};

void machine_apply(struct machine *machine, const struct event *event);
/* Events are missing from now until @until_ns. */
void machine_gap(struct machine *machine, u64 until_ns);
/* Tells what /proc says of a task: before the first event, or near the last. */
void machine_describe(struct machine *machine, const struct task_status *status,
		      const struct sleep_status *sleep);

#endif
