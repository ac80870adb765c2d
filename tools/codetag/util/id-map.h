/* SPDX-License-Identifier: GPL-2.0 */
/* A hash table from numbers to pointers other than NULL. A zeroed one is empty. */
#ifndef CODETAG_ID_MAP_H
#define CODETAG_ID_MAP_H

#include "util/hash.h"

struct id_map {
	struct id_entry {
		u64 id;
		const void *value;
	} *entries;
	size_t count, mask;
};

void id_map_set(struct id_map *map, u64 id, const void *value);
void id_map_release(struct id_map *map);

static inline struct id_entry *id_map_probe(const struct id_map *map, u64 id)
{
	size_t i = hash_add(0, id) & map->mask;

	while (map->entries[i].id != id && map->entries[i].value)
		i = (i + 1) & map->mask;
	return &map->entries[i];
}

static inline void *id_map_get(const struct id_map *map, u64 id)
{
	return map->count ? (void *)id_map_probe(map, id)->value : NULL;
}

#endif
