// SPDX-License-Identifier: GPL-2.0
#include "compare/alignment.h"
#include "compare/pairing.h"

/* What two rows must share. Each pass takes the rows that had no candidate in those before. */
enum pass { SAME_FUNCTION, SAME_NAME, FUNCTION_IN_ANY_FILE, ANY_VIA_OR_TYPE, NR_PASSES };

/* Rows that a pass cannot tell apart but by position. */
struct group {
	struct lineup before, after;
	struct group *next;
	u64 shift;			/* these two are for a landmark */
	struct group *next_in_file;
};

struct grouping {
	enum pass pass;
	struct group *groups;
	struct map by_key;
	struct map landmarks;		/* by file: the groups that show how far its lines moved */
	struct arena arena;
};

/* Leaves out what changes with every build: offsets, and suffixes such as .isra.0. */
static void put_symbols(struct strbuf *key, const char *stack)
{
	struct frame frame;

	while (next_frame(&stack, &frame)) {
		strbuf_add(key, frame.symbol, frame_source_name_len(&frame));
		strbuf_printf(key, "[%.*s];", (int)frame.module_len, or_empty(frame.module));
	}
	strbuf_putc(key, ' ');
}

/* A file beside a symbol comes from debug information, which one side may lack. */
static bool make_key(struct strbuf *key, const struct callsite *at, enum pass pass)
{
	if ((pass == SAME_NAME && !at->name) || (pass == FUNCTION_IN_ANY_FILE && !at->func) ||
	    (pass == ANY_VIA_OR_TYPE && !at->site))
		return false;
	strbuf_reset(key);
	strbuf_printf(key, "%s %s %s %s %llu ", at->kind, or_empty(at->module), or_empty(at->name),
		      or_empty(at->op), at->uid);
	if (callsite_has_symbols(at))
		put_symbols(key, at->site);
	else if (at->site)
		strbuf_printf(key, "%s %s ", at->site, or_empty(at->func));
	else
		strbuf_printf(key, "%s %s ", pass == SAME_NAME ? "" : or_empty(at->func),
			      pass == FUNCTION_IN_ANY_FILE ? "" : or_empty(at->file));
	if (pass != ANY_VIA_OR_TYPE) {
		put_symbols(key, at->via);
		strbuf_puts(key, or_empty(kind_is_sleep(at->kind) ? at->held : at->type));
	}
	return true;
}

static void form_groups(struct grouping *grouping, struct member *members, size_t count)
{
	struct strbuf key = {};

	for (struct member *member = members; member < members + count; member++) {
		struct lineup *lineup;
		struct group *group;

		if (member->settled || !make_key(&key, &member->row->at, grouping->pass))
			continue;
		if (map_get_or_add(&grouping->by_key, key.data, key.len, &grouping->arena, group)) {
			group->next = grouping->groups;
			grouping->groups = group;
		}
		lineup = member->is_after ? &group->after : &group->before;
		*arena_push(&grouping->arena, lineup->members, lineup->count) = member;
	}
	strbuf_release(&key);
}

/* NULL if the positions are not lines of one file. */
static const char *file_of(const struct grouping *grouping, const struct group *group)
{
	const struct callsite *at = &group->before.members[0]->row->at;

	return grouping->pass == SAME_FUNCTION && !at->site ? at->file : NULL;
}

static void add_landmark(struct grouping *grouping, struct group *group)
{
	const char *file;
	void **slot;

	if (!lineups_plain_shift(&group->before, &group->after, &group->shift))
		return;
	file = file_of(grouping, group);
	if (!file)
		return;
	slot = map_slot(&grouping->landmarks, file, strlen(file));
	group->next_in_file = *slot;
	*slot = group;
}

/* The shift of the nearest landmark, which may be @group itself, or NULL. */
static const u64 *shift_nearby(const struct grouping *grouping, const struct group *group)
{
	u64 line = member_position(group->before.members[0]), least = U64_MAX;
	const char *file = file_of(grouping, group);
	const struct group *landmark;
	const u64 *shift = NULL;

	if (!file || (group->before.count == 1 && group->after.count == 1))
		return NULL;
	landmark = map_get(&grouping->landmarks, file, strlen(file));
	for (; landmark; landmark = landmark->next_in_file) {
		u64 other = member_position(landmark->before.members[0]);
		u64 distance = max_u64(line, other) - min_u64(line, other);

		if (distance < least) {
			least = distance;
			shift = &landmark->shift;
		}
	}
	return shift;
}

static void settle(const struct lineup *lineup)
{
	for (size_t i = 0; i < lineup->count; i++)
		lineup->members[i]->settled = true;
}

static void match_group(const struct grouping *grouping, const struct group *group)
{
	if (!group->before.count || !group->after.count)
		return;
	/* A row without via is the sum of all those with one, and compares with none of several. */
	if (grouping->pass == ANY_VIA_OR_TYPE && group->before.count + group->after.count > 2)
		return;
	lineups_match(&group->before, &group->after, shift_nearby(grouping, group));
	settle(&group->before);
	settle(&group->after);
}

static void run_pass(struct member *members, size_t count, enum pass pass)
{
	struct grouping grouping = { .pass = pass };

	form_groups(&grouping, members, count);
	for (struct group *group = grouping.groups; group; group = group->next) {
		lineup_sort(&group->before);
		lineup_sort(&group->after);
		add_landmark(&grouping, group);
	}
	for (struct group *group = grouping.groups; group; group = group->next)
		match_group(&grouping, group);
	map_release(&grouping.by_key);
	map_release(&grouping.landmarks);
	arena_release(&grouping.arena);
}

struct pair *pair_rows(const struct view *before, const struct view *after, size_t *count)
{
	size_t nr_members = before->count + after->count;
	struct member *members = zalloc(nr_members * sizeof(*members));
	struct pair *pairs = zalloc(nr_members * sizeof(*pairs));

	for (size_t i = 0; i < before->count; i++)
		members[i].row = before->entries[i].row;
	for (size_t i = 0; i < after->count; i++)
		members[before->count + i] = (struct member){ after->entries[i].row, NULL, true };
	for (int pass = 0; pass < NR_PASSES; pass++)
		run_pass(members, nr_members, pass);
	*count = 0;
	for (const struct member *m = members; m < members + nr_members; m++) {
		const struct row *partner = m->partner ? m->partner->row : NULL;

		if (m->is_after)
			pairs[(*count)++] = (struct pair){ partner, m->row, m->row };
		else if (!partner)
			pairs[(*count)++] = (struct pair){ m->row, NULL, m->row };
	}
	free(members);
	return pairs;
}
