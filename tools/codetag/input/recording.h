/* SPDX-License-Identifier: GPL-2.0 */
/* The file that "codetag record" writes: see Documentation/tool.rst. */
#ifndef CODETAG_RECORDING_H
#define CODETAG_RECORDING_H

#include "input/parse.h"

#define RECORDING_FORMAT "codetag_recording"
#define RECORDING_HEADER RECORDING_FORMAT " - version: 1.1\n"

struct recording {
	struct lines lines;
	u64 nr_whole;		/* snapshots returned so far */
	bool inside;		/* a "snapshot" line was read, and its "end" not yet */
	char *damage;		/* the first fault that was passed over */
};

/* Takes over @lines, on failure too. */
int recording_open(struct recording *rec, struct lines *lines);
/* Returns 1 with the next whole snapshot in @snap, 0 at the end, or -1. */
int recording_next(struct recording *rec, struct snapshot *snap);
void recording_close(struct recording *rec);

/* Builds the text of one snapshot. */
struct recording_writer {
	struct strbuf text;
	unsigned long crc;
};

void recording_begin(struct recording_writer *writer);
void recording_add(struct recording_writer *writer, const struct lines *lines);
/* Adds the builds of @snap, whose lines those were. */
void recording_end(struct recording_writer *writer, const struct snapshot *snap);

#endif
