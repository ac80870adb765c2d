/* SPDX-License-Identifier: GPL-2.0 */
/* What happened between snapshots, summed over any number of intervals. */
#ifndef CODETAG_INTERVAL_H
#define CODETAG_INTERVAL_H

#include "model/snapshot.h"

/* Tasks come and go, so a sum keeps only the largest parts of a row. The rest is "other". */
#define PARTS_LIMIT 4096

/* Sees each row's change, and the row of the sum that it went to. */
struct change_observer {
	void (*observe)(void *context, struct row *sum, const struct tally *change);
	void *context;
};

/* @sum starts zeroed, and keeps no pointer into the others. @observer may be NULL. */
void interval_add(struct snapshot *sum, const struct snapshot *before,
		  const struct snapshot *after, const struct change_observer *observer);
/*
 * The same for the ledger. Without @before, @observer sees the totals of @after. Returns false if
 * nothing is known of the ledger in that time.
 */
bool interval_of_ledger(const struct snapshot *before, const struct snapshot *after,
			const struct ledger_observer *observer);
/* When the interval began, by the clock of @after. */
static inline u64 interval_start(const struct snapshot *before, const struct snapshot *after)
{
	return streq(before->boot_id, after->boot_id) ? before->now_ns : 0;
}

/* Until this, a row may have twice PARTS_LIMIT. */
void interval_finish(struct snapshot *sum);

#endif
