/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The kernel's "changes" gives only the rows that have changed since its last read. This keeps
 * the others, as text and parsed, and so has all that "histograms" would give.
 */
#ifndef CODETAG_CHANGES_H
#define CODETAG_CHANGES_H

#include "proc/parse.h"
#include "util/strbuf.h"

struct kept_line {
	size_t len;
	struct parsed_line parsed;	/* LINE_OTHER until it is in the pool */
};

/* A row with its parts and shares, or the lines before the first row. */
struct kept_row {
	u64 id;
	struct strbuf text;		/* each line ends in a NUL */
	struct kept_line *lines;
	size_t nr_lines;		/* 0 once it is gone */
};

/* A zeroed one has no file. */
struct changes {
	struct lines file;
	struct kept_row head;
	struct kept_row **rows;		/* in the order in which they came */
	size_t nr_rows;
	struct map by_id;
	struct row_pool *pool;
	u64 nr_parsed;			/* lines, into the pool */
};

/* Returns false if @dir cannot give them, and leaves the failure to "histograms". */
bool changes_update(struct changes *changes, const char *dir);
/* Gives @parser and @observer, which may be NULL, the lines of "histograms". */
int changes_replay(struct changes *changes, struct parser *parser,
		   const struct line_observer *observer);
/* Leaves it zeroed. */
void changes_release(struct changes *changes);

#endif
