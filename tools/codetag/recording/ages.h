/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How old the files of an archive are, whatever the wall clock does. Their ages go by steady
 * time, which is Unix time less all the leaps that the archive has seen. Each snapshot has the
 * sum of those leaps, so it outlasts a restart and a reboot.
 */
#ifndef CODETAG_AGES_H
#define CODETAG_AGES_H

#include "model/snapshot.h"
#include "recording/archive.h"

/* When a snapshot was taken. */
struct stamp {
	char boot_id[40];	/* empty if the time is only that of a file's name */
	u64 now_ns, unix_ns;
	s64 leap_ns;
};

/* A zeroed one knows no file. */
struct ages {
	struct map by_path;
	struct arena arena;
	struct stamp latest;	/* that was written */
};

struct stamp stamp_of(const struct snapshot *snap);

static inline u64 stamp_steady_ns(const struct stamp *stamp)
{
	u64 leap_ns = (u64)stamp->leap_ns;

	return stamp->leap_ns > 0 ? sub_sat(stamp->unix_ns, leap_ns) : stamp->unix_ns - leap_ns;
}

/* Sets the leap of @stamp, which is to follow all that @archive has. */
void ages_follow(struct ages *ages, const struct archive *archive, struct stamp *stamp);
/* The steady time of the last snapshot in @file. */
u64 ages_end_of(struct ages *ages, const struct archive_file *file);
/* Notes that @file, with the size that it has now, ends in @stamp. */
void ages_written(struct ages *ages, const struct archive_file *file, const struct stamp *stamp);
void ages_release(struct ages *ages);

#endif
