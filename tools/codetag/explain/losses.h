/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Time by victim and by charge, summed over any number of intervals. Cgroups and the names of
 * tasks come and go, so the smallest sums are folded into coarser ones. No time is lost that way.
 */
#ifndef CODETAG_LOSSES_H
#define CODETAG_LOSSES_H

#include "explain/incidents.h"
#include "model/snapshot.h"

struct victim {
	struct habit habit;
	const char *cgroup;
	struct spell spell;	/* of the interval that is being added */
};

struct loss {
	struct victim *victim;
	const struct charge *charge;	/* equal ones are one object */
	u64 ns;
	const struct charge *whole;	/* @charge without its object; NULL if it has none */
};

/* A zeroed one has none. */
struct losses {
	struct loss **list;
	size_t count;
	size_t limit;
	u64 nr_folded;

	struct map victims, charges, by_both;
	struct arena arena;
	struct strbuf key;
};

static inline struct victim *victim_of(struct habit *habit)
{
	return (struct victim *)habit;
}

/* Returns NULL if @cgroup has lost nothing. */
struct victim *losses_victim(const struct losses *losses, const char *cgroup);
/* Keeps no pointer into its arguments. */
struct loss *losses_add(struct losses *losses, const char *cgroup, const struct charge *charge,
			u64 ns);
/*
 * Between intervals: bounds the memory, by the @nr_entries that the kernel has. It moves all the
 * victims and charges, also for @incidents, which may be NULL.
 */
void losses_trim(struct losses *losses, size_t nr_entries, struct incidents *incidents);
/* How often a victim or a culprit has lost its name, here or by the counters of @table. */
u64 losses_not_told_apart(const struct losses *losses, const struct snapshot *table);
void losses_release(struct losses *losses);

#endif
