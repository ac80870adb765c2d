/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Version 2 of the recording format: see Documentation/recordings.rst. A chain is the version
 * line and a block for each snapshot. It needs nothing that comes before it.
 */
#ifndef CODETAG_PACK_H
#define CODETAG_PACK_H

#include "recording/delta.h"
#include "util/compress.h"

#define RECORDING_FORMAT "codetag_recording"
#define PACKED_BEFORE	RECORDING_FORMAT " - version: 2."
#define PACKED_AFTER	" zstd"
#define CHAIN_START	PACKED_BEFORE "1" PACKED_AFTER "\n"
#define BLOCK_HEADER	14

struct block {
	u64 size;		/* of what follows the header */
	u64 unix_seconds;
	u64 crc;
};

/* Whether the @len bytes of @text are the version line of a chain, of any minor version. */
static inline bool is_packed_line(const char *text, size_t len)
{
	const size_t minor = strlen(PACKED_BEFORE);

	return len + 1 == strlen(CHAIN_START) && !memcmp(text, PACKED_BEFORE, minor) &&
	       text[minor] >= '0' && text[minor] <= '9' &&
	       !memcmp(text + minor + 1, PACKED_AFTER, strlen(PACKED_AFTER));
}

/* Returns false if the header is not as it was written. */
bool block_parse(struct block *block, const char header[BLOCK_HEADER]);
u64 block_checksum(const char *data, size_t size);

/* A zeroed one begins a chain. */
struct packer {
	struct delta delta;
	struct compressor compressor;
	u64 nr_blocks, bytes, first_bytes;
};

/* Replaces @out with what is to be appended to the file. See delta_encode() for @text. */
void packer_add(struct packer *packer, const char *text, u64 unix_ns, struct strbuf *out);
/* Leaves it zeroed. */
void packer_release(struct packer *packer);

#endif
