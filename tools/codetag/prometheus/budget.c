// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "prometheus/budget.h"
#include "util/units.h"

/* Short enough for a new culprit to have its series well before an alert is due. */
#define MEMORY_NS (60 * NSEC_PER_SEC)

struct candidate *budget_get(struct budget *budget, const char *labels)
{
	struct candidate *candidate;

	if (!map_get_or_add(&budget->by_labels, labels, strlen(labels), &budget->arena, candidate))
		return candidate;
	candidate->labels = arena_strdup(&budget->arena, labels);
	candidate->since_ns = U64_MAX;
	*arena_push(&budget->arena, budget->candidates, budget->count) = candidate;
	return candidate;
}

const struct candidate *budget_find(const struct budget *budget, const char *labels)
{
	return map_get(&budget->by_labels, labels, strlen(labels));
}

void budget_weigh(struct budget *budget, const struct budget *before, u64 elapsed_ns)
{
	double seconds = ((double)elapsed_ns + MEMORY_NS) / NSEC_PER_SEC;

	for (size_t i = 0; i < budget->count; i++) {
		struct candidate *candidate = budget->candidates[i];
		const struct candidate *earlier = before ? budget_find(before, candidate->labels) :
							   NULL;
		double ns = (double)(before ? candidate->change_ns : candidate->total_ns);

		if (earlier)
			ns += (double)earlier->load * MEMORY_NS / NSEC_PER_SEC;
		candidate->load = round_sat(floor(ns / seconds));
	}
}

static int compare_groups(const struct candidate *a, const struct candidate *b)
{
	return a->is_idle - b->is_idle ?: a->is_part - b->is_part ?: strcmp(a->kind, b->kind);
}

static int compare_merits(const struct candidate *a, const struct candidate *b)
{
	return compare_u64(b->merit, a->merit) ?: b->has_place - a->has_place ?:
	       compare_u64(b->total_ns, a->total_ns) ?: strcmp(a->labels, b->labels);
}

static int compare_within_groups(const void *left, const void *right)
{
	const struct candidate *a = *(struct candidate *const *)left;
	const struct candidate *b = *(struct candidate *const *)right;

	return compare_groups(a, b) ?: compare_merits(a, b);
}

static int compare_turns(const void *left, const void *right)
{
	const struct candidate *a = *(struct candidate *const *)left;
	const struct candidate *b = *(struct candidate *const *)right;

	return a->is_idle - b->is_idle ?: !a->merit - !b->merit ?: compare_u64(a->rank, b->rank) ?:
	       a->is_part - b->is_part ?: compare_merits(a, b);
}

/* The margin keeps places from changing hands by chance. */
static u64 merit_of(const struct candidate *candidate, bool by_load)
{
	if (!by_load)
		return U64_MAX - candidate->since_ns;
	return add_sat(candidate->load, candidate->has_place ? candidate->load / 4 : 0);
}

/*
 * Times of different kinds do not compare: any sleep dwarfs a wake-up. So the rows
 * of each kind, and the parts of each kind, take turns to place their best. Those
 * that have long been quiet come after them, and tasks without work last.
 */
size_t budget_admit(struct budget *budget, u64 limit, bool by_load)
{
	struct candidate **list = budget->candidates;

	for (size_t i = 0; i < budget->count; i++)
		list[i]->merit = merit_of(list[i], by_load);
	sort(list, budget->count, sizeof(struct candidate *), compare_within_groups);
	for (size_t i = 1; i < budget->count; i++)
		list[i]->rank = compare_groups(list[i - 1], list[i]) ? 0 : list[i - 1]->rank + 1;
	sort(list, budget->count, sizeof(struct candidate *), compare_turns);
	for (size_t i = 0; i < min_u64(limit, budget->count); i++)
		list[i]->admitted = true;
	return sub_sat(budget->count, limit);
}

void budget_release(struct budget *budget)
{
	map_release(&budget->by_labels);
	arena_release(&budget->arena);
}
