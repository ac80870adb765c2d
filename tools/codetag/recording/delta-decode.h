/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CODETAG_DELTA_DECODE_H
#define CODETAG_DELTA_DECODE_H

#include "recording/delta.h"
#include "util/varint.h"

/* Gets each line, and returns 0 or fails. @nr is the number of the line's template. */
struct line_sink {
	int (*take)(void *context, size_t nr, char *text, size_t len);
	void *context;
	/* Optional, for a line that is as it last was taken. Returns 1 if it needs the text. */
	int (*take_again)(void *context, size_t nr);
};

/* Without a @sink, only @delta moves on, which is much faster. After a failure it is spoilt. */
int delta_decode(struct delta *delta, struct cursor streams[NR_STREAMS],
		 const struct line_sink *sink);

#endif
