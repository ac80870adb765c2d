/* SPDX-License-Identifier: GPL-2.0 */
/* Reads one chain of a packed recording. */
#ifndef CODETAG_UNPACK_H
#define CODETAG_UNPACK_H

#include "recording/delta-decode.h"
#include "util/compress.h"
#include "util/lines.h"
#include "util/times.h"

struct unpacker {
	struct delta delta;
	bool begun;
	struct expander expander;
	struct strbuf streams;
	u64 nr_blocks;			/* that were read */
	u64 first_wanted, end_wanted;	/* of the blocks */
	bool wants_first;		/* whatever those say */
	off_t end;			/* of the chain, if not all of it is wanted */
};

enum unpacked {
	UNPACKED_SNAPSHOT,
	UNPACKED_ALL,		/* a version line follows, or nothing */
	UNPACKED_PASSED,	/* the same, and the last snapshots were not wanted */
	UNPACKED_CUT,		/* as a writer leaves it when it is stopped */
	UNPACKED_CORRUPT,
};

/*
 * @unpacker is zeroed, and @lines is just after the version line. Snapshots that neither lie in
 * @window nor border on it may be passed over, but not the last of a file. The caller
 * @wants_first if it has had the snapshot before that one, or if there is none.
 */
void unpack_begin(struct unpacker *unpacker, struct lines *lines, struct window window,
		  bool wants_first);
/*
 * A caller that @insists gets the very next snapshot. After anything but a snapshot, the chain
 * is over, and @lines is at the next.
 */
enum unpacked unpack_next(struct unpacker *unpacker, struct lines *lines,
			  const struct line_sink *sink, bool insists);
/* Leaves it zeroed. */
void unpack_release(struct unpacker *unpacker);

#endif
