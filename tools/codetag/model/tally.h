/* SPDX-License-Identifier: GPL-2.0 */
/* The events of one row, and the arithmetic on them. */
#ifndef CODETAG_TALLY_H
#define CODETAG_TALLY_H

#include "util/arena.h"

/* The kernel's layout: one bucket for each value below 64, then 32 to the octave. */
#define OCTAVE_BITS	5
#define NR_BUCKETS	((64 - OCTAVE_BITS + 1) << OCTAVE_BITS)
#define NR_OCTAVES	64

struct bucket {
	unsigned int index;
	u64 count;
};

struct worst_event {
	const char *comm;	/* NULL if the event is not known */
	u64 ns, time_ns, cpu, pid;
};

struct tally {
	u64 count, total, min, max;
	u64 unbucketed, saturated;
	struct worst_event worst;
	struct bucket *buckets;		/* those with events, in rising order */
	unsigned int nr_buckets, capacity;
};

unsigned int bucket_index(u64 ns);
u64 bucket_low(unsigned int index);
u64 bucket_high(unsigned int index);
/* k for the buckets from 2^k to 2^(k+1)-1, and 0 for the value 0 too. */
unsigned int bucket_octave(unsigned int index);

u64 tally_bucketed(const struct tally *tally);
u64 tally_mean(const struct tally *tally);
u64 tally_stddev(const struct tally *tally);
u64 tally_percentile(const struct tally *tally, u64 percentile);

/* Buckets are allocated in @arena. The worst event's name is shared, not copied. */
void tally_add(struct arena *arena, struct tally *sum, const struct tally *more);
struct tally tally_without(struct arena *arena, const struct tally *all, const struct tally *some);

#endif
