// SPDX-License-Identifier: GPL-2.0
#include <linux/latency_pool.h>
#include <linux/module.h>

#include "cgroup.h"
#include "counters.h"
#include "mutex.h"
#include "parts.h"
#include "row.h"

/* Eviction begins here, so that newcomers still find room. */
#define CROWDED		(TSTAT_MAX_PARTS * 3 / 4)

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

/* Makes room, and gets new parts their labels. NULL until there can be any. */
static struct latency_work *sweeper;

int tstat_parts_start(struct latency_work *sweep)
{
	int err = sweeper ? 0 : latency_pool_start(&table_pool) ?: latency_pool_start(&part_pool);

	WRITE_ONCE(sweeper, err ? NULL : sweep);
	return err;
}

void tstat_parts_exit(void)
{
	latency_pool_stop(&part_pool);
	latency_pool_stop(&table_pool);
}

bool tstat_parts_are_crowded(const struct code_tag_parts *table)
{
	return (table && atomic_read(&table->count) >= CROWDED) || latency_memory_spare_is_low();
}

static struct tstat_part *to_part(const struct tstat_node *node)
{
	return container_of(node, struct tstat_part, node);
}

/* For the record path, when it found no storage. */
void tstat_parts_make_room(void)
{
	if (READ_ONCE(sweeper) && tstat_parts_are_crowded(NULL))
		latency_work_ask(sweeper);
}

static bool is_by_blame(enum tstat_by by)
{
	return by == TSTAT_BY_BLAME || by == TSTAT_BY_BLAME_CGROUP;
}

bool tstat_part_names_cgroup(const struct tstat_part *part)
{
	return part->by == TSTAT_BY_CGROUP ||
	       (is_by_blame(part->by) && tstat_blames_a_cgroup(part->key.id));
}

static bool matches(const struct tstat_node *node, const void *arg)
{
	const struct tstat_part_key *key = arg;

	return tstat_part_is(to_part(node), key->id, &key->name);
}

static struct tstat_node __rcu **chain_of(struct code_tag_parts *table,
					  const struct tstat_part_key *key)
{
	return tstat_part_chain(table, key->id, &key->name);
}

static noinline struct tstat_part *add_part(struct code_tag_row *row,
					    const struct tstat_value *split,
					    const struct tstat_part_key *key,
					    const struct tstat_event *event)
{
	struct tstat_payer room;
	const struct tstat_payer *payer = tstat_payer_of(event, &room);
	struct code_tag_parts *table = READ_ONCE(row->parts);
	/* Rows come first: a part that took the last storage would cost them a bucket. */
	bool spare = latency_tally_has_spare();
	struct tstat_part *part, *winner;

	if (!table && spare)
		table = latency_pool_install(&table_pool, (void **)&row->parts);
	if (!table || tstat_parts_are_crowded(table))
		latency_work_ask(sweeper);
	if (!table || !spare || !atomic_add_unless(&table->count, 1, TSTAT_MAX_PARTS))
		return NULL;

	part = latency_pool_take(&part_pool);
	if (!part) {
		atomic_dec(&table->count);
		return NULL;
	}
	part->key = *key;
	part->since = ktime_get_mono_fast_ns();
	part->row = row;
	part->by = split->by;
	part->depth = split->by == TSTAT_BY_BLAME_CGROUP && key->id == TSTAT_BLAME_CGROUP ?
		      split->depth : TSTAT_OWN_CGROUP;
	part->tgid = payer->tgid;
	if (tstat_part_names_cgroup(part)) {
		if (key->id != TSTAT_BLAME_CGROUP)
			part->cgroup = tstat_cgroup_tryget(split->by == TSTAT_BY_CGROUP ?
					tstat_cgroup_at(payer->cgroup, split->depth) :
					event->quota);
		latency_work_ask(sweeper);
	}

	winner = to_part(tstat_chain_add(chain_of(table, key), &part->node, matches, key));
	if (winner != part) {
		/* Never the last reference, since the event's payer is in or below it. */
		tstat_cgroup_put(part->cgroup);
		latency_pool_untake(&part_pool, part);
		atomic_dec(&table->count);
	}
	return winner;
}

/* A child has its parent's name at first, which is seldom the one to show. */
static void follow_rename(struct tstat_part *part, const struct tstat_payer *payer)
{
	unsigned long comm[ARRAY_SIZE(part->comm)];
	unsigned int i;

	memcpy(comm, payer->comm, sizeof(comm));
	for (i = 0; i < ARRAY_SIZE(comm); i++)
		if (READ_ONCE(part->comm[i]) != comm[i])
			WRITE_ONCE(part->comm[i], comm[i]);
}

/* Returns false if the event has nothing that the split could go by. */
static __always_inline bool make_key(struct tstat_part_key *key, const struct tstat_value *split,
				     const struct tstat_event *event,
				     const struct tstat_payer *payer,
				     const struct tstat_blame *blame)
{
	if (is_by_blame(split->by)) {
		if (!blame)
			return false;
		if (split->by == TSTAT_BY_BLAME || !tstat_blames_a_task(blame))
			*key = (struct tstat_part_key){ blame->type, blame->name };
		else
			*key = (struct tstat_part_key){ TSTAT_BLAME_CGROUP,
							.name.words = { blame->cgroup } };
		return true;
	}

	*key = (struct tstat_part_key){ };
	if (split->by == TSTAT_BY_CPU) {
		key->id = event->cpu;
		return true;
	}
	if (split->by == TSTAT_BY_TASK) {
		key->id = payer->pid;
		key->name.words[0] = payer->born;
		return payer->pid;
	}
	if (split->by == TSTAT_BY_COMM) {
		memcpy(key->name.text, payer->comm, sizeof(payer->comm));
		return payer->pid || payer->comm[0];
	}
	if (payer->cgroup)
		key->name.cgroup = cgroup_id(tstat_cgroup_at(payer->cgroup, split->depth));
	return payer->cgroup;
}

/* Finds or makes the tally for an event of a split row. */
struct latency_tally *tstat_part_tally(struct code_tag_row *row, const struct tstat_value *split,
				       const struct tstat_event *event,
				       const struct tstat_blame *blame)
{
	struct tstat_payer room __uninitialized;
	const struct tstat_payer *payer = tstat_payer_of(event, &room);
	struct tstat_part_key key;
	struct tstat_part *part;

	if (!make_key(&key, split, event, payer, blame))
		return &row->tally;
	part = tstat_part_find(row, key.id, &key.name) ?: add_part(row, split, &key, event);
	if (unlikely(!part)) {
		tstat_count(TSTAT_LOST_PARTS);
		return &row->tally;
	}
	if (split->by == TSTAT_BY_TASK)
		follow_rename(part, payer);
	return &part->tally;
}

/* A label takes memory, so the record path leaves it for later. */
static void label_part(struct tstat_part *part)
{
	struct cgroup *cgroup = part->cgroup;
	struct seq_buf text;

	if (part->label || (part->by != TSTAT_BY_CGROUP && !is_by_blame(part->by)))
		return;
	part->cgroup = NULL;
	if (!cgroup && tstat_part_names_cgroup(part))
		cgroup = tstat_cgroup_get(part->key.name.cgroup);

	text = tstat_locked_scratch();
	if (is_by_blame(part->by))
		tstat_put_blame(&text, part->key.id, &part->key.name, cgroup, part->depth);
	else
		tstat_put_cgroup_path(&text, cgroup, TSTAT_OWN_CGROUP);
	if (text.len)
		part->label = tstat_keep_text(text.buffer);
	tstat_cgroup_put(cgroup);
}

static void visit(struct code_tag_row *row, tstat_part_fn *fn, void *arg, bool label)
{
	struct code_tag_parts *table = READ_ONCE(row->parts);
	struct tstat_node *node, *next;
	unsigned int i;

	for (i = 0; table && i < ARRAY_SIZE(table->chains); i++) {
		for (node = rcu_dereference_raw(table->chains[i]); node; node = next) {
			next = rcu_dereference_raw(node->next);
			if (label)
				label_part(to_part(node));
			if (fn)
				fn(to_part(node), arg);
		}
	}
}

/* Each part has its label, if it can. This uses tstat_locked_scratch(). */
void tstat_visit_parts(struct code_tag_row *row, tstat_part_fn *fn, void *arg)
{
	visit(row, fn, arg, true);
}

/* Moves a part that no event can reach into its row, and frees it. */
void tstat_part_fold(struct tstat_part *part, void *unused)
{
	latency_tally_drain(&part->row->tally, &part->tally);
	tstat_cgroup_put(part->cgroup);
	tstat_free_text(part->label);
	latency_pool_free(&part_pool, part);
}

/* Moves all parts into the row. No event may have seen its split for a grace period. */
void tstat_parts_fold(struct code_tag_row *row)
{
	visit(row, tstat_part_fold, NULL, false);
	latency_pool_free(&table_pool, row->parts);
	WRITE_ONCE(row->parts, NULL);
}

static void forget_function(struct tstat_part *part, void *mod)
{
	if (!is_by_blame(part->by) || part->key.id != TSTAT_BLAME_WORK ||
	    !within_module(part->key.name.function, mod))
		return;
	label_part(part);
	WRITE_ONCE(part->key.name.function, 0);
}

/* The parts that blame the work functions of module @mod keep their names, and match no more. */
void tstat_parts_forget_module(struct code_tag_row *row, void *mod)
{
	visit(row, forget_function, mod, false);
}

/* No event may have been let into the row for a grace period. */
void tstat_row_clear(struct code_tag_row *row)
{
	tstat_parts_fold(row);
	latency_tally_clear(&row->tally);
}
