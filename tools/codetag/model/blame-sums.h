/* SPDX-License-Identifier: GPL-2.0 */
/* The time that each culprit has in one or more rows that are split by blame. */
#ifndef CODETAG_BLAME_SUMS_H
#define CODETAG_BLAME_SUMS_H

#include "model/snapshot.h"

#define CULPRITS_SHOWN 3

struct blame_sum {
	const char *words;
	u64 total_ns;
};

/* A zeroed list is empty. */
struct blame_sums {
	struct blame_sum *list;
	size_t count;
};

/* Adds nothing for a row that has another split, or none. */
void blame_sums_add(struct arena *arena, struct blame_sums *sums, const struct row *row);
/* Sums those of one name, and puts the largest first. */
void blame_sums_rank(struct blame_sums *sums);
u64 blame_sums_time_of(const struct blame_sums *sums, const char *words);

#endif
