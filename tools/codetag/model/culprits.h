/* SPDX-License-Identifier: GPL-2.0 */
/* The time that each culprit has in one or more rows that are split by blame. */
#ifndef CODETAG_CULPRITS_H
#define CODETAG_CULPRITS_H

#include "model/snapshot.h"

#define CULPRITS_SHOWN 3

struct culprit {
	const char *words;
	u64 total_ns;
};

/* A zeroed list is empty. */
struct culprits {
	struct culprit *list;
	size_t count;
};

/* Adds nothing for a row that has another split, or none. */
void culprits_add(struct arena *arena, struct culprits *culprits, const struct row *row);
/* Sums those of one name, and puts the largest first. */
void culprits_rank(struct culprits *culprits);
u64 culprits_time_of(const struct culprits *culprits, const char *words);

#endif
