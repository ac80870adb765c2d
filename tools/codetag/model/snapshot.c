// SPDX-License-Identifier: GPL-2.0
#include "model/snapshot.h"

/* With fewer events in all, the first may have come long after counting began. */
#define EVENTS_TO_DATE_BY 30

void part_store_release(struct part_store *store)
{
	arena_release(&store->arena);
	map_release(&store->by_key);
	*store = (struct part_store){};
}

struct row_pool *row_pool_get(struct row_pool *pool)
{
	pool->nr_users++;
	return pool;
}

void row_pool_put(struct row_pool *pool)
{
	if (!pool || --pool->nr_users)
		return;
	arena_release(&pool->arena);
	free(pool);
}

void snapshot_release(struct snapshot *snap)
{
	for (size_t i = 0; snap->is_interval && i < snap->nr_rows; i++)
		part_store_release(snap->rows[i]->part_store);
	arena_release(&snap->arena);
	row_pool_put(snap->pool);
	map_release(&snap->index);
	*snap = (struct snapshot){};
}

void snapshot_move(struct snapshot *to, struct snapshot *from)
{
	snapshot_release(to);
	*to = *from;
	*from = (struct snapshot){};
}

struct row *append_row(struct arena *arena, struct row ***rows, size_t *count)
{
	struct row *row = arena_alloc(arena, sizeof(*row));

	*arena_push(arena, *rows, *count) = row;
	return row;
}

void append_user_stack(struct snapshot *snap, const struct user_stack *stack)
{
	*arena_push(&snap->arena, snap->user_stacks, snap->nr_user_stacks) =
		arena_copy(&snap->arena, stack, sizeof(*stack));
}

int compare_totals(const void *left, const void *right)
{
	const struct row *a = *(struct row *const *)left, *b = *(struct row *const *)right;

	return compare_u64(b->tally.total, a->tally.total) ?:
	       strverscmp(or_empty(a->key), or_empty(b->key));
}

struct holding *append_holding(struct snapshot *snap)
{
	if (snap->nr_holdings < HOLDINGS_LIMIT)
		return arena_push(&snap->arena, snap->holdings, snap->nr_holdings);
	return &snap->holdings[snap->nr_holdings - 1];
}

static bool began_late(const struct snapshot *snap)
{
	return snap->nr_resets || streq(or_empty(snap->build), "module");
}

/* An older kernel does not say when it was loaded or reset, but some task waits soon after. */
u64 snapshot_start(const struct snapshot *snap)
{
	u64 start_ns = 0;

	if (!began_late(snap))
		return 0;
	for (int i = 0; i < NR_KINDS; i++)
		if (snap->kind_since_ns[i] && (!start_ns || snap->kind_since_ns[i] < start_ns))
			start_ns = snap->kind_since_ns[i];
	if (!start_ns)
		return snap->nr_events >= EVENTS_TO_DATE_BY ? snap->oldest_row_ns : 0;
	return snap->nr_rows && snap->oldest_row_ns < start_ns ? snap->oldest_row_ns : start_ns;
}

/*
 * A part, or a row without a file, is made by its first event, so its own age
 * would make any new one look busy. A row with a file is as old as its last reset.
 */
u64 snapshot_window(const struct snapshot *snap, const struct row *row)
{
	u64 since_ns;
	int kind;

	if (snap->is_interval)
		return snap->duration_ns;
	kind = kind_number(row->at.kind);
	since_ns = kind >= 0 && began_late(snap) ? snap->kind_since_ns[kind] : 0;
	/* Else a reset came between the reads of the two files. */
	if (since_ns && since_ns <= row->row_since_ns)
		return sub_sat(snap->now_ns, since_ns);
	if (since_ns || (snap->nr_resets && !row->at.site))
		return sub_sat(snap->now_ns, row->row_since_ns);
	return sub_sat(snap->now_ns, snapshot_start(snap));
}

static struct counter *find_counter(const struct snapshot *snap, const char *name)
{
	for (size_t i = 0; i < snap->nr_counters; i++)
		if (streq(snap->counters[i].name, name))
			return &snap->counters[i];
	return NULL;
}

u64 snapshot_counter(const struct snapshot *snap, const char *name)
{
	const struct counter *counter = find_counter(snap, name);

	return counter ? counter->value : 0;
}

void snapshot_count(struct snapshot *snap, const char *name, u64 more)
{
	struct counter *counter = find_counter(snap, name);

	if (!counter) {
		if (snap->nr_counters == COUNTERS_LIMIT)
			return;
		counter = arena_push(&snap->arena, snap->counters, snap->nr_counters);
		counter->name = arena_strdup(&snap->arena, name);
	}
	counter->value = add_sat(counter->value, more);
}
