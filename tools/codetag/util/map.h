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

#endif
