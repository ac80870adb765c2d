// SPDX-License-Identifier: GPL-2.0
/* The reading side of a tally: private sums, and the statistics of them. */
#include <linux/bitmap.h>
#include <linux/latency_tally.h>
#include <linux/math64.h>
#include <linux/minmax.h>
#include <linux/overflow.h>
#include <linux/string.h>

static unsigned int bucket_shift(unsigned int bucket)
{
	return max(bucket >> LATENCY_OCTAVE_BITS, 1U) - 1;
}

/* The least duration in a bucket. */
u64 latency_bucket_low(unsigned int bucket)
{
	unsigned int shift = bucket_shift(bucket);

	return (u64)(bucket - (shift << LATENCY_OCTAVE_BITS)) << shift;
}

/* The greatest duration in a bucket. */
u64 latency_bucket_high(unsigned int bucket)
{
	return latency_bucket_low(bucket) + BIT_ULL(bucket_shift(bucket)) - 1;
}

/**
 * latency_seq_copy() - copy data that latency_seq_try_write() guards
 * @seq: the guard
 * @to: where to
 * @from: the data
 * @size: its size
 *
 * Return: false if it was never written.
 */
bool latency_seq_copy(const atomic_t *seq, void *to, const void *from, size_t size)
{
	int before;

	for (;; cpu_relax()) {
		/* Pairs with the release in latency_seq_end_write(). */
		before = atomic_read_acquire(seq);
		if (before & 1)
			continue;
		/* A copy that a writer tore is thrown away below. */
		data_race(memcpy(to, from, size));
		/* Pairs with the cmpxchg in latency_seq_try_write(). */
		smp_rmb();
		if (atomic_read(seq) == before)
			return before;
	}
}

/**
 * latency_summary_clear() - empty a summary for its next use
 * @summary: a summary that was zeroed once
 */
void latency_summary_clear(struct latency_summary *summary)
{
	unsigned int bucket;

	for_each_latency_bucket(bucket, summary)
		summary->buckets[bucket] = 0;
	memset(summary, 0, offsetof(struct latency_summary, buckets));
}

static void add_bucket(struct latency_summary *summary, unsigned int bucket, u64 count)
{
	summary->buckets[bucket] += count;
	__set_bit(bucket, summary->used);
}

static void add_worst(struct latency_summary *summary, const struct latency_worst *worst)
{
	if (!summary->has_worst || worst->ns > summary->worst.ns)
		summary->worst = *worst;
	summary->has_worst = true;
}

static void add_sums(struct latency_summary *summary, u64 count, u64 total, u64 least, u64 most)
{
	/* The sums of a first event in flight are no figures yet. */
	if (!count)
		return;
	summary->max = max(summary->max, most);
	summary->min = min3(summary->count ? summary->min : U64_MAX, least, most);
	summary->total = latency_sum(summary->total, total);
	summary->count += count;
}

static void read_sums(struct latency_summary *summary, u64 count, const struct latency_sums *sums)
{
	/* Pairs with smp_wmb() in add_event(): what was counted is in the sums. */
	smp_rmb();
	add_sums(summary, count, atomic64_read(&sums->total), ~atomic64_read(&sums->not_min),
		 atomic64_read(&sums->max));
}

/* Returns the number of events. The worst comes first, so that it is among them. */
static u64 read_hist(struct latency_summary *summary, const struct latency_hist *hist)
{
	struct latency_worst worst;
	unsigned int octave, i;
	u64 events = 0;

	if (latency_seq_copy(&hist->worst_seq, &worst, &hist->worst, sizeof(worst)))
		add_worst(summary, &worst);

	for (octave = 0; octave < LATENCY_NR_OCTAVES; octave++) {
		const atomic64_t *counters = READ_ONCE(hist->octaves[octave]);

		if (!counters)
			continue;
		for (i = 0; i < LATENCY_OCTAVE_SIZE; i++) {
			u64 count = atomic64_read(&counters[i]);

			if (likely(!count))
				continue;
			add_bucket(summary, octave * LATENCY_OCTAVE_SIZE + i, count);
			events += count;
		}
	}
	return events;
}

/**
 * latency_summary_add_tally() - add what a tally holds now to a summary
 * @summary: the summary
 * @tally: may be added to meanwhile; its sums may then run ahead of its count
 */
void latency_summary_add_tally(struct latency_summary *summary, const struct latency_tally *tally)
{
	const struct latency_store *store = READ_ONCE(tally->store);
	u64 bucketed = store ? read_hist(summary, &store->hist) : 0;
	u64 unbucketed = atomic64_read(&tally->unbucketed);
	int cpu;

	summary->unbucketed += unbucketed;
	read_sums(summary, bucketed + unbucketed, &tally->sums);
	if (!store)
		return;

	for_each_possible_cpu(cpu) {
		const struct latency_shard *shard = latency_shard(store, cpu);

		if (!shard)
			break;
		read_sums(summary, read_hist(summary, &shard->hist), &shard->sums);
	}
}

static u64 progress_of(const struct latency_sums *sums, const struct latency_hist *hist)
{
	u64 progress = atomic64_read(&sums->total) + (u32)atomic_read(&hist->worst_seq);
	const atomic64_t *counters;
	unsigned int octave, i;

	for (octave = 0; octave < LATENCY_NR_OCTAVES; octave++) {
		counters = READ_ONCE(hist->octaves[octave]);
		/* In pairs, to halve what the loop itself costs. */
		for (i = 0; counters && i < LATENCY_OCTAVE_SIZE; i += 2)
			progress += atomic64_read(&counters[i]) + atomic64_read(&counters[i + 1]);
	}
	return progress;
}

/**
 * latency_tally_progress() - tell cheaply whether a tally has been added to
 * @tally: may be added to meanwhile
 *
 * The total alone would miss an event of no length, and the later steps of one in flight.
 *
 * Return: a number that moves with each event's total, its count, and its being the worst.
 */
u64 latency_tally_progress(const struct latency_tally *tally)
{
	const struct latency_store *store = READ_ONCE(tally->store);
	u64 progress = atomic64_read(&tally->unbucketed);
	const struct latency_shard *shard;
	int cpu;

	if (!store)
		return progress + atomic64_read(&tally->sums.total);
	progress += progress_of(&tally->sums, &store->hist);
	for_each_possible_cpu(cpu) {
		shard = latency_shard(store, cpu);
		if (!shard)
			break;
		progress += progress_of(&shard->sums, &shard->hist);
	}
	return progress;
}

/**
 * latency_packed_size() - tell how much room latency_summary_pack() needs
 * @summary: the summary
 *
 * Return: the size in bytes.
 */
size_t latency_packed_size(const struct latency_summary *summary)
{
	struct latency_packed *packed;

	return struct_size(packed, buckets, bitmap_weight(summary->used, LATENCY_NR_BUCKETS));
}

/**
 * latency_summary_pack() - copy a summary into little room
 * @to: latency_packed_size() bytes
 * @from: the summary
 */
void latency_summary_pack(struct latency_packed *to, const struct latency_summary *from)
{
	unsigned int bucket;

	*to = (struct latency_packed){
		.count = from->count,
		.unbucketed = from->unbucketed,
		.total = from->total,
		.min = from->min,
		.max = from->max,
		.has_worst = from->has_worst,
		.worst = from->worst,
	};
	for_each_latency_bucket(bucket, from) {
		to->buckets[to->nr_buckets].bucket = bucket;
		to->buckets[to->nr_buckets++].count = from->buckets[bucket];
	}
}

/**
 * latency_summary_add_packed() - add a packed summary to another
 * @to: the sum
 * @from: what to add
 */
void latency_summary_add_packed(struct latency_summary *to, const struct latency_packed *from)
{
	unsigned int i;

	for (i = 0; i < from->nr_buckets; i++)
		add_bucket(to, from->buckets[i].bucket, from->buckets[i].count);
	if (from->has_worst)
		add_worst(to, &from->worst);
	to->unbucketed += from->unbucketed;
	add_sums(to, from->count, from->total, from->min, from->max);
}

/**
 * latency_summary_mean() - the mean duration
 * @summary: a summary with events
 *
 * Return: total over count, kept between min and max.
 */
u64 latency_summary_mean(const struct latency_summary *summary)
{
	return clamp(div64_u64(summary->total, summary->count), summary->min, summary->max);
}

/* ceil(count * permille / 1000), for any count. */
static u64 nearest_rank(u64 count, unsigned int permille)
{
	u32 rest;
	u64 thousands = div_u64_rem(count, 1000, &rest);

	return thousands * permille + DIV_ROUND_UP(rest * permille, 1000);
}

/**
 * latency_summary_quantile() - estimate a nearest-rank quantile
 * @summary: a summary with events
 * @permille: which one, from 1 to 1000
 *
 * Return: a value between min and max that never falls as @permille rises. If no
 * event is unbucketed, it is within 1/64 of the truth.
 */
u64 latency_summary_quantile(const struct latency_summary *summary, unsigned int permille)
{
	u64 rank = nearest_rank(summary->count, permille);
	unsigned int bucket;
	u64 low, seen = 0;

	if (rank == summary->count)
		return summary->max;
	if (rank == 1)
		return summary->min;

	rank = nearest_rank(summary->count - summary->unbucketed, permille);
	for_each_latency_bucket(bucket, summary) {
		seen += summary->buckets[bucket];
		if (seen < rank)
			continue;
		low = latency_bucket_low(bucket);
		return clamp(low + (latency_bucket_high(bucket) - low + 1) / 2,
			     summary->min, summary->max);
	}
	return latency_summary_mean(summary);
}
