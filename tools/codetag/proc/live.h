/* SPDX-License-Identifier: GPL-2.0 */
/* The running kernel's /proc/latency, or a directory that stands in for it. */
#ifndef CODETAG_LIVE_H
#define CODETAG_LIVE_H

#include "proc/changes.h"

#define PROC_DIR "/proc/latency"
#define TABLE_FILES (BIT(PROC_HISTOGRAMS) | BIT(PROC_STATUS))

/* Returns a descriptor. A failure names the cause and the cure. */
int live_open(const char *dir, const char *name, int flags);
int live_open_lines(struct lines *lines, const char *dir, const char *name);
bool live_has(const char *dir, const char *name);
/* With @look, it names the one step that this machine lacks, if that can be seen. */
const char *how_to_load(bool look);

/* The bit for a file that a copy may lack, or 0 if it does. */
static inline unsigned int live_optional(const char *dir, enum proc_file file)
{
	return live_has(dir, proc_file_names[file]) ? BIT(file) : 0;
}

/* Replaces @snap with the @files, a bit for each proc_file. @observer may be NULL. */
int live_read(const char *dir, unsigned int files, struct snapshot *snap,
	      const struct line_observer *observer);
/* The same for one who reads often: with @changes, a row that stands still costs little. */
int live_read_often(struct changes *changes, const char *dir, unsigned int files,
		    struct snapshot *snap, const struct line_observer *observer);

#endif
