// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "model/tally.h"
#include "util/units.h"

#define PER_OCTAVE BIT(OCTAVE_BITS)

static unsigned int log2_floor(u64 value)
{
	return 63 - __builtin_clzll(value | 1);
}

unsigned int bucket_index(u64 ns)
{
	unsigned int shift = log2_floor(ns | PER_OCTAVE) - OCTAVE_BITS;

	return shift * PER_OCTAVE + (unsigned int)(ns >> shift);
}

static unsigned int bucket_shift(unsigned int index)
{
	return index < PER_OCTAVE ? 0 : index / PER_OCTAVE - 1;
}

u64 bucket_low(unsigned int index)
{
	unsigned int shift = bucket_shift(index);

	return (u64)(index - shift * PER_OCTAVE) << shift;
}

u64 bucket_high(unsigned int index)
{
	return bucket_low(index) + ((1ULL << bucket_shift(index)) - 1);
}

unsigned int bucket_octave(unsigned int index)
{
	return log2_floor(bucket_low(index));
}

/* The value that stands for the events of a bucket: its middle, if that is possible. */
static u64 bucket_value(const struct tally *tally, const struct bucket *bucket)
{
	u64 middle = bucket_low(bucket->index) + (1ULL << bucket_shift(bucket->index)) / 2;

	return clamp_u64(middle, tally->min, tally->max);
}

u64 tally_bucketed(const struct tally *tally)
{
	u64 count = 0;

	for (unsigned int i = 0; i < tally->nr_buckets; i++)
		count = add_sat(count, tally->buckets[i].count);
	return count;
}

u64 tally_mean(const struct tally *tally)
{
	return tally->count ? clamp_u64(tally->total / tally->count, tally->min, tally->max) : 0;
}

static double bucketed_total(const struct tally *tally)
{
	double total = 0;

	for (unsigned int i = 0; i < tally->nr_buckets; i++)
		total += (double)bucket_value(tally, &tally->buckets[i]) *
			 (double)tally->buckets[i].count;
	return total;
}

u64 tally_stddev(const struct tally *tally)
{
	double count, mean, squares = 0;

	if (tally->nr_buckets < 2)
		return 0;
	count = (double)tally_bucketed(tally);
	mean = bucketed_total(tally) / count;
	for (unsigned int i = 0; i < tally->nr_buckets; i++) {
		double distance = (double)bucket_value(tally, &tally->buckets[i]) - mean;

		squares += distance * distance * (double)tally->buckets[i].count;
	}
	return round_sat(sqrt(squares / count));
}

static u64 nearest_rank(u64 count, u64 percentile)
{
	return count / WHOLE * percentile + (count % WHOLE * percentile + WHOLE - 1) / WHOLE;
}

/* Gives what the kernel's table would. */
u64 tally_percentile(const struct tally *tally, u64 percentile)
{
	u64 rank = nearest_rank(tally->count, percentile);

	if (rank == tally->count)
		return tally->max;
	if (rank <= 1)
		return tally->min;
	rank = nearest_rank(tally_bucketed(tally), percentile);
	for (unsigned int i = 0; i < tally->nr_buckets; i++) {
		if (rank <= tally->buckets[i].count)
			return bucket_value(tally, &tally->buckets[i]);
		rank -= tally->buckets[i].count;
	}
	return tally_mean(tally);
}

static void add_buckets(struct arena *arena, struct tally *sum, const struct tally *more)
{
	const struct bucket *a = sum->buckets, *b = more->buckets;
	unsigned int i = 0, j = 0, count = 0;
	struct bucket merged[NR_BUCKETS];

	while (i < sum->nr_buckets || j < more->nr_buckets) {
		if (j == more->nr_buckets || (i < sum->nr_buckets && a[i].index < b[j].index)) {
			merged[count++] = a[i++];
			continue;
		}
		merged[count] = b[j++];
		if (i < sum->nr_buckets && a[i].index == merged[count].index)
			merged[count].count = add_sat(merged[count].count, a[i++].count);
		count++;
	}
	if (count > sum->capacity) {
		sum->capacity = 2 * count;
		sum->buckets = arena_alloc(arena, sum->capacity * sizeof(*merged));
	}
	if (count)
		memcpy(sum->buckets, merged, count * sizeof(*merged));
	sum->nr_buckets = count;
}

void tally_add(struct arena *arena, struct tally *sum, const struct tally *more)
{
	if (more->count) {
		sum->min = sum->count ? min_u64(sum->min, more->min) : more->min;
		sum->max = max_u64(sum->max, more->max);
	}
	if (more->worst.comm && (!sum->worst.comm || more->worst.ns > sum->worst.ns))
		sum->worst = more->worst;
	sum->count = add_sat(sum->count, more->count);
	sum->total = add_sat(sum->total, more->total);
	sum->unbucketed = add_sat(sum->unbucketed, more->unbucketed);
	sum->saturated = sum->saturated || more->saturated || sum->total == U64_MAX;
	add_buckets(arena, sum, more);
}

static void subtract_buckets(struct arena *arena, struct tally *rest, const struct tally *all,
			     const struct tally *some)
{
	unsigned int j = 0;

	rest->buckets = arena_alloc(arena, all->nr_buckets * sizeof(*rest->buckets));
	for (unsigned int i = 0; i < all->nr_buckets; i++) {
		struct bucket bucket = all->buckets[i];

		while (j < some->nr_buckets && some->buckets[j].index < bucket.index)
			j++;
		if (j < some->nr_buckets && some->buckets[j].index == bucket.index)
			bucket.count = sub_sat(bucket.count, some->buckets[j].count);
		if (bucket.count)
			rest->buckets[rest->nr_buckets++] = bucket;
	}
}

/*
 * Extremes cannot be subtracted. One that lies beyond those of @some belongs to
 * the rest and is exact; otherwise the outermost bucket that is left bounds it.
 */
static void bound_extremes(struct tally *rest, const struct tally *all, const struct tally *some)
{
	rest->min = all->min;
	rest->max = all->max;
	if (!some->count)
		return;
	if (rest->nr_buckets && !rest->unbucketed) {
		u64 low = bucket_low(rest->buckets[0].index);
		u64 high = bucket_high(rest->buckets[rest->nr_buckets - 1].index);

		if (all->min >= some->min)
			rest->min = clamp_u64(low, all->min, all->max);
		if (all->max <= some->max)
			rest->max = clamp_u64(high, rest->min, all->max);
	}
	/* A total outside the bounds holds part of an event that was in flight. */
	if (rest->count == 1 && rest->total >= rest->min && rest->total <= rest->max) {
		rest->min = rest->total;
		rest->max = rest->total;
	}
}

/* The events of @all that are not in @some, be that an earlier reading or a part. */
struct tally tally_without(struct arena *arena, const struct tally *all, const struct tally *some)
{
	struct tally rest = {
		.count = sub_sat(all->count, some->count),
		.total = sub_sat(all->total, some->total),
		.unbucketed = sub_sat(all->unbucketed, some->unbucketed),
		.saturated = all->saturated,
	};

	subtract_buckets(arena, &rest, all, some);
	bound_extremes(&rest, all, some);
	if (rest.saturated && some->count)
		rest.total = round_sat(bucketed_total(&rest));
	if (!some->worst.comm || all->worst.ns > some->worst.ns)
		rest.worst = all->worst;
	return rest;
}
