/* SPDX-License-Identifier: GPL-2.0 */
/* The debug information in one file: of a vmlinux, or of a module. And how to find it. */
#ifndef CODETAG_DEBUG_INFO_H
#define CODETAG_DEBUG_INFO_H

#include "model/snapshot.h"

#define DEBUG_FOLDER "/usr/lib/debug/"

struct debug_info;

enum fetched {
	FETCH_DEBUG_INFO,
	FETCH_PROGRAM,
};

struct place {
	const char *file;	/* relative to the source tree; NULL if not known */
	int line;
};

/* Takes over @fd, which may be compressed. Returns NULL, after fail(), if it is no ELF file. */
struct debug_info *debug_info_open(int fd, const char *name);
/* These return an fd or -1: from the servers in $DEBUGINFOD_URLS, and from a debug package. */
int debug_info_fetch(const char *build_id, enum fetched what);
int debug_info_installed(const char *build_id);
void debug_info_close(struct debug_info *info);

/* Empty if the file has none. */
const char *debug_info_build_id(const struct debug_info *info);
/* Must succeed before debug_info_locate(). */
int debug_info_load(struct debug_info *info);
/* @offset is that of a return address, or 0 for the function itself. */
struct place debug_info_locate(struct debug_info *info, const char *symbol, size_t len, u64 offset);

/* Set @folder and zero the rest. */
struct debug_search {
	const char *folder;	/* the user's, or NULL */
	bool listed;
	struct map by_name;
	struct arena arena;
};

/* Returns it loaded, or NULL. @release is the kernel's, and may be NULL. */
struct debug_info *debug_search(struct debug_search *search, const struct build *build,
				const char *release);
void debug_search_release(struct debug_search *search);

#endif
