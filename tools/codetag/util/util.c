// SPDX-License-Identifier: GPL-2.0
#include <stdarg.h>
#include <time.h>
#include <unistd.h>

#include "util/util.h"

#define MESSAGE_MAX 1024

static __thread char last_failure[MESSAGE_MAX];

/* Messages quote file names and arguments, which may hold terminal escapes. */
static __printf(2, 0) void format_message(char *message, const char *format, va_list args)
{
	char raw[MESSAGE_MAX];

	vsnprintf(raw, sizeof(raw), format, args);
	for (unsigned char *c = (unsigned char *)raw; *c; c++) {
		if (c[0] == 0xc2 && c[1] >= 0x80 && c[1] < 0xa0)
			memset(c, '?', 2);
		else if (*c < ' ' || *c == 0x7f)
			*c = '?';
	}
	memcpy(message, raw, strlen(raw) + 1);
}

void set_failure(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	format_message(last_failure, format, args);
	va_end(args);
}

const char *failure(void)
{
	return last_failure;
}

void warn(const char *format, ...)
{
	char message[MESSAGE_MAX];
	va_list args;

	va_start(args, format);
	format_message(message, format, args);
	va_end(args);
	fprintf(stderr, "codetag: %s\n", message);
}

void *must(void *allocated)
{
	if (!allocated) {
		warn("out of memory; free some, or record fewer rows by giving selectors");
		exit(EXIT_ERROR);
	}
	return allocated;
}

void *zalloc(size_t size)
{
	return must(calloc(1, size ? size : 1));
}

/* Makes room for one more element. The capacity is the next power of two. */
void *grow(void *array, size_t count, size_t size)
{
	if (count & (count - 1))
		return array;
	return must(reallocarray(array, count ? 2 * count : 1, size));
}

/* qsort() may not be given the NULL of an empty array. */
void sort(void *array, size_t count, size_t size, int (*compare)(const void *, const void *))
{
	if (count > 1)
		qsort(array, count, size, compare);
}

u64 monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

int write_fully(int fd, const char *data, size_t len)
{
	while (len) {
		ssize_t written = write(fd, data, len);

		if (written < 0)
			return -1;
		data += written;
		len -= written;
	}
	return 0;
}
