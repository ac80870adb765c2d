/* SPDX-License-Identifier: GPL-2.0 */
/* The rows of a capture in the order, and with the sums, that the files show. */
#ifndef _LATENCY_PROC_SNAPSHOT_H
#define _LATENCY_PROC_SNAPSHOT_H

#include "capture.h"

/**
 * struct tstat_index - steps through a capture's callsites
 * @rows: all of them, sorted
 * @count: how many
 * @group: the copies of the current callsite, which are one row. The first has its id.
 * @copies: how many
 */
struct tstat_index {
	struct tstat_row_copy **rows;
	size_t count;
	struct tstat_row_copy **group;
	size_t copies;
};

int tstat_index_init(struct tstat_index *index, const struct tstat_capture *capture);
bool tstat_index_next(struct tstat_index *index);
void tstat_index_free(struct tstat_index *index);

/**
 * struct tstat_view - how a file shows the rows that have events
 * @row: appends a row's line
 * @part: if set, appends the line of a part or share of a split row, which is NULL for
 *	  "other"
 */
struct tstat_view {
	void (*row)(struct seq_buf *out, const struct tstat_capture *capture,
		    const struct tstat_row_copy *row, const struct latency_summary *summary);
	void (*part)(struct seq_buf *out, const char *type, enum tstat_by by,
		     const struct tstat_row_copy *row, const struct tstat_part_copy *part,
		     const struct latency_summary *summary);
};

int tstat_snapshot(struct seq_buf *out, const struct tstat_capture *capture,
		   const struct tstat_view *view);

#endif /* _LATENCY_PROC_SNAPSHOT_H */
