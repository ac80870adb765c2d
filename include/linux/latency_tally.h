/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A lock-free tally of durations: exact sums and a log-linear histogram.
 *
 * Adding is safe in any context and against any other add or read, provided
 * that preemption is off. That makes an add an RCU reader: before a tally is
 * cleared or drained, its owner stops new adds, waits for a grace period and
 * keeps readers away.
 *
 * A cold tally has one histogram, which all CPUs update with atomics. A hot one
 * also has a shard for each CPU, updated with local operations, which need only
 * be atomic against that CPU's interrupts and NMIs.
 */
#ifndef _LINUX_LATENCY_TALLY_H
#define _LINUX_LATENCY_TALLY_H

#include <linux/bitops.h>
#include <linux/latency_tally_types.h>
#include <linux/llist.h>
#include <linux/percpu.h>
#include <linux/sched.h>
#include <asm/local64.h>

/* With 32 buckets to the octave, a bucket's midpoint is within 1/64 of it all. */
#define LATENCY_OCTAVE_BITS	5
#define LATENCY_OCTAVE_SIZE	BIT(LATENCY_OCTAVE_BITS)
#define LATENCY_NR_OCTAVES	(64 - LATENCY_OCTAVE_BITS)
#define LATENCY_NR_BUCKETS	(LATENCY_NR_OCTAVES * LATENCY_OCTAVE_SIZE)

/**
 * struct latency_worst - the circumstances of one event
 * @ns: its duration
 * @time: when it ended
 * @cpu: where
 * @pid: whose it was
 * @comm: and under which name
 * @note: static text of the caller's, or NULL
 */
struct latency_worst {
	u64 ns;
	u64 time;
	int cpu;
	pid_t pid;
	char comm[TASK_COMM_LEN];
	const char *note;
};

/**
 * struct latency_hist - buckets, and the longest event that they hold
 * @worst_seq: guards @worst, see latency_seq_try_write(); 0 while there is none
 * @worst: the longest event
 * @octaves: counters, each set taken from the reserve by its first event
 */
struct latency_hist {
	atomic_t worst_seq;
	struct latency_worst worst;
	atomic64_t *octaves[LATENCY_NR_OCTAVES];
};

struct latency_shard {
	struct latency_sums sums;
	struct latency_hist hist;
};

/**
 * struct latency_store - the allocated part of a tally
 * @shards: set by a worker once the tally is hot
 * @hot_link: in the list of stores that wait for shards
 * @hot_asked: set while it is in that list
 * @heat: events on the shared path, roughly
 * @heat_since: jiffies when @heat last crossed a multiple of its limit
 * @hist: the shared histogram
 */
struct latency_store {
	struct latency_shard __percpu *shards;
	struct llist_node hot_link;
	atomic_t hot_asked;
	unsigned int heat;
	unsigned long heat_since;
	struct latency_hist hist;
};

/* Returns NULL while the store is cold. */
static inline struct latency_shard *latency_shard(const struct latency_store *store, int cpu)
{
	struct latency_shard __percpu *shards = READ_ONCE(store->shards);

	return shards ? per_cpu_ptr(shards, cpu) : NULL;
}

/**
 * struct latency_summary - a private sum of tallies; all zeroes is empty
 * @count: all events
 * @unbucketed: those of them that are in no bucket
 * @total: their sum, or U64_MAX
 * @min: the shortest, if there is any
 * @max: the longest
 * @has_worst: whether @worst is set
 * @worst: the longest event whose circumstances are known
 * @used: a bit for each of @buckets that holds events
 * @buckets: counts, by latency_bucket()
 */
struct latency_summary {
	u64 count;
	u64 unbucketed;
	u64 total;
	u64 min;
	u64 max;
	bool has_worst;
	struct latency_worst worst;
	DECLARE_BITMAP(used, LATENCY_NR_BUCKETS);
	u64 buckets[LATENCY_NR_BUCKETS];
};

/**
 * struct latency_packed - a summary without its empty buckets
 * @count: as in the summary, and likewise for the fields up to @worst
 * @unbucketed: see there
 * @total: see there
 * @min: see there
 * @max: see there
 * @has_worst: see there
 * @worst: see there
 * @nr_buckets: how many follow
 * @buckets: their numbers and counts
 */
struct latency_packed {
	u64 count;
	u64 unbucketed;
	u64 total;
	u64 min;
	u64 max;
	bool has_worst;
	struct latency_worst worst;
	unsigned int nr_buckets;
	struct {
		u64 count;
		unsigned int bucket;
	} buckets[];
};

/* How many low bits of a duration its bucket does not tell. */
static __always_inline unsigned long latency_shift(u64 ns)
{
	u64 value = ns | LATENCY_OCTAVE_SIZE;

	return (BITS_PER_LONG == 64 ? __fls(value) : fls64(value) - 1) - LATENCY_OCTAVE_BITS;
}

/* The bucket of a duration up to S64_MAX. Each one below 64 has its own. */
static __always_inline unsigned long latency_bucket(u64 ns)
{
	unsigned long shift = latency_shift(ns);

	return (shift << LATENCY_OCTAVE_BITS) + (ns >> shift);
}

u64 latency_bucket_low(unsigned int bucket);
u64 latency_bucket_high(unsigned int bucket);

/* Shards hold atomic64_t too, so that one reader serves both layouts. */
static __always_inline local64_t *latency_local(atomic64_t *counter)
{
	BUILD_BUG_ON(sizeof(local64_t) != sizeof(atomic64_t));
	return (local64_t *)counter;
}

static __always_inline bool latency_try_swap(atomic64_t *counter, s64 *old, u64 new, bool local)
{
	return local ? local64_try_cmpxchg(latency_local(counter), old, new) :
		       atomic64_try_cmpxchg_relaxed(counter, old, new);
}

static __always_inline u64 latency_sum(u64 a, u64 b)
{
	return likely(a + b >= a) ? a + b : U64_MAX;
}

static __always_inline void latency_add_total(struct latency_sums *sums, u64 ns, bool local)
{
	s64 old = atomic64_read(&sums->total);

	while (unlikely(!latency_try_swap(&sums->total, &old, latency_sum(old, ns), local)))
		;
}

static __always_inline void latency_count(atomic64_t *counter, bool local)
{
	if (local)
		local64_inc(latency_local(counter));
	else
		atomic64_inc(counter);
}

/* Adds an event that sets no record and whose octave is there, or does nothing. */
static __always_inline bool latency_try_add(struct latency_sums *sums, struct latency_hist *hist,
					    u64 ns, bool local)
{
	unsigned long shift, top;
	atomic64_t *octave;

	if (unlikely(ns > atomic64_read(&sums->max)) ||
	    unlikely(ns < ~(u64)atomic64_read(&sums->not_min)))
		return false;
	/* latency_bucket(), without joining the two halves only to part them again. */
	shift = latency_shift(ns);
	top = ns >> shift;
	octave = READ_ONCE(hist->octaves[shift + top / LATENCY_OCTAVE_SIZE]);
	if (unlikely(!octave))
		return false;

	latency_add_total(sums, ns, local);
	latency_count(&octave[top % LATENCY_OCTAVE_SIZE], local);
	return true;
}

bool latency_try_add_cold(struct latency_sums *sums, struct latency_store *store, u64 ns);

/**
 * latency_tally_try_add() - add an event, if that is routine
 * @tally: the tally; preemption must be off
 * @ns: the duration. One above S64_MAX, such as a negative one, is never routine.
 *
 * On a hot tally this runs no locked instruction and writes no shared cache line.
 *
 * Return: false if nothing was done, and latency_tally_add() has to be called.
 */
static __always_inline bool latency_tally_try_add(struct latency_tally *tally, u64 ns)
{
	struct latency_store *store = READ_ONCE(tally->store);
	struct latency_shard __percpu *shards;
	struct latency_shard *shard;

	if (unlikely(!store))
		return false;
	shards = READ_ONCE(store->shards);
	if (unlikely(!shards))
		return latency_try_add_cold(&tally->sums, store, ns);
	shard = raw_cpu_ptr(shards);
	return latency_try_add(&shard->sums, &shard->hist, ns, true);
}

int latency_tally_init(void);
void latency_tally_exit(void);
bool latency_tally_has_spare(void);
bool latency_tally_has_bucket(const struct latency_tally *tally, u64 ns);
u64 latency_tally_total(const struct latency_tally *tally);
bool latency_tally_add(struct latency_tally *tally, u64 ns, struct latency_hist **beaten);
bool latency_hist_offer_worst(struct latency_hist *hist, const struct latency_worst *event);
void latency_tally_drain(struct latency_tally *to, struct latency_tally *from);
void latency_tally_clear(struct latency_tally *tally);

u64 latency_tally_progress(const struct latency_tally *tally);
void latency_summary_clear(struct latency_summary *summary);
void latency_summary_add_tally(struct latency_summary *summary, const struct latency_tally *tally);
size_t latency_packed_size(const struct latency_summary *summary);
void latency_summary_pack(struct latency_packed *to, const struct latency_summary *from);
void latency_summary_add_packed(struct latency_summary *to, const struct latency_packed *from);
u64 latency_summary_mean(const struct latency_summary *summary);
u64 latency_summary_quantile(const struct latency_summary *summary, unsigned int permille);

#define for_each_latency_bucket(bucket, summary) \
	for_each_set_bit(bucket, (summary)->used, LATENCY_NR_BUCKETS)

/*
 * A sequence count whose writers give up instead of waiting, since the one that
 * they would wait for may be the one that they interrupted. Writers keep
 * preemption off; readers run in task context.
 */
static inline bool latency_seq_try_write(atomic_t *seq)
{
	int old = atomic_read(seq);

	/* Fully ordered; pairs with smp_rmb() in latency_seq_copy(). */
	return !(old & 1) && atomic_try_cmpxchg(seq, &old, old + 1U);
}

static inline void latency_seq_end_write(atomic_t *seq)
{
	/* Pairs with the acquire in latency_seq_copy(). Zero stays "never". */
	atomic_set_release(seq, atomic_read(seq) + 1U ?: 2);
}

bool latency_seq_copy(const atomic_t *seq, void *to, const void *from, size_t size);

#endif /* _LINUX_LATENCY_TALLY_H */
