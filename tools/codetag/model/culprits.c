// SPDX-License-Identifier: GPL-2.0
#include "model/blame.h"
#include "model/culprits.h"

void culprits_add(struct arena *arena, struct culprits *culprits, const struct row *row)
{
	struct strbuf words = {};

	for (size_t i = 0; i < row->nr_parts; i++) {
		const struct row *part = row->parts[i];

		if (!part_blame(part) || !part->tally.total)
			continue;
		strbuf_reset(&words);
		blame_describe(&words, &row->at, part_blame(part));
		culprits->list = arena_grow(arena, culprits->list, culprits->count,
					    sizeof(*culprits->list));
		culprits->list[culprits->count++] = (struct culprit){
			arena_strdup(arena, strbuf_text(&words)), part->tally.total
		};
	}
	strbuf_release(&words);
}

static int compare_words(const void *left, const void *right)
{
	const struct culprit *a = left, *b = right;

	return strcmp(a->words, b->words);
}

static int compare_times(const void *left, const void *right)
{
	const struct culprit *a = left, *b = right;

	return compare_u64(b->total_ns, a->total_ns) ?: compare_words(a, b);
}

void culprits_rank(struct culprits *culprits)
{
	struct culprit *list = culprits->list;
	size_t count = 0;

	sort(list, culprits->count, sizeof(*list), compare_words);
	for (size_t i = 0; i < culprits->count; i++) {
		struct culprit *last = count ? &list[count - 1] : NULL;

		if (last && streq(last->words, list[i].words))
			last->total_ns = add_sat(last->total_ns, list[i].total_ns);
		else
			list[count++] = list[i];
	}
	culprits->count = count;
	sort(list, count, sizeof(*list), compare_times);
}

u64 culprits_time_of(const struct culprits *culprits, const char *words)
{
	for (size_t i = 0; i < culprits->count; i++)
		if (streq(culprits->list[i].words, words))
			return culprits->list[i].total_ns;
	return 0;
}
