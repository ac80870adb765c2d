// SPDX-License-Identifier: GPL-2.0
/*
 * Throttling takes a whole queue off its CPU, and none of its tasks sees a switch for
 * that. So the throttled periods are kept for each queue, and a task that gets
 * a CPU looks up those of its group and its ancestors. A queue's address is only a key.
 */
#include <linux/cgroup.h>
#include <linux/hash.h>
#include <linux/latency_pool.h>
#include <linux/math64.h>
#include <linux/slab.h>

#include "../core/clock.h"
#include "../host/compat.h"
#include "../host/quota.h"
#include "quota.h"

#if defined(CONFIG_CFS_BANDWIDTH) && defined(CONFIG_CODETAG_TIME_STATS_SCHED)
#define QUEUES_PER_CPU	64
#define MAX_SEARCH	16
#define NR_SPELLS	31
/* A queue that has had quota for this long gives up its place. */
#define STALE_NS	(10ULL * NSEC_PER_SEC)

/**
 * struct spell - a throttled period, or several that have been joined
 * @start: of the first
 * @end: of the last; U64_MAX while that lasts
 * @gaps_ns: the time in between, in which the queue had quota
 */
struct spell {
	u64 start;
	u64 end;
	u64 gaps_ns;
};

/**
 * struct queue - under its runqueue's lock, once @key is claimed
 * @key: the cfs_rq, or NULL
 * @spells: the newest first
 */
struct queue {
	const void *key;
	struct spell spells[NR_SPELLS];
};

static struct queue __rcu *table;
static unsigned int table_bits;
u64 tstat_last_unthrottle __read_mostly;

static struct queue *place_of(struct queue *queues, const void *key, unsigned int step)
{
	return &queues[(hash_ptr(key, table_bits) + step) & (BIT(table_bits) - 1)];
}

static struct queue *find_queue(const void *key)
{
	struct queue *queues = rcu_dereference_raw(table);
	unsigned int step;

	for (step = 0; queues && step < MAX_SEARCH; step++) {
		struct queue *queue = place_of(queues, key, step);
		const void *found = READ_ONCE(queue->key);

		if (!found || found == key)
			return found ? queue : NULL;
	}
	return NULL;
}

static struct queue *claim_queue(const void *key, u64 now)
{
	struct queue *queues = rcu_dereference_raw(table);
	unsigned int step;

	for (step = 0; queues && step < MAX_SEARCH; step++) {
		struct queue *queue = place_of(queues, key, step);
		const void *old = READ_ONCE(queue->key);
		/* Under another runqueue's lock, but a stale one is not being written. */
		u64 end = data_race(queue->spells->end);

		if (old && (end >= now || now - end < STALE_NS))
			continue;
		if (cmpxchg(&queue->key, old, key) != old)
			continue;
		memset(queue->spells, 0, sizeof(queue->spells));
		return queue;
	}
	__tstat_count(TSTAT_LOST_THROTTLES);
	return NULL;
}

static u64 gaps_if_joined(const struct spell *newer)
{
	return newer[0].gaps_ns + newer[1].gaps_ns + newer[0].start - newer[1].end;
}

/*
 * Frees the first spell. None is ever dropped, since a task may wait through any number.
 * Only a stay that begins inside joined ones is not exact, so those are joined whose gaps
 * are the least part of such a stay.
 */
static void make_room(struct spell *spells, u64 now)
{
	unsigned int i, join = NR_SPELLS - 2;
	u64 doubt, least = U64_MAX;

	for (i = 0; spells[NR_SPELLS - 1].end && i < NR_SPELLS - 1; i++) {
		doubt = div64_u64(gaps_if_joined(&spells[i]), ((now - spells[i].end) >> 16) + 1);
		if (doubt <= least) {
			least = doubt;
			join = i;
		}
	}
	if (spells[NR_SPELLS - 1].end) {
		spells[join].gaps_ns = gaps_if_joined(&spells[join]);
		spells[join].start = spells[join + 1].start;
	}
	memmove(spells + 1, spells, (join + 1) * sizeof(*spells));
}

static u64 throttled_in(const struct spell *spell, u64 from, u64 to)
{
	u64 ns = tstat_overlap(spell->start, spell->end, from, to);

	if (!ns || !spell->gaps_ns)
		return ns;
	return ns - min(ns, mul_u64_u64_div_u64(ns, spell->gaps_ns, spell->end - spell->start));
}

static void quota_changed(const void *key, bool throttled)
{
	struct queue *queue = find_queue(key);
	u64 now = __tstat_now();

	/* One that we did not see run out has been throttled for as long as we have watched. */
	if (throttled || !queue) {
		queue = queue ?: claim_queue(key, now);
		if (!queue)
			return;
		if (queue->spells->end != U64_MAX)
			make_room(queue->spells, now);
		queue->spells[0] = (struct spell){
			.start = throttled ? now : READ_ONCE(tstat_quota_probes.since) ?: now,
			.end = U64_MAX,
		};
	}
	if (!throttled && queue->spells->end == U64_MAX) {
		queue->spells->end = now;
		WRITE_ONCE(tstat_last_unthrottle, now);
	}
}

struct throttling {
	u64 ns;
	u64 end;
	unsigned int level;
	u64 from;
};

/* Of the group that was throttled the longest. */
static struct throttling throttling_of(struct task_struct *task,
				       const struct tstat_sched_state *state, u64 from, u64 to)
{
	struct throttling longest = { .end = from }, own;
	struct sched_entity *group;
	unsigned int level = 0, i;
	struct queue *queue;

	if (task->prio < MAX_RT_PRIO || (TSTAT_THROTTLES_TASKS && !state->left_throttled))
		return longest;
	for (group = task->se.parent; group; group = group->parent, level++) {
		queue = find_queue(group->my_q);
		if (!queue)
			continue;
		own = (struct throttling){ .level = level };
		for (i = 0; i < NR_SPELLS && queue->spells[i].end > from; i++) {
			/* Once it is let go, a task is not stopped again before it has run. */
			if (TSTAT_THROTTLES_TASKS && queue->spells[i].start > from)
				continue;
			own.ns += throttled_in(&queue->spells[i], from, to);
			own.end = own.end ?: min(queue->spells[i].end, to);
		}
		if (own.ns > longest.ns)
			longest = own;
	}
	return longest;
}

/* Adds what the task has spent throttled on its present CPU to its state. */
u64 tstat_quota_leave_cpu(struct task_struct *task, struct tstat_sched_state *state, u64 ready,
			  u64 now)
{
	struct throttling here = throttling_of(task, state, max(ready, state->queued), now);

	if (state->queued < ready)
		state->throttled_ns = 0;
	if (here.ns > state->throttled_ns)
		state->quota_level = here.level;
	state->throttled_ns += here.ns;
	return here.end;
}

u64 tstat_quota_account(struct tstat_throttled *throttled, struct task_struct *task,
			struct tstat_sched_state *state, u64 ready, u64 now)
{
	u64 from = tstat_quota_leave_cpu(task, state, ready, now);
	struct cgroup_subsys_state *css;
	unsigned int level;

	throttled->ns = min(state->throttled_ns, now - ready);
	throttled->end = max(from, ready + throttled->ns);
	state->throttled_ns = 0;

	css = rcu_dereference_raw(task->cgroups)->subsys[cpu_cgrp_id];
	for (level = state->quota_level; level && css->parent; level--)
		css = css->parent;
	throttled->cgroup = css->cgroup;
	return from;
}

static size_t table_size(void)
{
	return sizeof(struct queue) << table_bits;
}

static void quota_detach(void)
{
	struct queue *queues = rcu_replace_pointer(table, NULL, true);

	tstat_quota_unwatch();
	synchronize_rcu();
	kvfree(queues);
	latency_memory_uncharge(table_size());
}

static int quota_attach(const char **failed)
{
	struct queue *queues;
	int err;

	table_bits = order_base_2(QUEUES_PER_CPU * num_online_cpus());
	queues = kvzalloc(table_size(), GFP_KERNEL);
	if (!queues)
		return -ENOMEM;
	err = tstat_quota_watch(quota_changed);
	if (err) {
		*failed = "the scheduler's functions for quotas";
		kvfree(queues);
		return err;
	}
	latency_memory_charge(table_size());
	rcu_assign_pointer(table, queues);
	return 0;
}

struct tstat_probes tstat_quota_probes = {
	.check = tstat_quota_needs,
	.attach = quota_attach,
	.detach = quota_detach,
};
#else
struct tstat_probes tstat_quota_probes;
#endif
