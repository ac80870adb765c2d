/* SPDX-License-Identifier: GPL-2.0 */
/* Every input is read through here, so all of them take CRLF, a BOM and blank lines. */
#ifndef CODETAG_LINES_H
#define CODETAG_LINES_H

#include <limits.h>
#include <sys/types.h>

#include "util/util.h"

#define LINE_LIMIT (1024 * 1024UL)

struct lines {
	int fd;
	char *name;		/* for messages */
	u64 number;		/* of the current line */
	char *text;		/* the current line, without white space around it */
	size_t len;
	char *buffer;
	size_t start, end, capacity;
	bool at_end;
};

/* Returned by value, so that it can be made where it is an argument. */
struct filename {
	char text[PATH_MAX];
};

__printf(1, 2) struct filename filename_of(const char *format, ...);
/* Reads the start of a file as a string, and returns its length: 0 if it cannot be read. */
size_t read_start(const char *path, char *text, size_t size);

/* Takes over @fd. */
void lines_init(struct lines *lines, int fd, const char *name);
/* "-" is standard input. */
int lines_open(struct lines *lines, const char *path);
int lines_open_in(struct lines *lines, const char *folder, const char *name);
/* Returns 1 with the next line that is not blank, 0 at the end, or -1. */
int lines_next(struct lines *lines);
/* For what is no text: holds @count bytes from the current place, or all that is left. */
int lines_hold(struct lines *lines, size_t count);
/* Where in the file the current place is, or -1 in a pipe. */
off_t lines_tell(const struct lines *lines);
void lines_seek(struct lines *lines, off_t offset);
void lines_close(struct lines *lines);

static inline bool is_blank(char c)
{
	return c == ' ' || c == '\t' || c == '\r';
}

static inline const char *skip_blanks(const char *text)
{
	while (is_blank(*text))
		text++;
	return text;
}

static inline const char *skip_word(const char *text)
{
	while (*text && !is_blank(*text))
		text++;
	return text;
}

#endif
