// SPDX-License-Identifier: GPL-2.0
#include "util/hash.h"
#include "util/map.h"

struct map_entry {
	const void *key;
	size_t len;
	unsigned long hash;
	void *value;
};

static struct map_entry *probe(const struct map *map, const void *key, size_t len,
			       unsigned long hash)
{
	for (size_t i = hash;; i++) {
		struct map_entry *entry = &map->entries[i & (map->capacity - 1)];

		if (!entry->key)
			return entry;
		if (entry->hash == hash && entry->len == len && memcmp(entry->key, key, len) == 0)
			return entry;
	}
}

static void expand(struct map *map)
{
	struct map_entry *old = map->entries;
	size_t old_capacity = map->capacity;

	map->capacity = old_capacity ? 2 * old_capacity : 16;
	map->entries = zalloc(map->capacity * sizeof(*old));
	for (size_t i = 0; i < old_capacity; i++)
		if (old[i].key)
			*probe(map, old[i].key, old[i].len, old[i].hash) = old[i];
	free(old);
}

void *map_get(const struct map *map, const void *key, size_t len)
{
	return map->count ? probe(map, key, len, hash_bytes(key, len))->value : NULL;
}

void **map_slot(struct map *map, const void *key, size_t len)
{
	unsigned long hash = hash_bytes(key, len);
	struct map_entry *entry;

	if (2 * map->count >= map->capacity)
		expand(map);
	entry = probe(map, key, len, hash);
	if (!entry->key) {
		entry->key = arena_copy(&map->keys, key, len);
		entry->len = len;
		entry->hash = hash;
		map->count++;
	}
	return &entry->value;
}

void map_release(struct map *map)
{
	free(map->entries);
	arena_release(&map->keys);
	*map = (struct map){};
}
