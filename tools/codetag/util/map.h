/* SPDX-License-Identifier: GPL-2.0 */
/* A hash table from byte strings to pointers. A zeroed map is empty. */
#ifndef CODETAG_MAP_H
#define CODETAG_MAP_H

#include "util/arena.h"

struct map {
	struct map_entry *entries;
	size_t count, capacity;
	struct arena keys;
};

void *map_get(const struct map *map, const void *key, size_t len);
/* Where the key's value is kept, NULL at first. Valid until the next call. */
void **map_slot(struct map *map, const void *key, size_t len);
void map_release(struct map *map);

/* Points @value at the key's. If there was none, it is new and zeroed, and the result is true. */
#define map_get_or_add(map, key, len, arena, value) ({		\
	void **slot_ = map_slot(map, key, len);			\
	bool is_new_ = !*slot_;					\
								\
	if (is_new_)						\
		*slot_ = arena_alloc(arena, sizeof(*(value)));	\
	(value) = *slot_;					\
	is_new_; })

#endif
