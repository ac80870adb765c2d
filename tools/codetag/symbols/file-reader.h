/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What runs in the sandbox for user stacks. Each request is about one file, so that it is
 * plain which one to blame for a crash.
 */
#ifndef CODETAG_FILE_READER_H
#define CODETAG_FILE_READER_H

#include "symbols/call-frames.h"
#include "symbols/file-search.h"
#include "symbols/source-lines.h"

#define MAX_SEGMENTS	8
#define MAX_NAME	512
#define MAX_ANSWER	(MAX_INLINED * sizeof(struct read_source))

/* The first three take the first descriptor with the identity, and answer a read_summary. */
enum read_op {
	READ_PROGRAM,		/* its CFI and its symbols */
	READ_LINES,		/* the DWARF in the program, or a debug file */
	READ_SHARED,		/* the file to which that refers */
	READ_WALK,		/* a struct walk follows, and the answer is a struct walked */
	READ_SOURCES,		/* the answer is an array of struct read_source */
};

struct read_request {
	u64 op;
	u64 file;		/* any number that the asker keeps for it */
	u64 max_bytes;		/* larger tables are left out */
	u64 address;		/* for READ_SOURCES */
	struct file_identity identity;
};

struct segment {
	u64 offset, size, address;
};

enum read_outcome {
	READ_ABSENT,
	READ_CORRUPT,
	READ_DONE,
};

/* Text need not end with a NUL. */
struct read_summary {
	u64 outcome;
	u64 has_lines;
	u64 nr_segments;
	struct segment segments[MAX_SEGMENTS];	/* those with code */
	char build_id[BUILD_ID_TEXT];		/* after READ_LINES, of the shared file */
	char shared_path[MAX_NAME];
};

struct read_source {
	u64 line;
	char func[MAX_NAME], file[MAX_NAME];
};

/* Refuses to walk or to name in a file that it has not read. */
int file_reader_serve(const struct sandbox_request *request, struct strbuf *answer);

#endif
