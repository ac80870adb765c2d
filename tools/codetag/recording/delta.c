// SPDX-License-Identifier: GPL-2.0
#include "recording/delta.h"

/* The key of a number is the text of its word before it, which may be none. */
static struct key_history *key_before(struct delta *delta, const char *pattern, const char *mark)
{
	const char *space = memrchr(pattern, ' ', mark - pattern);
	const char *key = space ? space + 1 : pattern;
	struct key_history *history;

	map_get_or_add(&delta->keys, key, mark - key, &delta->arena, history);
	return history;
}

struct template *delta_add_template(struct delta *delta, const char *pattern, size_t len)
{
	struct key_history *keys[PATTERN_NUMBERS];
	unsigned int count = 0, nr_lists = 0;
	struct template *template;

	for (size_t i = 0; i < len; i++) {
		nr_lists += pattern[i] == BUCKETS_MARK;
		if (!pattern[i] || pattern[i] == '\n' || nr_lists > 1)
			return NULL;
		if (pattern[i] != NUMBER_MARK)
			continue;
		if (count == PATTERN_NUMBERS)
			return NULL;
		keys[count++] = key_before(delta, pattern, pattern + i);
	}
	template = arena_alloc(&delta->arena, sizeof(*template));
	template->pattern = arena_strndup(&delta->arena, pattern, len);
	template->index = delta->nr_templates;
	template->keys = arena_copy(&delta->arena, keys, count * sizeof(struct key_history *));
	template->figures.numbers = arena_alloc(&delta->arena, count * sizeof(u64));
	template->figures.nr_numbers = count;
	*push(delta->templates, delta->nr_templates) = template;
	delta->bytes += sizeof(*template) + len + 2 * sizeof(u64) * count;
	return template;
}

/* The sums wrap around, on both sides alike. */
u64 delta_base(const struct template *template, unsigned int nr, enum delta_base base)
{
	switch (base) {
	case BASE_OWN:
		return template->figures.numbers[nr];
	case BASE_KEY:
		return template->keys[nr]->latest;
	case BASE_DRIFT:
		return template->figures.numbers[nr] + template->keys[nr]->drift;
	default:
		return 0;
	}
}

void delta_set_number(struct template *template, unsigned int nr, u64 value)
{
	*template->keys[nr] = (struct key_history){ value, value - template->figures.numbers[nr] };
	template->figures.numbers[nr] = value;
}

void delta_set_buckets(struct delta *delta, struct template *template, const struct bucket *buckets,
		       unsigned int count)
{
	if (count > template->capacity) {
		template->capacity = count + count / 2;
		template->figures.buckets = arena_alloc(&delta->arena,
							template->capacity * sizeof(*buckets));
		delta->bytes += template->capacity * sizeof(*buckets);
	}
	if (count)
		memcpy(template->figures.buckets, buckets, count * sizeof(*buckets));
	template->figures.nr_buckets = count;
}

void delta_release(struct delta *delta)
{
	for (size_t i = 0; i < delta->nr_templates; i++)
		strbuf_release(&delta->templates[i]->line);
	free(delta->templates);
	map_release(&delta->keys);
	map_release(&delta->by_pattern);
	arena_release(&delta->arena);
	*delta = (struct delta){};
}
