/* SPDX-License-Identifier: GPL-2.0 */
/* The directory that "codetag record --dir" keeps, with a recording for each day in UTC. */
#ifndef CODETAG_ARCHIVE_H
#define CODETAG_ARCHIVE_H

#include "util/arena.h"
#include "util/times.h"

#define ARCHIVE_DIR "/var/log/codetag"

struct archive_file {
	const char *path;
	u64 day;		/* since 1970 */
	u64 part;		/* from 1; a day has more only if it is large for --max-size */
	u64 size;
};

struct archive {
	struct archive_file *files;	/* oldest first */
	size_t count;
	struct arena arena;
};

/* @archive starts zeroed. Files of other names are none of its business. */
int archive_list(struct archive *archive, const char *dir);
const char *archive_path(struct archive *archive, const char *dir, u64 day, u64 part);
void archive_release(struct archive *archive);

#endif
