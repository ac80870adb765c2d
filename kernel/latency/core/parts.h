/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The parts of a split row. The row's own tally is the part "other": it takes the
 * events that get no part, and the events of each part that goes away.
 */
#ifndef _LATENCY_CORE_PARTS_H
#define _LATENCY_CORE_PARTS_H

#include <linux/hash.h>
#include <linux/latency_pool.h>
#include <linux/latency_tally.h>

#include "../host/chain.h"
#include "culprit.h"
#include "event.h"
#include "settings.h"

/**
 * struct tstat_part_key - what a part is for; zero where unused
 * @id: the CPU, the pid, or an enum tstat_blame_type
 * @name: a task's name, a cgroup or a culprit. For a task, the first word is its
 *	  start time, since pids are reused.
 */
struct tstat_part_key {
	u64 id;
	union tstat_name name;
};

/**
 * struct tstat_part - one CPU's, task's, cgroup's, name's or culprit's share of a row
 * @node: in its chain
 * @key: see there
 * @tally: its events
 * @since: when the part was made
 * @row: what it is a part of
 * @by: of its split
 * @depth: of its split
 * @tgid: a task's process
 * @comm: a task's name at its latest event, in words that each load whole
 * @swept_total: its total when eviction last looked
 * @grew_at: the number of the last look at which that had grown
 * @cgroup: a reference, held only until a task context has made @label
 * @label: a cgroup's path or a blame, unescaped. It outlives what it names.
 */
struct tstat_part {
	struct tstat_node node;
	struct tstat_part_key key;
	struct latency_tally tally;
	u64 since;
	struct code_tag_row *row;
	enum tstat_by by;
	u32 depth;
	pid_t tgid;
	unsigned long comm[TASK_COMM_LEN / sizeof(long)];
	u64 swept_total;
	u32 grew_at;
	struct cgroup *cgroup;
	char *label;
};

#define TSTAT_MAX_PARTS		1024
#define TSTAT_PART_CHAIN_BITS	7

struct code_tag_parts {
	atomic_t count;
	struct tstat_node __rcu *chains[1 << TSTAT_PART_CHAIN_BITS];
};

static __always_inline struct tstat_node __rcu **tstat_part_chain(struct code_tag_parts *table,
								  u64 id,
								  const union tstat_name *name)
{
	return &table->chains[hash_64(id + name->words[0] + name->words[1], TSTAT_PART_CHAIN_BITS)];
}

static __always_inline bool tstat_part_is(const struct tstat_part *part, u64 id,
					  const union tstat_name *name)
{
	return part->key.id == id && tstat_same_name(&part->key.name, name);
}

/* By the two halves of its key. NULL if there is none yet. */
static __always_inline struct tstat_part *tstat_part_find(struct code_tag_row *row, u64 id,
							  const union tstat_name *name)
{
	struct code_tag_parts *table = READ_ONCE(row->parts);
	struct tstat_node *node;

	if (unlikely(!table))
		return NULL;
	for_each_chain_node(node, tstat_part_chain(table, id, name))
		if (likely(tstat_part_is(container_of(node, struct tstat_part, node), id, name)))
			return container_of(node, struct tstat_part, node);
	return NULL;
}

typedef void tstat_part_fn(struct tstat_part *part, void *arg);

/* For the record path. @blame is needed only for a split by blame. */
struct latency_tally *tstat_part_tally(struct code_tag_row *row, const struct tstat_value *split,
				       const struct tstat_event *event,
				       const struct tstat_blame *blame);
void tstat_parts_make_room(void);
bool tstat_parts_are_crowded(const struct code_tag_parts *table);

/* These need tstat_mutex. */
int tstat_parts_start(struct latency_work *sweep);
void tstat_visit_parts(struct code_tag_row *row, tstat_part_fn *fn, void *arg);
bool tstat_part_names_cgroup(const struct tstat_part *part);
void tstat_part_fold(struct tstat_part *part, void *unused);
void tstat_parts_fold(struct code_tag_row *row);
void tstat_parts_forget_module(struct code_tag_row *row, void *mod);
void tstat_row_clear(struct code_tag_row *row);

void tstat_parts_exit(void);

#endif /* _LATENCY_CORE_PARTS_H */
