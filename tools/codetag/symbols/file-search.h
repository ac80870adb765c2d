/* SPDX-License-Identifier: GPL-2.0 */
/* Opens the files that may be what a process has mapped. It reads none of them. */
#ifndef CODETAG_FILE_SEARCH_H
#define CODETAG_FILE_SEARCH_H

#include <sys/stat.h>

#include "symbols/builds.h"
#include "symbols/raw-stack.h"
#include "symbols/sandbox.h"
#include "util/lines.h"

/* The build id decides, unless it is empty. */
struct file_identity {
	u64 ino, size, mtime_ns;
	char build_id[BUILD_ID_TEXT];
};

struct file_search {
	const struct file_identity *identity;
	struct filename paths[SANDBOX_MAX_FDS];
	size_t nr_paths;
};

void identity_set_inode(struct file_identity *identity, const struct stat *status);
bool identity_has_inode(const struct file_identity *identity, const struct stat *status);

/* @stack is NULL if only the path in @map is known. */
void file_search_init(struct file_search *search, const struct file_identity *identity,
		      const struct raw_stack *stack, const struct raw_map *map);
/* The open_files() of a request whose context is a struct file_search. */
void file_search_open(struct sandbox_request *request);
/* Returns a copy of our own vDSO, or -1. */
int vdso_open(void);

#endif
