/* SPDX-License-Identifier: GPL-2.0 */
/* The one path by which every source records. */
#ifndef _KERNEL_LATENCY_RECORD_H
#define _KERNEL_LATENCY_RECORD_H

#include <linux/instruction_pointer.h>
#include <linux/tracepoint-defs.h>

#include "clock.h"
#include "latency.h"

/**
 * struct tstat_event - one event on its way into a row
 * @ns: its duration
 * @end: the stamp at which it ended
 * @task: whose it is, or NULL
 * @cpu: where it happened
 * @caller: a return address; an outlier's stack starts at this frame
 * @end_ip: where a critical section ended, or 0
 * @off_cpu: the stack of interest is that of @task, which is not running
 * @displaces: @task is about to take the CPU from the current task
 */
struct tstat_event {
	s64 ns;
	u64 end;
	struct task_struct *task;
	int cpu;
	unsigned long caller;
	unsigned long end_ip;
	bool off_cpu;
	bool displaces;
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

void tstat_copy_comm(char comm[TASK_COMM_LEN], const struct task_struct *task);
void tstat_record_site_slow(struct code_tag_row *row, s64 ns, u64 start, unsigned long caller);
void tstat_record_keyed(enum code_tag_kind kind, unsigned long key,
			const struct tstat_event *event);
void tstat_record_sleep_slow(struct task_struct *task, s64 ns, u32 settings,
			     struct code_tag_row *row);
void tstat_outlier_add(struct code_tag_row *row, const struct tstat_event *event);

#ifdef CONFIG_EVENT_TRACING
DECLARE_TRACEPOINT(latency);
#define tstat_tracing()	tracepoint_enabled(latency)
void tstat_trace(struct code_tag_row *row, const struct tstat_event *event, bool outlier);
#else
#define tstat_tracing()	false
static inline void tstat_trace(struct code_tag_row *row, const struct tstat_event *event,
			       bool outlier) { }
#endif

/*
 * Records an event of the current context at a tag, with preemption off. @start
 * is its stamp, or 0 if it ends now. Inline this into the function that the
 * callsite calls, whose return address then starts an outlier's stack.
 */
static __always_inline void tstat_record_site(struct code_tag_site *site, s64 ns, u64 start)
{
	struct code_tag_row *row = &site->row;
	/* Pairs with the release in set_settings(): a reset has let go of the tally. */
	u32 settings = smp_load_acquire(&row->settings);

	if (unlikely(settings & ~TSTAT_IDENTITY) || tstat_tracing() ||
	    unlikely(!latency_tally_try_add(&row->tally, ns)))
		tstat_record_site_slow(row, ns, start, _RET_IP_);
}

#ifdef CONFIG_CODETAG_TIME_STATS_SCHED
/*
 * Records the sleep of @task, whose runqueue must be locked. Its kind and start
 * stay in the task until this returns, which spares the fast path their registers.
 */
static __always_inline void tstat_record_sleep(struct task_struct *task, s64 ns)
{
	/* Pairs with the release in set_settings(), as above. */
	u32 settings = smp_load_acquire(&tstat_kind_settings[task->time_stats.blocked_kind]);
	struct code_tag_row *row;

	if (unlikely(settings) || tstat_tracing()) {
		tstat_record_sleep_slow(task, ns, settings, NULL);
		return;
	}
	row = tstat_keyed_row_of_sleeper(task);
	if (unlikely(!latency_tally_try_add(&row->tally, ns)))
		tstat_record_sleep_slow(task, ns, 0, row);
}
#endif

/**
 * struct tstat_probe - a source's function on a tracepoint, or its own hooks
 * @tracepoint: where
 * @function: what
 * @key: in place of those two, the key that guards the hooks
 * @kinds: it is attached while one of these is on; 0 ends a source's list
 * @attached: whether it is
 */
struct tstat_probe {
	struct tracepoint *tracepoint;
	void *function;
	struct static_key_false *key;
	unsigned long kinds;
	bool attached;
};

/* The call under sizeof checks the probe's type against the tracepoint's. */
#define TSTAT_PROBE(name, probe, kind_mask) {					\
	.tracepoint = &__tracepoint_##name,					\
	.function = probe,							\
	.kinds = (kind_mask) + 0 * sizeof(register_trace_##name(probe, NULL)),	\
}

extern struct tstat_probe tstat_sleep_probes[], tstat_wakeup_probes[];
extern struct tstat_probe tstat_critical_probes[], tstat_timer_probes[];

#endif /* _KERNEL_LATENCY_RECORD_H */
