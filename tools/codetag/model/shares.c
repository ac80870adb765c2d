// SPDX-License-Identifier: GPL-2.0
#include "model/blame.h"
#include "model/interval.h"
#include "model/shares.h"

static bool blames_a_task(const struct row *part)
{
	const char *blame = or_empty(part_blame(part));

	return after_prefix(blame, "task:") || after_prefix(blame, "work:");
}

static void add_part(struct arena *arena, struct row *row, const struct row *part)
{
	*append_row(arena, &row->parts, &row->nr_parts) = *part;
}

const struct row *row_without_names(struct arena *arena, const struct row *row)
{
	struct row unnamed = { .key = "blame:task", .since_ns = row->since_ns };
	struct row other = { .key = "other", .since_ns = row->since_ns };
	struct tally tasks = {}, shared = {};
	struct row *result;

	if (!row_has_blame(row) && !row->nr_shares)
		return row;
	result = arena_alloc(arena, sizeof(*result));
	*result = *row;
	result->parts = NULL;
	result->nr_parts = 0;
	for (size_t i = 0; i < row->nr_parts; i++) {
		const struct row *part = row->parts[i];

		if (blames_a_task(part))
			tally_add(arena, &tasks, &part->tally);
		else if (part_is_other(part))
			tally_add(arena, &other.tally, &part->tally);
		else
			add_part(arena, result, part);
	}
	for (size_t i = 0; i < row->nr_shares; i++) {
		if (part_is_other(row->shares[i]))
			continue;
		add_part(arena, result, row->shares[i]);
		tally_add(arena, &shared, &row->shares[i]->tally);
	}

	/* The shares also hold the events of tasks whose parts have gone into "other". */
	unnamed.tally = tally_without(arena, &tasks, &shared);
	unnamed.tally.count = add_sat(tally_bucketed(&unnamed.tally), unnamed.tally.unbucketed);
	if (unnamed.tally.count) {
		add_part(arena, result, &unnamed);
		tally_add(arena, &shared, &unnamed.tally);
	}
	tally_add(arena, &other.tally, &tasks);
	other.tally = tally_without(arena, &other.tally, &shared);
	if (other.tally.count || other.tally.total || !result->nr_parts)
		add_part(arena, result, &other);
	return result;
}

static struct snapshot with_shares_as_parts(struct arena *arena, const struct snapshot *snap)
{
	struct snapshot copy = *snap;

	copy.rows = NULL;
	copy.nr_rows = 0;
	for (size_t i = 0; i < snap->nr_rows; i++) {
		struct row *row = append_row(arena, &copy.rows, &copy.nr_rows);

		*row = *snap->rows[i];
		row->parts = row->shares;
		row->nr_parts = row->nr_shares;
	}
	return copy;
}

/* Shares come and go as parts do. The rows change alike both times, so their order is equal. */
void shares_of_interval(struct snapshot *change, struct snapshot *storage,
			const struct snapshot *before, const struct snapshot *after)
{
	struct arena scratch = {};
	struct snapshot from = with_shares_as_parts(&scratch, before);
	struct snapshot to = with_shares_as_parts(&scratch, after);

	interval_add(storage, &from, &to, NULL);
	for (size_t i = 0; i < change->nr_rows; i++) {
		change->rows[i]->shares = storage->rows[i]->parts;
		change->rows[i]->nr_shares = storage->rows[i]->nr_parts;
	}
	arena_release(&scratch);
}
