/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A snapshot's text as its differences from the snapshots before: see
 * Documentation/recordings.rst. The writer and the reader keep the same state,
 * and it gives back every byte, whatever fields a later kernel adds.
 */
#ifndef CODETAG_DELTA_H
#define CODETAG_DELTA_H

#include "recording/pattern.h"
#include "util/map.h"

/* Like goes with like, so that each compresses by its own statistics. */
enum delta_stream {
	STREAM_PATTERNS,
	STREAM_STEPS,
	STREAM_TAGS,
	STREAM_PLACES,		/* of buckets */
	STREAM_COUNTS,
	STREAM_DIGITS,
	NR_STREAMS
};

enum delta_step {
	STEP_SAME,		/* so many lines are the expected ones, unchanged */
	STEP_EXPECTED,		/* the expected line, with this mask of changes */
	STEP_KNOWN,		/* the template of this index; the mask follows */
	STEP_NEW,		/* a pattern of this length; the mask follows */
};

#define STEP_BITS		2

/* A mask has these bits, and then one for each number. */
#define BUCKETS_GROW		BIT(0)
#define BUCKETS_RESTART		BIT(1)
#define MASK_NUMBERS_SHIFT	2

/* A number is given by its distance from one of these. */
enum delta_base {
	BASE_OWN,		/* what it was in this template */
	BASE_KEY,		/* the latest number of the same key */
	BASE_DRIFT,		/* what it was, moved as far as that one moved */
	BASE_ZERO,
	NR_BASES
};

/* A tag is a base, a sign, and a distance below TAG_SMALL or else TAG_SMALL - 1 + its bytes. */
#define TAG_BASE_SHIFT		6
#define TAG_NEGATIVE		BIT(5)
#define TAG_SMALL		24

struct key_history {
	u64 latest, drift;
};

struct template {
	const char *pattern;
	size_t index;
	struct figures figures;
	unsigned int capacity;		/* for buckets */
	struct key_history **keys;	/* one for each number */
	struct template *expected;	/* what followed it the last time */
	bool taken;			/* the reader has handed it on, as it is now */
	struct strbuf line;		/* the writer's: the text that it stands for now */
};

/* A zeroed one knows no snapshot. */
struct delta {
	struct template **templates;
	size_t nr_templates;
	struct template start;		/* stands before the first line */
	struct map keys, by_pattern;
	struct arena arena;
	u64 bytes;			/* about what it holds */
};

/* Returns NULL if @pattern cannot be one. */
struct template *delta_add_template(struct delta *delta, const char *pattern, size_t len);
u64 delta_base(const struct template *template, unsigned int nr, enum delta_base base);
void delta_set_number(struct template *template, unsigned int nr, u64 value);
void delta_set_buckets(struct delta *delta, struct template *template, const struct bucket *buckets,
		       unsigned int count);
/* Leaves it zeroed. */
void delta_release(struct delta *delta);

#endif
