/* SPDX-License-Identifier: GPL-2.0 */
/* Errors, memory and arithmetic that every file uses. */
#ifndef CODETAG_UTIL_H
#define CODETAG_UTIL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef unsigned long long u64;
typedef long long s64;

#define U64_MAX		(~0ULL)
#define NSEC_PER_USEC	1000ULL
#define NSEC_PER_MSEC	1000000ULL
#define NSEC_PER_SEC	1000000000ULL

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof((array)[0]))
#define BIT(nr)			(1U << (nr))
#define __printf(fmt, args)	__attribute((format(printf, fmt, args)))

enum exit_status {
	EXIT_REGRESSION = 1,
	EXIT_ERROR = 2,
	EXIT_DAMAGED = 3,
	EXIT_CANNOT_RUN = 127,
};

/*
 * A function that fails calls fail() and returns -1. The message is held until
 * main() prints it, so a failure is one line, and comes after curses has ended.
 */
__printf(1, 2) void set_failure(const char *format, ...);
#define fail(...) (set_failure(__VA_ARGS__), -1)
const char *failure(void);

/* A message names the cause, and then the cure. */
#define CURE(text) "; " text

__printf(1, 2) void warn(const char *format, ...);

/* These exit when memory runs out. */
void *must(void *allocated);
void *zalloc(size_t size);
void *grow(void *array, size_t count, size_t size);
/* Counts one more element, and returns its address. */
#define push(array, count) \
	({ (array) = grow(array, count, sizeof(typeof(*(array)))); &(array)[(count)++]; })

void sort(void *array, size_t count, size_t size, int (*compare)(const void *, const void *));
u64 monotonic_ns(void);
/* Returns 0, or -1 with errno. */
int write_fully(int fd, const char *data, size_t len);

static inline u64 min_u64(u64 a, u64 b)
{
	return a < b ? a : b;
}

static inline u64 max_u64(u64 a, u64 b)
{
	return a > b ? a : b;
}

static inline u64 clamp_u64(u64 value, u64 low, u64 high)
{
	return min_u64(max_u64(value, low), high);
}

static inline int compare_u64(u64 a, u64 b)
{
	return (a > b) - (a < b);
}

static inline u64 add_sat(u64 a, u64 b)
{
	return a + b < a ? U64_MAX : a + b;
}

static inline u64 sub_sat(u64 a, u64 b)
{
	return a > b ? a - b : 0;
}

static inline u64 round_sat(double value)
{
	return value < 0x1p64 ? (u64)(value + 0.5) : U64_MAX;
}

/* How many of the sorted elements, which each begin with a u64, have that below @limit. */
static inline size_t count_below(const void *array, size_t count, size_t size, u64 limit)
{
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (*(const u64 *)((const char *)array + middle * size) < limit)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static inline bool streq(const char *a, const char *b)
{
	return strcmp(a, b) == 0;
}

/* The rest of @text if it starts with @prefix, else NULL. */
static inline const char *after_prefix(const char *text, const char *prefix)
{
	size_t len = strlen(prefix);

	return strncmp(text, prefix, len) == 0 ? text + len : NULL;
}

static inline const char *or_empty(const char *text)
{
	return text ? text : "";
}

static inline const char *plural(u64 count)
{
	return count == 1 ? "" : "s";
}

#endif
