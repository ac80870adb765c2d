// SPDX-License-Identifier: GPL-2.0
#include <sys/stat.h>
#include <unistd.h>

#include "proc/parse.h"
#include "recording/pack.h"
#include "recording/unpack.h"

#define START_LEN (sizeof(CHAIN_START) - 1)

enum sight { SAW_BLOCK, SAW_NEXT_CHAIN, SAW_ELSE };

static bool starts_chain(const char data[START_LEN])
{
	return data[START_LEN - 1] == '\n' && is_packed_line(data, START_LEN - 1);
}

/* Looks at a header without reading what it heads. */
static enum sight look_at(int fd, off_t offset, off_t size, struct block *block)
{
	char data[START_LEN + BLOCK_HEADER];
	ssize_t got = pread(fd, data, sizeof(data), offset);

	if (got == sizeof(data) && starts_chain(data))
		return block_parse(block, data + START_LEN) ? SAW_NEXT_CHAIN : SAW_ELSE;
	if (got >= BLOCK_HEADER && block_parse(block, data) &&
	    offset + BLOCK_HEADER + (off_t)block->size <= size)
		return SAW_BLOCK;
	return SAW_ELSE;
}

static void want(struct unpacker *unpacker, u64 first, u64 end)
{
	unpacker->first_wanted = min_u64(unpacker->first_wanted, first);
	unpacker->end_wanted = end;
}

static bool touches(struct window window, u64 one_seconds, u64 other_seconds)
{
	return min_u64(one_seconds, other_seconds) <= window.until_ns / NSEC_PER_SEC &&
	       max_u64(one_seconds, other_seconds) >= window.since_ns / NSEC_PER_SEC;
}

/* The clock may have been set back, so all headers are looked at. */
static void choose_blocks(struct unpacker *unpacker, int fd, off_t offset, struct window window)
{
	enum sight sight = SAW_BLOCK;
	u64 before_seconds = 0;
	struct block block;
	struct stat st = {};

	fstat(fd, &st);
	for (u64 nr = 0; sight == SAW_BLOCK; nr++) {
		unpacker->end = offset;
		sight = look_at(fd, offset, st.st_size, &block);
		if (sight == SAW_ELSE) {
			want(unpacker, sub_sat(nr, 1), U64_MAX);
			return;
		}
		if (nr && touches(window, before_seconds, block.unix_seconds))
			want(unpacker, nr - 1, nr + 1);
		before_seconds = block.unix_seconds;
		offset += BLOCK_HEADER + (off_t)block.size;
	}
}

void unpack_begin(struct unpacker *unpacker, struct lines *lines, struct window window,
		  bool wants_first)
{
	off_t offset = lines_tell(lines);

	unpacker->begun = true;
	unpacker->wants_first = wants_first;
	if (offset < 0 || window_is_all(window)) {
		unpacker->end_wanted = U64_MAX;
		return;
	}
	unpacker->first_wanted = U64_MAX;
	unpacker->end_wanted = wants_first;
	choose_blocks(unpacker, lines->fd, offset, window);
}

static size_t held(const struct lines *lines)
{
	return lines->end - lines->start;
}

static const char *place(const struct lines *lines)
{
	return lines->buffer + lines->start;
}

/* Returns how far that was, without counting the zeros at its end that a power cut leaves. */
static u64 skip_to_next_chain(struct lines *lines)
{
	u64 distance = 0, without_zeros = 0;

	while (!lines_hold(lines, START_LEN) && held(lines)) {
		if (held(lines) >= START_LEN && starts_chain(place(lines)))
			return without_zeros;
		distance++;
		if (*place(lines))
			without_zeros = distance;
		lines->start++;
	}
	return without_zeros;
}

/* Only the last block of a chain can have been torn. */
static enum unpacked pass_over(struct lines *lines, u64 block_size)
{
	if (skip_to_next_chain(lines) > block_size)
		return UNPACKED_CORRUPT;
	set_failure("a snapshot is not whole");
	return UNPACKED_CUT;
}

static int decode(struct unpacker *unpacker, const char *body, size_t size,
		  const struct line_sink *sink)
{
	struct cursor all, streams[NR_STREAMS] = {};

	strbuf_reset(&unpacker->streams);
	if (expander_add(&unpacker->expander, body, size, SNAPSHOT_LIMIT, &unpacker->streams))
		return -1;
	all = (struct cursor){ unpacker->streams.data, unpacker->streams.len };
	for (int i = 0; i < NR_STREAMS; i++)
		streams[i].left = take_varint(&all);
	for (int i = 0; i < NR_STREAMS; i++)
		streams[i].next = take_bytes(&all, streams[i].left);
	if (all.overrun || all.left)
		return fail("the sizes of its streams do not add up");
	return delta_decode(&unpacker->delta, streams, sink);
}

static bool is_at_text(const struct lines *lines)
{
	static const char any_version[] = RECORDING_FORMAT " - version: ";
	size_t len = strlen(any_version);

	if (held(lines) < START_LEN || memcmp(place(lines), any_version, len) != 0)
		return false;
	/* A version line that was torn has zeros after it, or the next one. */
	len += strspn(place(lines) + len, "0123456789. zstd\r");
	return len < held(lines) && place(lines)[len] == '\n';
}

static enum unpacked read_block(struct unpacker *unpacker, struct lines *lines,
				const struct line_sink *sink)
{
	struct block block;
	const char *body;

	if (lines_hold(lines, START_LEN))
		return UNPACKED_CORRUPT;
	if (!held(lines) || is_at_text(lines))
		return UNPACKED_ALL;
	set_failure("the checksum does not match");
	if (held(lines) < BLOCK_HEADER || !block_parse(&block, place(lines)) ||
	    block.size > SNAPSHOT_LIMIT)
		return pass_over(lines, START_LEN);
	if (lines_hold(lines, BLOCK_HEADER + block.size))
		return UNPACKED_CORRUPT;
	body = place(lines) + BLOCK_HEADER;
	if (held(lines) < BLOCK_HEADER + block.size ||
	    block_checksum(body, block.size) != block.crc)
		return pass_over(lines, BLOCK_HEADER + block.size);
	lines->start += BLOCK_HEADER + block.size;
	unpacker->nr_blocks++;
	if (!decode(unpacker, body, block.size, sink))
		return UNPACKED_SNAPSHOT;
	skip_to_next_chain(lines);
	return UNPACKED_CORRUPT;
}

enum unpacked unpack_next(struct unpacker *unpacker, struct lines *lines,
			  const struct line_sink *sink, bool insists)
{
	while (insists || unpacker->nr_blocks < unpacker->end_wanted) {
		bool wanted = insists || unpacker->nr_blocks >= unpacker->first_wanted ||
			      (!unpacker->nr_blocks && unpacker->wants_first);
		enum unpacked result = read_block(unpacker, lines, wanted ? sink : NULL);

		if (wanted || result != UNPACKED_SNAPSHOT)
			return result;
	}
	lines_seek(lines, unpacker->end);
	return UNPACKED_PASSED;
}

void unpack_release(struct unpacker *unpacker)
{
	delta_release(&unpacker->delta);
	expander_release(&unpacker->expander);
	strbuf_release(&unpacker->streams);
	*unpacker = (struct unpacker){};
}
