/* SPDX-License-Identifier: GPL-2.0 */
/* Many small allocations that are freed together. A zeroed arena is empty. */
#ifndef CODETAG_ARENA_H
#define CODETAG_ARENA_H

#include "util/util.h"

struct arena {
	struct arena_chunk *chunks;
	char *next;
	size_t left;
};

void *arena_alloc(struct arena *arena, size_t size);
void *arena_copy(struct arena *arena, const void *data, size_t size);
char *arena_strndup(struct arena *arena, const char *text, size_t len);
char *arena_strdup(struct arena *arena, const char *text);
void *arena_grow(struct arena *arena, void *array, size_t count, size_t size);
void arena_release(struct arena *arena);

/* As push(). */
#define arena_push(arena, array, count) ({ \
	(array) = arena_grow(arena, array, count, sizeof(typeof(*(array)))); \
	&(array)[(count)++]; })

#endif
