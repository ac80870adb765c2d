/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Most of a large ledger stands still. So in version 1, a snapshot may refer to the lines of the
 * latest one that has all of them, its base: see Documentation/recordings.rst.
 */
#ifndef CODETAG_REPEATS_H
#define CODETAG_REPEATS_H

#include "proc/parse.h"

/* The lines of a ledger after its version line. */
struct ledger_text {
	struct arena arena;
	char **lines;
	size_t count;
	u64 crc;
};

/* A zeroed one has no base. */
struct repeats_writer {
	struct ledger_text base;
	struct map places;	/* in the base's lines, by their text */
	u64 bytes_left;		/* until a new base pays */
};

/* Shortens the ledger in the @text of a snapshot. */
void repeats_shorten(struct repeats_writer *writer, struct strbuf *text);
void repeats_writer_release(struct repeats_writer *writer);

/* A zeroed one has no base. */
struct repeats_reader {
	struct ledger_text base, next;
	bool in_ledger, lacks_base;
	u64 nr_passed;		/* lines of the base that this snapshot is past */
};

void repeats_begin(struct repeats_reader *reader);
/* In place of parse_line(). */
int repeats_parse(struct repeats_reader *reader, struct parser *parser, const struct lines *lines);
/* For a snapshot that is whole. If its base was not, it is left without a ledger. */
void repeats_end(struct repeats_reader *reader, struct snapshot *snap);
void repeats_reader_release(struct repeats_reader *reader);

#endif
