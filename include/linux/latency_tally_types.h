/* SPDX-License-Identifier: GPL-2.0 */
/* The part of <linux/latency_tally.h> that is light enough for <linux/wait.h>. */
#ifndef _LINUX_LATENCY_TALLY_TYPES_H
#define _LINUX_LATENCY_TALLY_TYPES_H

#include <linux/atomic.h>

/**
 * struct latency_sums - the figures that need no histogram
 * @total: sum of the durations, which sticks at U64_MAX
 * @not_min: complement of the least duration, so that zero means none
 * @max: the greatest duration
 */
struct latency_sums {
	atomic64_t total;
	atomic64_t not_min;
	atomic64_t max;
};

/**
 * struct latency_tally - a distribution of durations; all zeroes is empty
 * @sums: figures of the events that went to no per-CPU shard
 * @unbucketed: events that found no bucket; the buckets count the others
 * @store: the buckets, taken from a reserve by the first event
 */
struct latency_tally {
	struct latency_sums sums;
	atomic64_t unbucketed;
	struct latency_store *store;
};

#endif /* _LINUX_LATENCY_TALLY_TYPES_H */
