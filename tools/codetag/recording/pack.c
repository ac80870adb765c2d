// SPDX-License-Identifier: GPL-2.0
#include <zlib.h>

#include "recording/delta-encode.h"
#include "recording/pack.h"
#include "util/varint.h"

/* What a reader may have to go through before its window, and what damage can cost. */
#define CHAIN_BLOCKS	360
#define CHAIN_BYTES	(4 << 20)
/* Tasks come and go, and the templates of their lines stay to the end of the chain. */
#define STALE_BYTES	(8 << 20)

/* From this size on, a stream pays for a zstd block and a code table of its own. */
#define OWN_TABLE_BYTES	400

#define CHECK_BYTES	2
#define FIELD_BYTES	4

u64 block_checksum(const char *data, size_t size)
{
	return crc32_z(0, (const unsigned char *)data, size);
}

bool block_parse(struct block *block, const char header[BLOCK_HEADER])
{
	struct cursor cursor = { header, BLOCK_HEADER };
	u64 check = block_checksum(header, BLOCK_HEADER - CHECK_BYTES) % BIT(8 * CHECK_BYTES);

	block->size = take_fixed(&cursor, FIELD_BYTES);
	block->unix_seconds = take_fixed(&cursor, FIELD_BYTES);
	block->crc = take_fixed(&cursor, FIELD_BYTES);
	return take_fixed(&cursor, CHECK_BYTES) == check;
}

static void put_block(struct strbuf *out, const struct strbuf *body, u64 unix_ns)
{
	size_t start = out->len;

	put_fixed(out, body->len, FIELD_BYTES);
	put_fixed(out, unix_ns / NSEC_PER_SEC, FIELD_BYTES);
	put_fixed(out, block_checksum(body->data, body->len), FIELD_BYTES);
	put_fixed(out, block_checksum(out->data + start, out->len - start), CHECK_BYTES);
	strbuf_add(out, body->data, body->len);
}

static void compress_streams(struct packer *packer, const struct strbuf *streams,
			     struct strbuf *out)
{
	struct strbuf sizes = {};

	for (int i = 0; i < NR_STREAMS; i++)
		put_varint(&sizes, streams[i].len);
	compressor_add(&packer->compressor, &sizes, false, out);
	for (int i = 0; i < NR_STREAMS; i++)
		compressor_add(&packer->compressor, &streams[i], i + 1 == NR_STREAMS ||
			       streams[i].len >= OWN_TABLE_BYTES ||
			       streams[i + 1].len >= OWN_TABLE_BYTES, out);
	strbuf_release(&sizes);
}

void packer_add(struct packer *packer, const char *text, u64 unix_ns, struct strbuf *out)
{
	struct strbuf streams[NR_STREAMS] = {}, body = {};

	strbuf_reset(out);
	if (packer->nr_blocks % CHAIN_BLOCKS == 0 || packer->bytes > CHAIN_BYTES ||
	    packer->delta.bytes > 2 * packer->first_bytes + STALE_BYTES) {
		packer_release(packer);
		strbuf_puts(out, CHAIN_START);
	}
	delta_encode(&packer->delta, text, streams);
	compress_streams(packer, streams, &body);
	put_block(out, &body, unix_ns);
	if (packer->nr_blocks++)
		packer->bytes += out->len;
	else
		packer->first_bytes = packer->delta.bytes;
	for (int i = 0; i < NR_STREAMS; i++)
		strbuf_release(&streams[i]);
	strbuf_release(&body);
}

void packer_release(struct packer *packer)
{
	delta_release(&packer->delta);
	compressor_release(&packer->compressor);
	*packer = (struct packer){};
}
