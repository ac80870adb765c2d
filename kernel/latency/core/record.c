// SPDX-License-Identifier: GPL-2.0
/* Takes an event through its row's filter, split, tally, threshold and tracepoints. */
#include <linux/cgroup.h>
#include <linux/latency_compat.h>

#include "parts.h"
#include "record.h"
#include "rules.h"

/* Empty if there is no task. */
void tstat_copy_comm(char comm[TASK_COMM_LEN], const struct task_struct *task)
{
	comm[0] = '\0';
	if (!task)
		return;
	/* Without the task's lock, a rename may show half done. */
	data_race(memcpy(comm, task->comm, TASK_COMM_LEN));
	comm[TASK_COMM_LEN - 1] = '\0';
}

/* By name, which cgroup2 never changes, so that it outlives any one cgroup. */
static bool under_cgroup(struct task_struct *task, const char *path)
{
#ifdef CONFIG_CGROUPS
	struct cgroup *cgroup = task_dfl_cgroup(task);
	const char *name;
	int level;

	for (level = 1; path[0] && path[1]; level++) {
		if (level > cgroup->level)
			return false;
		name = kernfs_node_name(cgroup->ancestors[level]->kn);
		for (path++; *name && *name == *path; path++)
			name++;
		if (*name || (*path && *path != '/'))
			return false;
	}
#endif
	return true;
}

static bool passes_filter(const struct tstat_rule *filter, const struct tstat_event *event)
{
	switch (filter->by) {
	case TSTAT_BY_CPU:
		return cpumask_test_cpu(event->cpu, filter->cpus);
	case TSTAT_BY_TASK:
		return event->task && event->task->tgid == filter->pid;
	default:
		return event->task && under_cgroup(event->task, filter->path);
	}
}

static void offer_worst(struct latency_hist *hist, const struct tstat_event *event)
{
	struct latency_worst worst = {
		.ns = event->ns,
		.time = tstat_stamp_to_monotonic(event->end),
		.cpu = event->cpu,
		.pid = event->task ? event->task->pid : 0,
	};

	tstat_copy_comm(worst.comm, event->task);
	if (!latency_hist_offer_worst(hist, &worst))
		tstat_count(TSTAT_LOST_WORST);
}

/* For an event that needs storage or is the shortest or longest yet. */
static noinline void add_unusual(struct latency_tally *tally, const struct tstat_event *event)
{
	struct latency_hist *beaten = NULL;

	if (!latency_tally_add(tally, event->ns, &beaten)) {
		tstat_count(TSTAT_LOST_UNBUCKETED);
		tstat_parts_make_room();
	}
	if (beaten)
		offer_worst(beaten, event);
}

static __always_inline bool admit(u32 settings, const struct tstat_event *event)
{
	const struct tstat_rule *filter = tstat_rule_of(settings, TSTAT_FILTER);

	if (settings & CODE_TAG_OFF)
		return false;
	if (unlikely(event->ns < 0))
		tstat_count(TSTAT_LOST_NEGATIVE);
	else if (filter && !passes_filter(filter, event))
		tstat_count(TSTAT_FILTERED);
	else if (unlikely(settings & TSTAT_RESETTING))
		tstat_count(TSTAT_LOST_RESET);
	else
		return true;
	return false;
}

static void record(struct code_tag_row *row, u32 settings, const struct tstat_event *event)
{
	const struct tstat_rule *threshold = tstat_rule_of(settings, TSTAT_THRESHOLD);
	const struct tstat_rule *split = tstat_rule_of(settings, TSTAT_SPLIT);
	/* An event goes into one tally only, so a row is always the sum of its parts. */
	struct latency_tally *tally = split ? tstat_part_tally(row, split, event) : &row->tally;
	bool outlier = threshold && event->ns > threshold->ns;

	if (!latency_tally_try_add(tally, event->ns))
		add_unusual(tally, event);
	if (outlier)
		tstat_outlier_add(row, event);
	if (outlier || tstat_tracing())
		tstat_trace(row, event, outlier);
}

/* What tstat_record_site() does not do inline. */
void tstat_record_site_slow(struct code_tag_row *row, s64 ns, u64 start, unsigned long caller)
{
	/* Pairs with the release in set_settings(): the rules and the row are ready. */
	u32 settings = smp_load_acquire(&row->settings);
	struct tstat_event event = {
		.ns = ns,
		.end = start ? start + ns : __tstat_now(),
		.task = tstat_context_task(),
		.cpu = raw_smp_processor_id(),
		.caller = caller,
	};

	if (admit(settings, &event))
		record(row, settings, &event);
}

#ifdef CONFIG_CODETAG_TIME_STATS_SCHED
/* What tstat_record_sleep() does not do inline. @row is NULL unless it has found it. */
void tstat_record_sleep_slow(struct task_struct *task, s64 ns, u32 settings,
			     struct code_tag_row *row)
{
	struct tstat_event event = {
		.ns = ns,
		.end = task->time_stats.blocked + ns,
		.task = task,
		.cpu = task_cpu(task),
		.off_cpu = true,
	};

	if (admit(settings, &event))
		record(row ?: tstat_keyed_row_of_sleeper(task), settings, &event);
}
#endif

/* Records an event in the row of @kind that @key identifies. */
void tstat_record_keyed(enum code_tag_kind kind, unsigned long key,
			const struct tstat_event *event)
{
	u32 settings;

	preempt_disable_notrace();
	/* Pairs with the release in set_settings(), as above. */
	settings = smp_load_acquire(&tstat_kind_settings[kind]);
	if (admit(settings, event))
		record(tstat_keyed_row(kind, key), settings, event);
	preempt_enable_notrace();
}
