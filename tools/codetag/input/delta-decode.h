/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CODETAG_DELTA_DECODE_H
#define CODETAG_DELTA_DECODE_H

#include "input/delta.h"
#include "util/varint.h"

/* Gets each line, and returns 0 or fails. */
struct line_sink {
	int (*take)(void *context, char *text, size_t len);
	void *context;
};

/* Without a @sink, only @delta moves on, which is much faster. After a failure it is spoilt. */
int delta_decode(struct delta *delta, struct cursor streams[NR_STREAMS],
		 const struct line_sink *sink);

#endif
