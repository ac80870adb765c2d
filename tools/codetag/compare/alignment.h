/* SPDX-License-Identifier: GPL-2.0 */
/* Matches rows that differ in nothing but their position, such as the waits of one function. */
#ifndef CODETAG_ALIGNMENT_H
#define CODETAG_ALIGNMENT_H

#include "model/snapshot.h"

/* A row of one recording, and what it was matched with in the other. */
struct member {
	const struct row *row;
	struct member *partner;
	bool is_after, settled;	/* for the caller */
};

/* In the order of position. */
struct lineup {
	struct member **members;
	size_t count;
};

/* The line, or the offset into the symbol. */
u64 member_position(const struct member *member);
void lineup_sort(struct lineup *lineup);
/* Whether all rows moved alike, and none can be taken for another. Shifts wrap around. */
bool lineups_plain_shift(const struct lineup *before, const struct lineup *after, u64 *shift);
/* Sets partners. @nearby is how far the code around them has moved, or NULL if that is unknown. */
void lineups_match(const struct lineup *before, const struct lineup *after, const u64 *nearby);

#endif
