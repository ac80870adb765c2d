/* SPDX-License-Identifier: GPL-2.0 */
/* The lines and the inlined functions that a program's DWARF has for an address. */
#ifndef CODETAG_SOURCE_LINES_H
#define CODETAG_SOURCE_LINES_H

#include "util/util.h"

#define MAX_INLINED 32

struct source_lines;

/* Each is NULL if it is not known. */
struct source_line {
	const char *mangled, *name, *file;
	int line;
};

/* Returns NULL if the file has no DWARF of at most @max_bytes. */
struct source_lines *source_lines_open(int fd, u64 max_bytes);
void source_lines_close(struct source_lines *lines);

/* dwz moves what a package's programs share to one file. Returns the length of its build id. */
size_t source_lines_shared(struct source_lines *lines, const char **path, const void **build_id);
void source_lines_share(struct source_lines *lines, int fd, u64 max_bytes);

/* Returns how many it has @found, innermost first. @lines may be NULL. */
size_t source_lines_find(struct source_lines *lines, u64 address,
			 struct source_line found[MAX_INLINED]);

#endif
