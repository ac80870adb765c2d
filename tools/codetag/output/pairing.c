// SPDX-License-Identifier: GPL-2.0
#include "output/pairing.h"

/* Trying every shift takes cubic time, and no real function has this many sites. */
#define SHIFT_SEARCH_LIMIT 128

/* What two rows must share. Each pass takes the rows that those before it left. */
enum pass { SAME_FUNCTION, SAME_NAME, FUNCTION_IN_ANY_FILE, NR_PASSES };

struct side {
	const struct row **rows;	/* each is NULL once paired */
	size_t count;
};

/* Rows that a pass cannot tell apart but by position. */
struct group {
	struct members {
		const struct row ***slots;
		size_t count;
	} before, after;
	struct group *next;
};

struct pairing {
	struct side before, after;
	struct pair *pairs;
	size_t nr_pairs;
};

/* The line, or the offset into the symbol. */
static u64 position(const struct row *row)
{
	const char *plus = strchr(or_empty(row->at.site), '+');

	return plus ? strtoull(plus + 1, NULL, 16) : row->at.line;
}

/* Leaves out what changes with every build: offsets, and suffixes such as .isra.0. */
static void put_symbols(struct strbuf *key, const char *stack)
{
	struct frame frame;

	while (next_frame(&stack, &frame)) {
		strbuf_add(key, frame.symbol, frame_source_name_len(&frame));
		strbuf_printf(key, "[%.*s];", (int)frame.module_len, or_empty(frame.module));
	}
}

static bool make_key(struct strbuf *key, const struct callsite *at, enum pass pass)
{
	if ((pass == SAME_NAME && !at->name) || (pass == FUNCTION_IN_ANY_FILE && !at->func))
		return false;
	strbuf_reset(key);
	strbuf_printf(key, "%s %s %s %s %s ", at->kind, or_empty(at->module), or_empty(at->name),
		      pass == SAME_NAME ? "" : or_empty(at->func),
		      pass == FUNCTION_IN_ANY_FILE ? "" : or_empty(at->file));
	put_symbols(key, at->site);
	return true;
}

static void add_pair(struct pairing *pairing, const struct row **before, const struct row **after)
{
	struct pair *pair = &pairing->pairs[pairing->nr_pairs++];

	if (before) {
		pair->before = *before;
		pair->latest = *before;
		*before = NULL;
	}
	if (after) {
		pair->after = *after;
		pair->latest = *after;
		*after = NULL;
	}
}

/* Counts the rows that line up when moved by @shift. With a @pairing, pairs them too. */
static size_t align(const struct group *group, u64 shift, struct pairing *pairing)
{
	size_t i = 0, j = 0, count = 0;

	while (i < group->before.count && j < group->after.count) {
		const struct row **before = group->before.slots[i], **after = group->after.slots[j];
		s64 gap = (s64)(position(*after) - position(*before) - shift);

		if (!gap && pairing)
			add_pair(pairing, before, after);
		count += !gap;
		i += gap >= 0;
		j += gap <= 0;
	}
	return count;
}

/* An edit above a function moves all its lines alike. Among equals, the least move wins. */
static u64 best_shift(const struct group *group)
{
	size_t most = align(group, 0, NULL);
	u64 best = 0;

	if (group->before.count > SHIFT_SEARCH_LIMIT || group->after.count > SHIFT_SEARCH_LIMIT)
		return 0;
	for (size_t i = 0; i < group->before.count; i++) {
		for (size_t j = 0; j < group->after.count; j++) {
			u64 shift = position(*group->after.slots[j]) -
				    position(*group->before.slots[i]);
			size_t count = align(group, shift, NULL);

			if (count > most ||
			    (count == most && min_u64(shift, -shift) < min_u64(best, -best))) {
				most = count;
				best = shift;
			}
		}
	}
	return best;
}

static int compare_positions(const void *left, const void *right)
{
	const struct row **a = *(const struct row **const *)left;
	const struct row **b = *(const struct row **const *)right;

	return compare_u64(position(*a), position(*b)) ?: callsite_compare(&(*a)->at, &(*b)->at);
}

static void pair_group(struct pairing *pairing, struct group *group)
{
	sort(group->before.slots, group->before.count, sizeof(void *), compare_positions);
	sort(group->after.slots, group->after.count, sizeof(void *), compare_positions);
	if (group->before.count != group->after.count) {
		align(group, best_shift(group), pairing);
		return;
	}
	for (size_t i = 0; i < group->before.count; i++)
		add_pair(pairing, group->before.slots[i], group->after.slots[i]);
}

struct grouping {
	enum pass pass;
	struct map by_key;
	struct arena arena;
	struct group *groups;
};

static void group_side(struct grouping *grouping, struct side *side, bool is_after)
{
	struct strbuf key = {};

	for (size_t i = 0; i < side->count; i++) {
		struct members *members;
		struct group *group;
		void **slot;

		if (!side->rows[i] || !make_key(&key, &side->rows[i]->at, grouping->pass))
			continue;
		slot = map_slot(&grouping->by_key, key.data, key.len);
		group = *slot;
		if (!group) {
			group = arena_alloc(&grouping->arena, sizeof(*group));
			group->next = grouping->groups;
			grouping->groups = group;
			*slot = group;
		}
		members = is_after ? &group->after : &group->before;
		members->slots = arena_grow(&grouping->arena, members->slots, members->count,
					    sizeof(void *));
		members->slots[members->count++] = &side->rows[i];
	}
	strbuf_release(&key);
}

static void run_pass(struct pairing *pairing, enum pass pass)
{
	struct grouping grouping = { .pass = pass };

	group_side(&grouping, &pairing->before, false);
	group_side(&grouping, &pairing->after, true);
	for (struct group *group = grouping.groups; group; group = group->next)
		pair_group(pairing, group);
	map_release(&grouping.by_key);
	arena_release(&grouping.arena);
}

static struct side side_of(const struct view *view)
{
	struct side side = { zalloc(view->count * sizeof(struct row *)), view->count };

	for (size_t i = 0; i < view->count; i++)
		side.rows[i] = view->entries[i].row;
	return side;
}

struct pair *pair_rows(const struct view *before, const struct view *after, size_t *count)
{
	struct pairing pairing = {
		.before = side_of(before),
		.after = side_of(after),
		.pairs = zalloc((before->count + after->count) * sizeof(struct pair)),
	};

	for (int pass = 0; pass < NR_PASSES; pass++)
		run_pass(&pairing, pass);
	for (size_t i = 0; i < pairing.before.count; i++)
		if (pairing.before.rows[i])
			add_pair(&pairing, &pairing.before.rows[i], NULL);
	for (size_t i = 0; i < pairing.after.count; i++)
		if (pairing.after.rows[i])
			add_pair(&pairing, NULL, &pairing.after.rows[i]);
	free(pairing.before.rows);
	free(pairing.after.rows);
	*count = pairing.nr_pairs;
	return pairing.pairs;
}
