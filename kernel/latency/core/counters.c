// SPDX-License-Identifier: GPL-2.0
#include <linux/preempt.h>

#include "counters.h"

DEFINE_PER_CPU(local64_t[TSTAT_NR_COUNTERS], tstat_counters);

const char *const tstat_counter_names[TSTAT_NR_COUNTERS] = {
	[TSTAT_RESETS] = "resets",
	[TSTAT_OUTLIERS] = "outliers",
	[TSTAT_FILTERED] = "filtered",
	[TSTAT_PARTS_EVICTED] = "parts_evicted",
	[TSTAT_LEDGER_FOLDED] = "ledger_folded",
	[TSTAT_SLEEPS_UNTAGGED] = "sleeps_untagged",
	[TSTAT_PROBED_UNENDED] = "probed_unended",
	[TSTAT_LOST_NEGATIVE] = "lost_negative",
	[TSTAT_LOST_UNBUCKETED] = "lost_unbucketed",
	[TSTAT_LOST_RESET] = "lost_reset",
	[TSTAT_LOST_WORST] = "lost_worst",
	[TSTAT_LOST_ROWS] = "lost_rows",
	[TSTAT_LOST_PARTS] = "lost_parts",
	[TSTAT_LOST_WAITS_NESTED] = "lost_waits_nested",
	[TSTAT_LOST_WAITS_ABANDONED] = "lost_waits_abandoned",
	[TSTAT_LOST_OUTLIERS_OVERWRITTEN] = "lost_outliers_overwritten",
	[TSTAT_LOST_OUTLIERS_DROPPED] = "lost_outliers_dropped",
	[TSTAT_LOST_OUTLIER_STACKS] = "lost_outlier_stacks",
	[TSTAT_LOST_TRACE] = "lost_trace",
	[TSTAT_LOST_CLOCK] = "lost_clock",
	[TSTAT_LOST_TASKS] = "lost_tasks",
	[TSTAT_LOST_TAGS] = "lost_tags",
	[TSTAT_LOST_THROTTLES] = "lost_throttles",
	[TSTAT_LOST_CALLS] = "lost_calls",
	[TSTAT_LOST_LONGEST] = "lost_longest",
	[TSTAT_LOST_SHADOWS] = "lost_shadows",
	[TSTAT_LOST_CULPRITS] = "lost_culprits",
	[TSTAT_LOST_LEDGER] = "lost_ledger",
	[TSTAT_LOST_REQUESTS] = "lost_requests",
	[TSTAT_LOST_NAMES] = "lost_names",
	[TSTAT_LOST_USER_STACKS] = "lost_user_stacks",
};

void tstat_count_many(enum tstat_counter counter, u64 count)
{
	preempt_disable_notrace();
	local64_add(count, raw_cpu_ptr(&tstat_counters[counter]));
	preempt_enable_notrace();
}

u64 tstat_counter_read(enum tstat_counter counter)
{
	u64 sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += local64_read(per_cpu_ptr(&tstat_counters[counter], cpu));
	return sum;
}
