/* SPDX-License-Identifier: GPL-2.0 */
/* Rows in the order, and with the sums, that the files show. All under tstat_lock(). */
#ifndef _KERNEL_LATENCY_SNAPSHOT_H
#define _KERNEL_LATENCY_SNAPSHOT_H

#include "latency.h"

struct tstat_part;

/**
 * struct tstat_entry - a row and what it sorts by
 * @row: the row
 * @offset: of its callsite among the index's texts, until those stop moving
 * @callsite: the text, from then on
 * @file_len: how much of that is the file; 0 for a keyed row
 * @line: its line
 */
struct tstat_entry {
	struct code_tag_row *row;
	union {
		size_t offset;
		const char *callsite;
	};
	unsigned int file_len;
	unsigned int line;
};

struct tstat_index {
	struct tstat_text entries;
	struct tstat_text texts;
};

#define TSTAT_INDEX_INIT(flags)	{ .entries.gfp = flags, .texts.gfp = flags }

/* The copies of one callsite, which are shown as one row. The first has its id. */
struct tstat_group {
	struct tstat_entry *entries;
	size_t count;
};

void tstat_index_add(struct code_tag_row *row, void *index);
bool tstat_index_sort(struct tstat_index *index);
bool tstat_index_next(const struct tstat_index *index, struct tstat_group *group);
void tstat_index_free(struct tstat_index *index);

/**
 * struct tstat_view - how a file shows the rows that have events
 * @row: appends a row's line
 * @part: if set, appends the line of a part of a split row, which is NULL for
 *	  "other"; those lines end up after their row's
 */
struct tstat_view {
	void (*row)(struct tstat_text *out, const struct tstat_entry *entry,
		    const struct latency_summary *summary);
	void (*part)(struct tstat_text *out, const struct tstat_entry *entry,
		     const struct tstat_part *part, const struct latency_summary *summary);
};

void tstat_snapshot(struct tstat_text *out, const struct tstat_view *view);

#endif /* _KERNEL_LATENCY_SNAPSHOT_H */
