// SPDX-License-Identifier: GPL-2.0
#include "recording/delta.h"

/* The key of a number is the text of its word before it, which may be none. */
static struct key_history *key_before(struct delta *delta, const char *pattern, const char *mark)
{
	const char *space = memrchr(pattern, ' ', mark - pattern);
	const char *key = space ? space + 1 : pattern;
	void **slot = map_slot(&delta->keys, key, mark - key);

	if (!*slot)
		*slot = arena_alloc(&delta->arena, sizeof(struct key_history));
	return *slot;
}

struct shape *delta_add_shape(struct delta *delta, const char *pattern, size_t len)
{
	struct key_history *keys[SHAPE_NUMBERS];
	unsigned int count = 0, nr_lists = 0;
	struct shape *shape;

	for (size_t i = 0; i < len; i++) {
		nr_lists += pattern[i] == BUCKETS_MARK;
		if (!pattern[i] || pattern[i] == '\n' || nr_lists > 1)
			return NULL;
		if (pattern[i] != NUMBER_MARK)
			continue;
		if (count == SHAPE_NUMBERS)
			return NULL;
		keys[count++] = key_before(delta, pattern, pattern + i);
	}
	shape = arena_alloc(&delta->arena, sizeof(*shape));
	shape->pattern = arena_strndup(&delta->arena, pattern, len);
	shape->index = delta->nr_shapes;
	shape->keys = arena_copy(&delta->arena, keys, count * sizeof(struct key_history *));
	shape->figures.numbers = arena_alloc(&delta->arena, count * sizeof(u64));
	shape->figures.nr_numbers = count;
	delta->shapes = grow(delta->shapes, delta->nr_shapes, sizeof(struct shape *));
	delta->shapes[delta->nr_shapes++] = shape;
	delta->bytes += sizeof(*shape) + len + 2 * sizeof(u64) * count;
	return shape;
}

/* The sums wrap around, on both sides alike. */
u64 delta_base(const struct shape *shape, unsigned int nr, enum delta_base base)
{
	switch (base) {
	case BASE_OWN:
		return shape->figures.numbers[nr];
	case BASE_KEY:
		return shape->keys[nr]->latest;
	case BASE_DRIFT:
		return shape->figures.numbers[nr] + shape->keys[nr]->drift;
	default:
		return 0;
	}
}

void delta_set_number(struct shape *shape, unsigned int nr, u64 value)
{
	*shape->keys[nr] = (struct key_history){ value, value - shape->figures.numbers[nr] };
	shape->figures.numbers[nr] = value;
}

void delta_set_buckets(struct delta *delta, struct shape *shape, const struct bucket *buckets,
		       unsigned int count)
{
	if (count > shape->capacity) {
		shape->capacity = count + count / 2;
		shape->figures.buckets = arena_alloc(&delta->arena,
						     shape->capacity * sizeof(*buckets));
		delta->bytes += shape->capacity * sizeof(*buckets);
	}
	if (count)
		memcpy(shape->figures.buckets, buckets, count * sizeof(*buckets));
	shape->figures.nr_buckets = count;
}

void delta_release(struct delta *delta)
{
	free(delta->shapes);
	map_release(&delta->keys);
	map_release(&delta->by_pattern);
	arena_release(&delta->arena);
	*delta = (struct delta){};
}
