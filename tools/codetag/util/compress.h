/* SPDX-License-Identifier: GPL-2.0 */
/* One zstd frame that is written, and read, a piece at a time. Zeroed, these are at its start. */
#ifndef CODETAG_COMPRESS_H
#define CODETAG_COMPRESS_H

#include "util/strbuf.h"

struct compressor {
	void *zstd;
};

struct expander {
	void *zstd;
};

/* These append to @out. After a @flush, all that went in can be had from all that came out. */
void compressor_add(struct compressor *compressor, const struct strbuf *data, bool flush,
		    struct strbuf *out);
int expander_add(struct expander *expander, const char *data, size_t size, size_t limit,
		 struct strbuf *out);

void compressor_release(struct compressor *compressor);
void expander_release(struct expander *expander);

#endif
