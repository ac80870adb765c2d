/* SPDX-License-Identifier: GPL-2.0 */
/* The counters of /proc/latency/status. Each line says when its counter goes up. */
#ifndef _LATENCY_CORE_COUNTERS_H
#define _LATENCY_CORE_COUNTERS_H

#include <linux/percpu.h>
#include <asm/local64.h>

enum tstat_counter {
	TSTAT_RESETS,			/* a reset command was carried out */
	TSTAT_OUTLIERS,			/* an event took longer than its threshold */
	TSTAT_FILTERED,			/* a filter left an event out */
	TSTAT_PARTS_EVICTED,		/* a part gave up its room to others */
	TSTAT_LEDGER_FOLDED,		/* an entry of the ledger did the same */
	TSTAT_SLEEPS_UNTAGGED,		/* a task blocked outside any timed wait */
	TSTAT_PROBED_UNENDED,		/* a probed request began, and never ended */
	TSTAT_LOST_NEGATIVE,		/* an event ended before it began */
	TSTAT_LOST_UNBUCKETED,		/* an event found no storage for its bucket */
	TSTAT_LOST_RESET,		/* an event came while its row was being reset */
	TSTAT_LOST_WORST,		/* two events raced to be a row's worst */
	TSTAT_LOST_ROWS,		/* an event found no room for a new row */
	TSTAT_LOST_PARTS,		/* an event found no room in its part */
	TSTAT_LOST_WAITS_NESTED,	/* a wait began in a task whose slots were all taken */
	TSTAT_LOST_WAITS_ABANDONED,	/* a slot was freed whose wait never finished */
	TSTAT_LOST_OUTLIERS_OVERWRITTEN, /* an outlier took an older one's place in the ring */
	TSTAT_LOST_OUTLIERS_DROPPED,	/* an outlier lost a race for its slot, or its text */
	TSTAT_LOST_OUTLIER_STACKS,	/* a CPU had used up its time for stack walks */
	TSTAT_LOST_TRACE,		/* events nested too deeply for the tracepoint's buffers */
	TSTAT_LOST_CLOCK,		/* the clock may have jumped during an event */
	TSTAT_LOST_TASKS,		/* a task needed state or history, and found no room */
	TSTAT_LOST_TAGS,		/* an event came from a driver whose tags were not found */
	TSTAT_LOST_THROTTLES,		/* a group ran out of quota, and their table was full */
	TSTAT_LOST_CALLS,		/* a probed function was called and not timed */
	TSTAT_LOST_LONGEST,		/* a row's longest outlier found no room, or lost a race */
	TSTAT_LOST_SHADOWS,		/* an event found no room for its second tally */
	TSTAT_LOST_CULPRITS,		/* a culprit found no room for its name */
	TSTAT_LOST_LEDGER,		/* time was summed in a coarser entry, for lack of room */
	TSTAT_LOST_REQUESTS,		/* a disk's request found no room, or its end went unseen */
	TSTAT_LOST_NAMES,		/* what a task waited on found no room for its name */
	TSTAT_LOST_USER_STACKS,		/* a long event's user stack found no place */
	TSTAT_NR_COUNTERS
};

DECLARE_PER_CPU(local64_t [TSTAT_NR_COUNTERS], tstat_counters);
extern const char *const tstat_counter_names[TSTAT_NR_COUNTERS];

void tstat_count_many(enum tstat_counter counter, u64 count);
u64 tstat_counter_read(enum tstat_counter counter);

static inline void tstat_count(enum tstat_counter counter)
{
	tstat_count_many(counter, 1);
}

/* tstat_count() for a hot path that has preemption off. */
static __always_inline void __tstat_count(enum tstat_counter counter)
{
	local64_inc(raw_cpu_ptr(&tstat_counters[counter]));
}

#endif /* _LATENCY_CORE_COUNTERS_H */
