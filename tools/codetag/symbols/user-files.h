/* SPDX-License-Identifier: GPL-2.0 */
/* What is known about the files of programs, and which of them the sandbox holds. */
#ifndef CODETAG_USER_FILES_H
#define CODETAG_USER_FILES_H

#include "symbols/file-reader.h"
#include "symbols/user-source.h"

struct user_files;
struct user_file;

enum user_files_use {
	FILES_LIVE,		/* quick and small, and without the network */
	FILES_RECORDED,		/* somebody waits for the lines */
};

/* A mapping and its file. @stack is NULL for a frame of a recording. */
struct mapped_file {
	const struct raw_stack *stack;
	const struct raw_map *map;
	struct user_file *file;
};

struct user_files *user_files_open(enum user_files_use use);
void user_files_close(struct user_files *files);
/* Comes before each piece of work, and ends the life of all that the others have returned. */
void user_files_begin(struct user_files *files, u64 deadline_ns);

struct mapped_file user_files_get(struct user_files *files, const struct raw_stack *stack,
				  struct raw_map *map);
/* The kernel's, or else the file's own, or NULL. */
const char *user_file_build_id(const struct user_file *file);

/* These return NULL, or one of the words for cut=. */
const char *user_files_address(struct user_files *files, const struct mapped_file *at, u64 offset,
			       u64 *address);
const char *user_files_walk(struct user_files *files, const struct mapped_file *at,
			    const struct walk *walk, struct walked *walked);

size_t user_files_sources(struct user_files *files, const struct mapped_file *at, u64 address,
			  const struct user_source **sources);

#endif
