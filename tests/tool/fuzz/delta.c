// SPDX-License-Identifier: GPL-2.0
/* What the checksums of a packed recording keep mutations from: any streams, and any text. */
#include "fuzz.h"
#include "proc/parse.h"
#include "recording/delta-decode.h"
#include "recording/delta-encode.h"

static int collect(void *context, size_t nr, char *text, size_t len)
{
	struct strbuf *all = context;

	strbuf_add(all, text, len);
	strbuf_putc(all, '\n');
	return all->len > LINE_LIMIT ? -1 : 0;
}

/* Each stream has a byte for its size. */
static void decode_anything(const char *data, size_t size)
{
	struct cursor all = { data, size }, streams[NR_STREAMS] = {};
	struct strbuf text = {};
	const struct line_sink sink = { collect, &text };
	struct delta delta = {};

	do {
		for (int i = 0; i < NR_STREAMS; i++) {
			streams[i].left = take_fixed(&all, 1);
			streams[i].next = take_bytes(&all, streams[i].left);
		}
	} while (!all.overrun && !delta_decode(&delta, streams, &sink));
	delta_release(&delta);
	strbuf_release(&text);
}

static void round_trip(struct delta *writer, struct delta *reader, const char *text)
{
	struct strbuf streams[NR_STREAMS] = {}, back = {};
	struct cursor cursors[NR_STREAMS];

	delta_encode(writer, text, streams);
	for (int i = 0; i < NR_STREAMS; i++)
		cursors[i] = (struct cursor){ streams[i].data, streams[i].len };
	if (delta_decode(reader, cursors, &(struct line_sink){ collect, &back }) ||
	    !streq(strbuf_text(&back), text))
		abort();
	for (int i = 0; i < NR_STREAMS; i++)
		strbuf_release(&streams[i]);
	strbuf_release(&back);
}

/* A line that no snapshot can have ends one. */
int fuzz_one(const char *data, size_t size)
{
	struct delta writer = {}, reader = {};
	struct strbuf text = {};

	decode_anything(data, size);
	for (const char *end; (end = memchr(data, '\n', size)); data = end + 1) {
		size -= end + 1 - data;
		if (end > data && is_plain_text(data, end - data)) {
			strbuf_add(&text, data, end + 1 - data);
			continue;
		}
		round_trip(&writer, &reader, strbuf_text(&text));
		strbuf_reset(&text);
	}
	delta_release(&writer);
	delta_release(&reader);
	strbuf_release(&text);
	return 0;
}
