/* SPDX-License-Identifier: GPL-2.0 */
/* The file that "codetag record" writes: see Documentation/recordings.rst. */
#ifndef CODETAG_RECORDING_H
#define CODETAG_RECORDING_H

#include "recording/memos.h"
#include "recording/pack.h"
#include "recording/repeats.h"
#include "recording/unpack.h"

#define RECORDING_HEADER RECORDING_FORMAT " - version: 1.2\n"

struct recording {
	struct lines lines;
	struct window window;	/* the caller may narrow it: see unpack_begin() */
	unsigned int files_unwanted;	/* the caller may set it, to save their parsing */
	bool in_archive;	/* where a recorder that was stopped leaves no damage, but a gap */
	u64 nr_whole;		/* snapshots returned so far */
	bool inside;		/* a "snapshot" line was read, and its "end" not yet */
	bool packed;		/* a chain has begun */
	bool passed_over;	/* the end of the chain before */
	bool wants_next;	/* the caller may set it, to get the next whatever @window says */
	struct unpacker unpacker;
	struct memos memos;
	struct repeats_reader repeats;
	char *damage;		/* the first fault that was passed over */
};

/* Takes over @lines, on failure too. */
int recording_open(struct recording *rec, struct lines *lines);
/* The same for a file of an archive, which a power cut may have left without its first line. */
void recording_open_packed(struct recording *rec, struct lines *lines);
/* Returns 1 with the next whole snapshot in @snap, 0 at the end, or -1. */
int recording_next(struct recording *rec, struct snapshot *snap);
void recording_close(struct recording *rec);

/* Builds the text of one snapshot. */
struct recording_writer {
	struct strbuf text;
	bool packed;		/* the text is for packer_add(), and has no frame */
	struct recorder_note note;
};

void recording_begin(struct recording_writer *writer);
void recording_add(struct recording_writer *writer, const struct lines *lines);
void recording_end(struct recording_writer *writer, const struct snapshot *snap);
/* Its two steps: what @snap has besides the kernel's lines, and then the note and the frame. */
void recording_add_extras(struct recording_writer *writer, const struct snapshot *snap);
void recording_seal(struct recording_writer *writer);

#endif
