// SPDX-License-Identifier: GPL-2.0
#include "util/id-map.h"

static void expand(struct id_map *map)
{
	struct id_map old = *map;

	map->mask = old.mask ? 2 * old.mask + 1 : 15;
	map->entries = zalloc((map->mask + 1) * sizeof(*map->entries));
	for (size_t i = 0; old.entries && i <= old.mask; i++)
		if (old.entries[i].value)
			*id_map_probe(map, old.entries[i].id) = old.entries[i];
	free(old.entries);
}

void id_map_set(struct id_map *map, u64 id, const void *value)
{
	struct id_entry *entry;

	if (2 * map->count >= map->mask)
		expand(map);
	entry = id_map_probe(map, id);
	map->count += !entry->value;
	*entry = (struct id_entry){ id, value };
}

void id_map_release(struct id_map *map)
{
	free(map->entries);
	*map = (struct id_map){};
}
