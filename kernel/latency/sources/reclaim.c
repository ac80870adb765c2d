// SPDX-License-Identifier: GPL-2.0
/* reclaim: a task's own stall to get memory. */
#include <linux/swap.h>
#include <linux/compaction.h>

#include "../blame/memory.h"
#include "../host/compat.h"
#include "kinds.h"
#include "off_cpu.h"

struct compact_control;

#include <trace/events/compaction.h>
#include <trace/events/vmscan.h>

enum reclaim_class { DIRECT, MEMCG, COMPACTION };

/**
 * struct stall - the outermost reclaim that a task is in
 * @start: its stamp, or 0
 * @class: what it is for
 * @depth: how many have begun and not ended
 */
struct stall {
	u64 start;
	enum reclaim_class class;
	unsigned int depth;
};

static struct tstat_per_task room __read_mostly = { .size = sizeof(struct stall) };

static bool is_open(const struct stall *stall)
{
	return stall && tstat_stamp_is_current(&tstat_reclaim_kind, stall->start);
}

/* These two work for all, and stall nobody by it. */
static bool is_daemon(void)
{
	return current->flags & PF_KSWAPD ||
	       (current->flags & PF_KTHREAD && strstarts(current->comm, "kcompactd"));
}

static void begin(enum reclaim_class class)
{
	struct stall *stall = in_task() && !is_daemon() ? tstat_task_get(current, &room) : NULL;

	if (is_open(stall)) {
		stall->depth++;
	} else if (stall) {
		tstat_activity_begin(TSTAT_RECLAIM, class == MEMCG && tstat_accounts_are_kept() ?
				     tstat_memory_limit_of(current) : TSTAT_NOBODY);
		*stall = (struct stall){ __tstat_now(), class, 1 };
	}
}

static __always_inline void end(void)
{
	struct stall *stall = in_task() ? tstat_task_find(current, &room) : NULL;

	if (!is_open(stall) || --stall->depth)
		return;
	tstat_record_since(&tstat_reclaim_kind, stall->class, stall->start);
	stall->start = 0;
	tstat_activity_end(TSTAT_RECLAIM);
}

static void direct_begin(void *unused, TSTAT_RECLAIM_BEGIN_ARGS)
{
	begin(DIRECT);
}

static void node_begin(void *unused, int node, int order, gfp_t gfp)
{
	begin(DIRECT);
}

static void __maybe_unused memcg_begin(void *unused, TSTAT_RECLAIM_BEGIN_ARGS)
{
	begin(MEMCG);
}

static void reclaim_end(void *unused, TSTAT_RECLAIM_END_ARGS)
{
	end();
}

static void __maybe_unused compaction_begin(void *unused, struct compact_control *control,
					    unsigned long first, unsigned long last, bool sync)
{
	begin(COMPACTION);
}

static void __maybe_unused compaction_end(void *unused, struct compact_control *control,
					  unsigned long first, unsigned long last, bool sync,
					  int status)
{
	end();
}

static void penalty_ended(struct tstat_off_cpu *stay)
{
	struct tstat_event event = tstat_off_cpu_event(stay, stay->ready - stay->left, stay->ready);

	if (tstat_stamp_is_current(&tstat_reclaim_kind, stay->left) &&
	    !is_open(tstat_task_find(stay->task, &room)))
		tstat_record_word(&tstat_reclaim_kind, MEMCG, &event);
}

static void describe(struct tstat_callsite *callsite, const unsigned long *key, unsigned int len,
		     struct seq_buf *scratch)
{
	static const char *const names[] = {
		[DIRECT] = "class:direct",
		[MEMCG] = "class:memcg",
		[COMPACTION] = "class:compaction",
	};

	callsite->fields[TSTAT_SITE] = names[key[0]];
}

static const struct tstat_tracepoint tracepoints[] = {
	TSTAT_TRACEPOINT(mm_vmscan_direct_reclaim_end, reclaim_end),
	TSTAT_TRACEPOINT(mm_vmscan_direct_reclaim_begin, direct_begin),
	TSTAT_TRACEPOINT(mm_vmscan_node_reclaim_end, reclaim_end),
	TSTAT_TRACEPOINT(mm_vmscan_node_reclaim_begin, node_begin),
#ifdef CONFIG_MEMCG
	TSTAT_TRACEPOINT(mm_vmscan_memcg_reclaim_end, reclaim_end),
	TSTAT_TRACEPOINT(mm_vmscan_memcg_reclaim_begin, memcg_begin),
#endif
#ifdef CONFIG_COMPACTION
	TSTAT_TRACEPOINT(mm_compaction_end, compaction_end),
	TSTAT_TRACEPOINT(mm_compaction_begin, compaction_begin),
#endif
	{ }
};

static struct tstat_probes probes = {
	.detach = tstat_activities_forget,
	.tracepoints = tracepoints,
	.per_task = &room,
};

struct tstat_kind tstat_reclaim_kind = {
	.name = "reclaim",
	.needs = TSTAT_NEEDS(CODETAG_TIME_STATS_STALLS),
	.flags = TSTAT_FEEDS_LEDGER | TSTAT_IS_A_WAIT,
	.probes = { &probes, &tstat_off_cpu_probes },
	.describe = describe,
	.off_cpu = BIT(TSTAT_OFF_CPU_PENALTY),
	.got_cpu = penalty_ended,
};
