// SPDX-License-Identifier: GPL-2.0
/*
 * The parts of a split row. The row's own tally is the part "other": it takes the
 * events that get no part, and the events of each part that goes away.
 */
#include <linux/cgroup.h>
#include <linux/hash.h>
#include <linux/latency_pool.h>
#include <linux/pid.h>
#include <linux/pid_namespace.h>
#include <linux/slab.h>

#include "parts.h"
#include "record.h"
#include "rules.h"

#define CHAIN_BITS	7
#define MAX_PARTS	1024
/* The dead are evicted from here on, so that newcomers still find room. */
#define CROWDED		(MAX_PARTS * 3 / 4)

struct code_tag_parts {
	atomic_t count;
	struct tstat_node *chains[1 << CHAIN_BITS];
};

struct part_key {
	u64 key;
	u64 born;
};

struct sweep {
	struct tstat_node *evicted;
	bool crowded;
};

static struct latency_pool table_pool = {
	.name = "latency_parts",
	.size = sizeof(struct code_tag_parts),
	.depth = 256,
};

static struct latency_pool part_pool = {
	.name = "latency_part",
	.size = sizeof(struct tstat_part),
	.depth = 1024,
};

static void sweep_work(struct work_struct *work);
/* The delay bounds how often a full table of live tasks is searched in vain. */
static DEFINE_LATENCY_JOB(sweep_job, sweep_work, HZ / 20);
static bool started;

int tstat_parts_start(void)
{
	int err = started ? 0 : latency_pool_start(&table_pool) ?: latency_pool_start(&part_pool);

	WRITE_ONCE(started, !err);
	return err;
}

static struct tstat_part *to_part(const struct tstat_node *node)
{
	return container_of(node, struct tstat_part, node);
}

static bool memory_is_short(void)
{
	return latency_memory_used() > latency_memory_limit() / 4 * 3;
}

/* For the record path, when it found no storage. */
void tstat_parts_make_room(void)
{
	if (READ_ONCE(started) && memory_is_short())
		latency_job_ask(&sweep_job);
}

#ifdef CONFIG_CGROUPS
static struct cgroup *cgroup_at(struct task_struct *task, u32 depth)
{
	struct cgroup *cgroup = task_dfl_cgroup(task);

	return cgroup->ancestors[min_t(u32, depth, cgroup->level)];
}

static void hold_cgroup(struct tstat_part *part, struct cgroup *cgroup)
{
	if (cgroup_tryget(cgroup))
		WRITE_ONCE(part->cgroup, cgroup);
}

/* The path takes a lock and memory, so the record path leaves it for later. */
static void name_cgroup(struct tstat_part *part)
{
	static char path[PATH_MAX];
	struct cgroup *cgroup = READ_ONCE(part->cgroup);

	lockdep_assert_held(&tstat_mutex);
	if (!cgroup)
		return;
	if (cgroup_path(cgroup, path, sizeof(path)) >= 0)
		part->path = tstat_keep_text(path);
	part->cgroup = NULL;
	cgroup_put(cgroup);
}

static bool cgroup_lives(u64 id)
{
	struct cgroup *cgroup = cgroup_get_from_id(id);

	if (IS_ERR(cgroup))
		return false;
	cgroup_put(cgroup);
	return true;
}
#else
static struct cgroup *cgroup_at(struct task_struct *task, u32 depth) { return NULL; }
static void hold_cgroup(struct tstat_part *part, struct cgroup *cgroup) { }
static void name_cgroup(struct tstat_part *part) { }
static bool cgroup_lives(u64 id) { return false; }
#endif

static __always_inline bool matches(const struct tstat_node *node, const void *arg)
{
	const struct part_key *key = arg;

	return to_part(node)->key == key->key && to_part(node)->born == key->born;
}

static struct tstat_node **chain_of(struct code_tag_parts *table, u64 key)
{
	return &table->chains[hash_32(key, CHAIN_BITS)];
}

static noinline struct tstat_part *add_part(struct code_tag_row *row, const struct part_key *key,
					    pid_t tgid, struct cgroup *cgroup)
{
	struct code_tag_parts *table = READ_ONCE(row->parts);
	struct tstat_part *part, *winner;

	table = table ?: latency_pool_install(&table_pool, (void **)&row->parts);
	if (!table || atomic_read(&table->count) >= CROWDED || memory_is_short())
		latency_job_ask(&sweep_job);
	/* A part without buckets would lose what "other" may well have room for. */
	if (!table || latency_tally_is_dry() || !atomic_add_unless(&table->count, 1, MAX_PARTS))
		return NULL;

	part = latency_pool_take(&part_pool);
	if (!part) {
		atomic_dec(&table->count);
		return NULL;
	}
	part->key = key->key;
	part->born = key->born;
	part->since = ktime_get_mono_fast_ns();
	part->row = row;
	part->tgid = tgid;

	winner = to_part(tstat_chain_add(chain_of(table, key->key), &part->node, matches, key));
	if (winner != part) {
		latency_pool_untake(&part_pool, part);
		atomic_dec(&table->count);
	} else if (cgroup) {
		hold_cgroup(part, cgroup);
		latency_job_ask(&sweep_job);
	}
	return winner;
}

/* A child has its parent's name at first, which is seldom the one to show. */
static void follow_rename(struct tstat_part *part, const struct task_struct *task)
{
	unsigned long comm[ARRAY_SIZE(part->comm)];
	unsigned int i;

	/* A name that is read half changed is put right by the next event. */
	data_race(memcpy(comm, task->comm, sizeof(comm)));
	for (i = 0; i < ARRAY_SIZE(comm); i++)
		if (READ_ONCE(part->comm[i]) != comm[i])
			WRITE_ONCE(part->comm[i], comm[i]);
}

/* Finds or makes the tally for an event of a split row, on the record path. */
struct latency_tally *tstat_part_tally(struct code_tag_row *row, const struct tstat_rule *split,
				       const struct tstat_event *event)
{
	struct code_tag_parts *table = READ_ONCE(row->parts);
	struct task_struct *task = event->task;
	struct part_key key = { event->cpu };
	struct tstat_node *node = NULL;
	struct cgroup *cgroup = NULL;
	struct tstat_part *part;

	if (split->by != TSTAT_BY_CPU && !task)
		return &row->tally;
	if (split->by == TSTAT_BY_TASK) {
		key = (struct part_key){ task->pid, task->start_time };
	} else if (split->by == TSTAT_BY_CGROUP) {
		cgroup = cgroup_at(task, split->depth);
		key.key = cgroup_id(cgroup);
	}

	if (likely(table))
		node = tstat_chain_find(chain_of(table, key.key), matches, &key);
	part = likely(node) ? to_part(node) : add_part(row, &key, task ? task->tgid : 0, cgroup);
	if (unlikely(!part)) {
		tstat_count(TSTAT_LOST_PARTS);
		return &row->tally;
	}
	if (split->by == TSTAT_BY_TASK)
		follow_rename(part, task);
	return &part->tally;
}

/* @fn may remove or free its part. A cgroup's part has its path, if it can. */
void tstat_visit_parts(struct code_tag_row *row, tstat_part_fn *fn, void *arg)
{
	struct code_tag_parts *table = READ_ONCE(row->parts);
	struct tstat_node *node, *next;
	unsigned int i;

	for (i = 0; table && i < ARRAY_SIZE(table->chains); i++) {
		for (node = READ_ONCE(table->chains[i]); node; node = next) {
			next = node->next;
			name_cgroup(to_part(node));
			if (fn)
				fn(to_part(node), arg);
		}
	}
}

static void fold_part(struct tstat_part *part, void *unused)
{
	latency_tally_drain(&part->row->tally, &part->tally);
	tstat_free_text(part->path);
	latency_pool_free(&part_pool, part);
}

/* Moves all parts into the row. No event may have seen its split for a grace period. */
void tstat_parts_fold(struct code_tag_row *row)
{
	tstat_visit_parts(row, fold_part, NULL);
	latency_pool_free(&table_pool, row->parts);
	row->parts = NULL;
}

static bool task_lives(const struct tstat_part *part)
{
	struct task_struct *task;

	guard(rcu)();
	task = find_task_by_pid_ns(part->key, &init_pid_ns);
	return task && task->start_time == part->born && !READ_ONCE(task->exit_state);
}

static void evict_if_dead(struct tstat_part *part, void *arg)
{
	const struct tstat_rule *split = tstat_rule_of(tstat_row_settings(part->row), TSTAT_SPLIT);
	struct code_tag_parts *table = part->row->parts;
	struct sweep *sweep = arg;

	if (split->by == TSTAT_BY_CPU ||
	    (split->by == TSTAT_BY_TASK ? task_lives(part) : cgroup_lives(part->key)))
		return;
	tstat_chain_remove(chain_of(table, part->key), &part->node, &sweep->evicted);
	atomic_dec(&table->count);
}

static void sweep_row(struct code_tag_row *row, void *arg)
{
	struct code_tag_parts *table = READ_ONCE(row->parts);
	struct sweep *sweep = arg;
	bool crowded;

	if (!table)
		return;
	crowded = atomic_read(&table->count) >= CROWDED || memory_is_short();
	tstat_visit_parts(row, crowded ? evict_if_dead : NULL, sweep);
	sweep->crowded |= crowded;
}

static void sweep_work(struct work_struct *work)
{
	struct sweep sweep = { };
	struct tstat_part *part;

	latency_job_start(&sweep_job);
	/* Held to the end: a snapshot meanwhile would miss the evicted events. */
	tstat_lock();
	tstat_visit_rows(sweep_row, &sweep);
	if (sweep.evicted)
		synchronize_rcu();
	while (sweep.evicted) {
		part = to_part(sweep.evicted);
		sweep.evicted = sweep.evicted->next_removed;
		name_cgroup(part);
		fold_part(part, NULL);
		tstat_count(TSTAT_PARTS_EVICTED);
	}
	tstat_unlock();

	/* Those that live now may die without a word. */
	if (sweep.crowded)
		latency_job_repeat(&sweep_job, HZ);
}
