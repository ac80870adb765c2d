/* SPDX-License-Identifier: GPL-2.0 */
/* Numbers in binary: LEB128, and little-endian of a given width. */
#ifndef CODETAG_VARINT_H
#define CODETAG_VARINT_H

#include "util/strbuf.h"

/* A read past the end gives 0 and sets @overrun, so a caller checks once. */
struct cursor {
	const char *next;
	size_t left;
	bool overrun;
};

void put_varint(struct strbuf *out, u64 value);
void put_fixed(struct strbuf *out, u64 value, unsigned int bytes);
u64 take_varint(struct cursor *cursor);
u64 take_fixed(struct cursor *cursor, unsigned int bytes);
/* Returns NULL if there are fewer. */
const char *take_bytes(struct cursor *cursor, u64 count);

#endif
