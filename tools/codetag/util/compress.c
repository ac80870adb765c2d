// SPDX-License-Identifier: GPL-2.0
#include <zstd.h>

#include "util/compress.h"

/* A snapshot's changes are small, so a high level costs little. Its usual tables are huge. */
#define LEVEL		18
#define TABLE_LOG	17
#define WINDOW_LOG	20
#define ROOM		16384

void compressor_add(struct compressor *compressor, const struct strbuf *data, bool flush,
		    struct strbuf *out)
{
	ZSTD_inBuffer input = { data->data, data->len };
	size_t left;

	if (!compressor->zstd) {
		compressor->zstd = must(ZSTD_createCCtx());
		ZSTD_CCtx_setParameter(compressor->zstd, ZSTD_c_compressionLevel, LEVEL);
		ZSTD_CCtx_setParameter(compressor->zstd, ZSTD_c_windowLog, WINDOW_LOG);
		ZSTD_CCtx_setParameter(compressor->zstd, ZSTD_c_hashLog, TABLE_LOG);
		ZSTD_CCtx_setParameter(compressor->zstd, ZSTD_c_chainLog, TABLE_LOG);
	}
	do {
		char room[ROOM];
		ZSTD_outBuffer output = { room, sizeof(room) };

		left = ZSTD_compressStream2(compressor->zstd, &output, &input,
					    flush ? ZSTD_e_flush : ZSTD_e_continue);
		/* Only memory can fail it. */
		if (ZSTD_isError(left))
			must(NULL);
		strbuf_add(out, room, output.pos);
	} while (input.pos < input.size || (flush && left));
}

int expander_add(struct expander *expander, const char *data, size_t size, size_t limit,
		 struct strbuf *out)
{
	ZSTD_inBuffer input = { data, size };
	ZSTD_outBuffer output;
	char room[ROOM];

	expander->zstd = expander->zstd ?: must(ZSTD_createDCtx());
	do {
		size_t result;

		output = (ZSTD_outBuffer){ room, sizeof(room) };
		result = ZSTD_decompressStream(expander->zstd, &output, &input);
		if (ZSTD_isError(result))
			return fail("zstd says: %s", ZSTD_getErrorName(result));
		if (out->len > limit)
			return fail("it expands to over %zu bytes", limit);
		strbuf_add(out, room, output.pos);
	} while (input.pos < input.size || output.pos == output.size);
	return 0;
}

void compressor_release(struct compressor *compressor)
{
	ZSTD_freeCCtx(compressor->zstd);
}

void expander_release(struct expander *expander)
{
	ZSTD_freeDCtx(expander->zstd);
}
