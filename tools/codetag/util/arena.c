// SPDX-License-Identifier: GPL-2.0
#include "util/arena.h"

/* So that ASan sees an overrun from one allocation into the next. */
#if __has_include("sanitizer/asan_interface.h")
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(...)
#define ASAN_UNPOISON_MEMORY_REGION(...)
#endif

#define CHUNK_SIZE (64 * 1024UL)

struct arena_chunk {
	struct arena_chunk *next;
	u64 data[];
};

/* The memory is zeroed. */
void *arena_alloc(struct arena *arena, size_t size)
{
	size_t padded = (size + sizeof(u64)) & ~(sizeof(u64) - 1);
	void *memory;

	if (padded > arena->left) {
		size_t room = max_u64(padded, CHUNK_SIZE);
		struct arena_chunk *chunk = zalloc(sizeof(*chunk) + room);

		chunk->next = arena->chunks;
		arena->chunks = chunk;
		arena->next = (char *)chunk->data;
		arena->left = room;
		ASAN_POISON_MEMORY_REGION(arena->next, room);
	}
	memory = arena->next;
	arena->next += padded;
	arena->left -= padded;
	ASAN_UNPOISON_MEMORY_REGION(memory, size);
	return memory;
}

void *arena_copy(struct arena *arena, const void *data, size_t size)
{
	return memcpy(arena_alloc(arena, size), data, size);
}

char *arena_strndup(struct arena *arena, const char *text, size_t len)
{
	return memcpy(arena_alloc(arena, len + 1), text, len);
}

char *arena_strdup(struct arena *arena, const char *text)
{
	return text ? arena_strndup(arena, text, strlen(text)) : NULL;
}

/* Like grow(). The copies left behind add up to less than the array. */
void *arena_grow(struct arena *arena, void *array, size_t count, size_t size)
{
	if (!count)
		return arena_alloc(arena, size);
	if (count & (count - 1))
		return array;
	return memcpy(arena_alloc(arena, 2 * count * size), array, count * size);
}

void arena_release(struct arena *arena)
{
	while (arena->chunks) {
		struct arena_chunk *chunk = arena->chunks;

		arena->chunks = chunk->next;
		free(chunk);
	}
	*arena = (struct arena){};
}
