/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Outside text (task names, site names, paths) is held as the kernel prints it,
 * with \ooo for all but visible ASCII. The parser refuses anything else, so a
 * held string is always safe on a terminal. Other outputs decode it here.
 */
#ifndef CODETAG_TEXT_H
#define CODETAG_TEXT_H

#include "util/strbuf.h"

enum decoding {
	DECODE_PRINTABLE,	/* valid UTF-8; controls and stray bytes stay \ooo */
	DECODE_JSON,		/* also the controls that JSON will escape */
	DECODE_BYTES,		/* the original bytes, for matching */
};

/* These append to @out. */
void text_decode(struct strbuf *out, const char *text, enum decoding how);
void text_escape(struct strbuf *out, const char *raw, size_t len, const char *also);

#endif
