// SPDX-License-Identifier: GPL-2.0
/*
 * A recording has only the sites that were hit, so lines 100 and 120 against
 * 120 and 140 may or may not be a move. A line is taken for itself unless
 * something speaks for the move.
 */
#include "compare/alignment.h"

/* Trying every shift takes cubic time, and no real function has this many sites. */
#define SHIFT_SEARCH_LIMIT 128

u64 member_position(const struct member *member)
{
	const struct callsite *at = &member->row->at;
	const char *plus = callsite_has_symbols(at) ? strchr(at->site, '+') : NULL;

	return plus ? strtoull(plus + 1, NULL, 16) : at->line;
}

static int compare_members(const void *left, const void *right)
{
	const struct member *a = *(struct member *const *)left, *b = *(struct member *const *)right;

	return compare_u64(member_position(a), member_position(b)) ?:
	       callsite_compare(&a->row->at, &b->row->at);
}

void lineup_sort(struct lineup *lineup)
{
	sort(lineup->members, lineup->count, sizeof(struct member *), compare_members);
}

static u64 shift_between(const struct member *before, const struct member *after)
{
	return member_position(after) - member_position(before);
}

/* Steps *@i and *@j on to the next two rows that line up when moved by @shift. */
static bool find_match(const struct lineup *before, const struct lineup *after, u64 shift,
		       size_t *i, size_t *j)
{
	while (*i < before->count && *j < after->count) {
		s64 gap = (s64)(shift_between(before->members[*i], after->members[*j]) - shift);

		if (!gap)
			return true;
		++*(gap > 0 ? i : j);
	}
	return false;
}

static size_t count_matches(const struct lineup *before, const struct lineup *after, u64 shift)
{
	size_t count = 0;

	for (size_t i = 0, j = 0; find_match(before, after, shift, &i, &j); i++, j++)
		count++;
	return count;
}

bool lineups_plain_shift(const struct lineup *before, const struct lineup *after, u64 *shift)
{
	if (!before->count || before->count != after->count)
		return false;
	*shift = shift_between(before->members[0], after->members[0]);
	return count_matches(before, after, *shift) == before->count &&
	       (!*shift || !count_matches(before, after, 0));
}

static u64 distance(u64 a, u64 b)
{
	return min_u64(a - b, b - a);
}

/* An edit above a function moves all its lines alike. Among equals, the nearest wins. */
static u64 best_shift(const struct lineup *before, const struct lineup *after, u64 expected)
{
	size_t most = count_matches(before, after, expected);
	u64 best = expected;

	if (before->count > SHIFT_SEARCH_LIMIT || after->count > SHIFT_SEARCH_LIMIT)
		return expected;
	for (size_t i = 0; i < before->count; i++) {
		for (size_t j = 0; j < after->count; j++) {
			u64 shift = shift_between(before->members[i], after->members[j]);
			size_t count = count_matches(before, after, shift);
			bool nearer = distance(shift, expected) < distance(best, expected);

			if (count > most || (count == most && nearer)) {
				most = count;
				best = shift;
			}
		}
	}
	return best;
}

static bool is_well_above(u64 a, u64 b)
{
	return a > add_sat(b, b / 4);
}

static bool counts_agree(const struct member *a, const struct member *b)
{
	return !is_well_above(a->row->tally.count, b->row->tally.count) &&
	       !is_well_above(b->row->tally.count, a->row->tally.count);
}

/* Counts are weak evidence, so they never get to explain a slower line away. */
static bool counts_show_move(const struct lineup *before, const struct lineup *after)
{
	bool fits_in_place = true;

	for (size_t i = 0; i < before->count; i++)
		if (!counts_agree(before->members[i], after->members[i]))
			return false;
	for (size_t i = 0, j = 0; find_match(before, after, 0, &i, &j); i++, j++) {
		const struct tally *old = &before->members[i]->row->tally;
		const struct tally *new = &after->members[j]->row->tally;

		if (is_well_above(tally_mean(new), tally_mean(old)))
			return false;
		fits_in_place &= counts_agree(before->members[i], after->members[j]);
	}
	return !fits_in_place;
}

static void match_in_order(struct member **before, struct member **after, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		before[i]->partner = after[i];
		after[i]->partner = before[i];
	}
}

/* Between two rows that line up, the others match too if they are equally many. */
static void match_by_shift(const struct lineup *before, const struct lineup *after, u64 shift)
{
	size_t i = 0, j = 0, done_i = 0, done_j = 0;

	while (find_match(before, after, shift, &i, &j)) {
		if (i - done_i == j - done_j)
			match_in_order(before->members + done_i, after->members + done_j,
				       i - done_i);
		match_in_order(before->members + i, after->members + j, 1);
		done_i = ++i;
		done_j = ++j;
	}
	if (before->count - done_i == after->count - done_j)
		match_in_order(before->members + done_i, after->members + done_j,
			       before->count - done_i);
}

void lineups_match(const struct lineup *before, const struct lineup *after, const u64 *nearby)
{
	bool has_hint = nearby && count_matches(before, after, *nearby);
	u64 expected = has_hint ? *nearby : 0, best = best_shift(before, after, expected);
	size_t nr_expected = count_matches(before, after, expected);
	size_t nr_best = count_matches(before, after, best);
	/* Any two rows line up under some shift, so one more match proves nothing. */
	bool best_is_clear = nr_best >= nr_expected + 2;

	if (before->count == after->count && !best_is_clear &&
	    (!nr_expected || (!has_hint && counts_show_move(before, after))))
		match_in_order(before->members, after->members, before->count);
	else
		match_by_shift(before, after, best_is_clear || !nr_expected ? best : expected);
}
