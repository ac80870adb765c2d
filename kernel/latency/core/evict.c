// SPDX-License-Identifier: GPL-2.0
#include <linux/latency_pool.h>
#include <linux/sort.h>

#include "cgroup.h"
#include "counters.h"
#include "evict.h"
#include "mutex.h"
#include "parts.h"
#include "shadow.h"
#include "table.h"

/* Of a row's names, a quarter stay for their size and a quarter for being recent. */
#define KEPT_SHARE	4
#define LEAST_KEPT	8

/**
 * struct sweep - one pass over all parts
 * @number: counts the passes
 * @evicted: the parts that have left their tables
 * @crowded: some table was
 * @nr_names: how many of @names are in use
 * @names: the parts of the row in hand that go by a name, which never dies
 */
struct sweep {
	u32 number;
	struct tstat_node *evicted;
	bool crowded;
	unsigned int nr_names;
	struct tstat_part *names[TSTAT_MAX_PARTS];
};

static void do_sweep(struct work_struct *work);
/* The delay bounds how often a full table of live tasks is searched in vain. */
static DEFINE_LATENCY_WORK(sweep_work, do_sweep, HZ / 20);

int tstat_evict_start(void)
{
	return tstat_parts_start(&sweep_work);
}

void tstat_evict_exit(void)
{
	latency_work_stop(&sweep_work);
}

static bool task_lives(const struct tstat_part_key *key)
{
	struct task_struct *task;

	guard(rcu)();
	task = tstat_task_by_pid(key->id);
	return task && task->start_time == key->name.words[0] && !READ_ONCE(task->exit_state);
}

static bool cgroup_lives(const struct tstat_part_key *key)
{
	struct cgroup *cgroup = tstat_cgroup_get(key->name.cgroup);

	tstat_cgroup_put(cgroup);
	return cgroup;
}

static void evict(struct sweep *sweep, struct tstat_part *part)
{
	struct code_tag_parts *table = part->row->parts;

	tstat_chain_remove(tstat_part_chain(table, part->key.id, &part->key.name), &part->node,
			   &sweep->evicted);
	atomic_dec(&table->count);
}

static void note_name(struct sweep *sweep, struct tstat_part *part)
{
	u64 total = latency_tally_total(&part->tally);

	if (total != part->swept_total)
		part->grew_at = sweep->number;
	part->swept_total = total;
	if (sweep->nr_names < ARRAY_SIZE(sweep->names))
		sweep->names[sweep->nr_names++] = part;
}

static void consider(struct tstat_part *part, void *sweep)
{
	if (part->by == TSTAT_BY_TASK) {
		if (!task_lives(&part->key))
			evict(sweep, part);
	} else if (tstat_part_names_cgroup(part)) {
		if (!cgroup_lives(&part->key))
			evict(sweep, part);
	} else if (part->by != TSTAT_BY_CPU) {
		note_name(sweep, part);
	}
}

#define descending(a, b)	(((a) < (b)) - ((a) > (b)))

static int largest_first(const void *left, const void *right)
{
	const struct tstat_part *a = *(void *const *)left, *b = *(void *const *)right;

	return descending(a->swept_total, b->swept_total);
}

static int latest_first(const void *left, const void *right)
{
	const struct tstat_part *a = *(void *const *)left, *b = *(void *const *)right;

	return descending(a->grew_at, b->grew_at) ?: descending(a->since, b->since);
}

static void evict_names(struct sweep *sweep)
{
	unsigned int count = sweep->nr_names, kept = max(count / KEPT_SHARE, 1U * LEAST_KEPT), i;

	if (count <= 2 * kept)
		return;
	sort(sweep->names, count, sizeof(*sweep->names), largest_first, NULL);
	sort(sweep->names + kept, count - kept, sizeof(*sweep->names), latest_first, NULL);
	for (i = 2 * kept; i < count; i++)
		evict(sweep, sweep->names[i]);
}

static void sweep_row(struct code_tag_row *row, void *arg)
{
	struct code_tag_parts *table = READ_ONCE(row->parts);
	struct sweep *sweep = arg;
	bool crowded;

	if (!table)
		return;
	crowded = tstat_parts_are_crowded(table);
	sweep->nr_names = 0;
	tstat_visit_parts(row, crowded ? consider : NULL, sweep);
	evict_names(sweep);
	sweep->crowded |= crowded;
	cond_resched();
}

static void find_twin(struct tstat_part *part, void *arg)
{
	struct tstat_part **found = arg;

	if (tstat_part_names_cgroup(part) && part->label && !strcmp(part->label, (*found)->label))
		*found = part;
}

/* Readers get one part for all cgroups of a path. While that has any, it loses no event. */
static void retire(struct tstat_part *part)
{
	struct tstat_part *twin = part;

	if (tstat_part_names_cgroup(part) && part->label)
		tstat_visit_parts(part->row, find_twin, &twin);
	if (twin != part) {
		twin->since = min(twin->since, part->since);
		latency_tally_drain(&twin->tally, &part->tally);
	}
	tstat_part_fold(part, NULL);
	tstat_count(TSTAT_PARTS_EVICTED);
	cond_resched();
}

static void do_sweep(struct work_struct *work)
{
	/* Too big for the stack. */
	static struct sweep sweep;
	struct tstat_node *node;

	latency_work_start(&sweep_work);
	/* Held to the end: a snapshot meanwhile would miss the evicted events. */
	guard(mutex)(&tstat_mutex);
	sweep.number++;
	sweep.crowded = false;
	tstat_visit_rows(sweep_row, &sweep);
	tstat_visit_shadows(sweep_row, &sweep);
	if (sweep.evicted)
		synchronize_rcu();
	for_each_removed_node(node, sweep.evicted)
		retire(container_of(node, struct tstat_part, node));

	/* Those that live now may die without a word. */
	if (sweep.crowded)
		latency_work_repeat(&sweep_work, HZ);
}
