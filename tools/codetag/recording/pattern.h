/* SPDX-License-Identifier: GPL-2.0 */
/* A line of a snapshot, taken apart into the text that stays and the numbers that change. */
#ifndef CODETAG_PATTERN_H
#define CODETAG_PATTERN_H

#include "model/tally.h"
#include "util/strbuf.h"

/* What stands in a pattern for a number, and for the list of buckets. */
#define NUMBER_MARK	'\1'
#define BUCKETS_MARK	'\2'
/* Further numbers stay in the pattern. */
#define PATTERN_NUMBERS	32

struct figures {
	u64 *numbers;
	struct bucket *buckets;		/* those with events, in rising order */
	unsigned int nr_numbers, nr_buckets;
};

/* @text is printable. @figures has room for PATTERN_NUMBERS and NR_BUCKETS. */
void pattern_split(const char *text, struct strbuf *pattern, struct figures *figures);
/* Appends the line that was split. @figures has a number for each mark. */
void pattern_join(struct strbuf *out, const char *pattern, const struct figures *figures);

#endif
