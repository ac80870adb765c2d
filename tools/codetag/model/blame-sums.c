// SPDX-License-Identifier: GPL-2.0
#include "model/blame.h"
#include "model/blame-sums.h"

void blame_sums_add(struct arena *arena, struct blame_sums *sums, const struct row *row)
{
	struct strbuf words = {};

	for (size_t i = 0; i < row->nr_parts; i++) {
		const struct row *part = row->parts[i];

		strbuf_reset(&words);
		if (!part->tally.total || !part_describe(&words, part))
			continue;
		*arena_push(arena, sums->list, sums->count) = (struct blame_sum){
			arena_strdup(arena, strbuf_text(&words)), part->tally.total
		};
	}
	strbuf_release(&words);
}

static int compare_words(const void *left, const void *right)
{
	const struct blame_sum *a = left, *b = right;

	return strcmp(a->words, b->words);
}

static int compare_times(const void *left, const void *right)
{
	const struct blame_sum *a = left, *b = right;

	return compare_u64(b->total_ns, a->total_ns) ?: compare_words(a, b);
}

void blame_sums_rank(struct blame_sums *sums)
{
	struct blame_sum *list = sums->list;
	size_t count = 0;

	sort(list, sums->count, sizeof(*list), compare_words);
	for (size_t i = 0; i < sums->count; i++) {
		struct blame_sum *last = count ? &list[count - 1] : NULL;

		if (last && streq(last->words, list[i].words))
			last->total_ns = add_sat(last->total_ns, list[i].total_ns);
		else
			list[count++] = list[i];
	}
	sums->count = count;
	sort(list, count, sizeof(*list), compare_times);
}

u64 blame_sums_time_of(const struct blame_sums *sums, const char *words)
{
	for (size_t i = 0; i < sums->count; i++)
		if (streq(sums->list[i].words, words))
			return sums->list[i].total_ns;
	return 0;
}
