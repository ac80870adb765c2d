/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Rows, parts and entries that stand still take no room in a packed recording, and should take no
 * time either. So each is parsed once, and the snapshots of a chain share it until it changes.
 */
#ifndef CODETAG_MEMOS_H
#define CODETAG_MEMOS_H

#include "proc/parse.h"
#include "recording/delta-decode.h"

/* A zeroed one has none. */
struct memos {
	struct parser *parser;
	struct row_pool *pool;
	struct parsed_line *by_template;
	size_t count;
	u64 nr_parsed;		/* into the pool */
	u64 nr_used;		/* by the latest snapshot */
};

/* Returns the way to @parser for the lines of one snapshot. */
struct line_sink memos_begin(struct memos *memos, struct parser *parser);
/* At the end of a chain. Leaves it zeroed. */
void memos_release(struct memos *memos);

#endif
