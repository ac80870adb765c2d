// SPDX-License-Identifier: GPL-2.0
/* The writing side of a tally. <linux/latency_tally.h> has the rules. */
#include <linux/cleanup.h>
#include <linux/jiffies.h>
#include <linux/latency_pool.h>
#include <linux/latency_tally.h>
#include <linux/mutex.h>

/* This many events within a second make a tally hot. */
#define HOT_EVENTS	1024

/* At its low mark, this still holds every octave up to 24 h for 64 tallies. */
static struct latency_pool octave_pool = {
	.name = "latency_octave",
	.size = LATENCY_OCTAVE_SIZE * sizeof(atomic64_t),
	.depth = 4096,
};

static struct latency_pool store_pool = {
	.name = "latency_store",
	.size = sizeof(struct latency_store),
	.depth = 512,
};

static void shard_work(struct work_struct *work);
static DEFINE_LATENCY_WORK(shard_job, shard_work, 0);
static LLIST_HEAD(hot_stores);
/* Held while stores are off that list but not yet dealt with. */
static DEFINE_MUTEX(hot_mutex);

/**
 * latency_tally_init() - fill the reserves
 *
 * Events before this are unbucketed.
 *
 * Return: 0 or -ENOMEM.
 */
int latency_tally_init(void)
{
	int err = latency_pool_start(&store_pool) ?: latency_pool_start(&octave_pool);

	if (err)
		latency_tally_exit();
	return err;
}

/**
 * latency_tally_exit() - undo latency_tally_init(), once all tallies are cleared
 */
void latency_tally_exit(void)
{
	latency_work_stop(&shard_job);
	latency_pool_stop(&octave_pool);
	latency_pool_stop(&store_pool);
}

/**
 * latency_tally_has_spare() - tell whether a tally that is only a detail may grow
 *
 * Return: true if that would leave storage for the others.
 */
bool latency_tally_has_spare(void)
{
	return latency_pool_has_spare(&store_pool) && latency_pool_has_spare(&octave_pool);
}

/**
 * latency_tally_has_bucket() - tell whether an event needs no new storage
 * @tally: the tally; preemption must be off
 * @ns: the duration, at most S64_MAX
 *
 * Return: true if its bucket is there.
 */
bool latency_tally_has_bucket(const struct latency_tally *tally, u64 ns)
{
	unsigned int octave = latency_bucket(ns) / LATENCY_OCTAVE_SIZE;
	const struct latency_store *store = READ_ONCE(tally->store);
	const struct latency_shard *shard;

	if (!store)
		return false;
	shard = latency_shard(store, raw_smp_processor_id());
	return (shard && READ_ONCE(shard->hist.octaves[octave])) ||
	       READ_ONCE(store->hist.octaves[octave]);
}

/**
 * latency_tally_total() - read the sum of a tally's durations alone
 * @tally: the tally
 *
 * Return: the sum, or U64_MAX.
 */
u64 latency_tally_total(const struct latency_tally *tally)
{
	const struct latency_store *store = READ_ONCE(tally->store);
	u64 total = atomic64_read(&tally->sums.total);
	const struct latency_shard *shard;
	int cpu;

	for_each_possible_cpu(cpu) {
		shard = store ? latency_shard(store, cpu) : NULL;
		if (!shard)
			break;
		total = latency_sum(total, atomic64_read(&shard->sums.total));
	}
	return total;
}

static size_t shards_size(void)
{
	return sizeof(struct latency_shard) * num_possible_cpus();
}

static void add_shards(struct latency_store *store)
{
	struct latency_shard __percpu *shards;

	if (store->shards || !latency_memory_charge_spare(shards_size()))
		return;
	shards = alloc_percpu_gfp(struct latency_shard, GFP_KERNEL | __GFP_NOWARN);
	if (!shards) {
		latency_memory_uncharge(shards_size());
		return;
	}
	/* Publishes the zeroes to each READ_ONCE() of the pointer. */
	smp_store_release(&store->shards, shards);
}

static void shard_hot_stores(void)
{
	struct latency_store *store, *next;

	guard(mutex)(&hot_mutex);
	llist_for_each_entry_safe(store, next, llist_del_all(&hot_stores), hot_link) {
		add_shards(store);
		/* Pairs with the xchg in add_heat(), which reuses the link. */
		atomic_set_release(&store->hot_asked, 0);
	}
}

static void shard_work(struct work_struct *work)
{
	latency_work_start(&shard_job);
	shard_hot_stores();
}

/* Racy on purpose: a lost update only makes the tally turn hot a little later. */
static void add_heat(struct latency_store *store)
{
	unsigned int heat = READ_ONCE(store->heat);
	unsigned long now;

	WRITE_ONCE(store->heat, heat + 1);
	if (likely(heat % HOT_EVENTS))
		return;

	now = jiffies;
	if (heat && now - READ_ONCE(store->heat_since) <= HZ) {
		if (!atomic_xchg(&store->hot_asked, 1))
			llist_add(&store->hot_link, &hot_stores);
		latency_work_ask(&shard_job);
	}
	WRITE_ONCE(store->heat_since, now);
}

/* The shared half of latency_tally_try_add(). It leaves a check of the heat alone. */
bool latency_try_add_cold(struct latency_sums *sums, struct latency_store *store, u64 ns)
{
	unsigned int heat = READ_ONCE(store->heat);

	if (unlikely(!(heat % HOT_EVENTS)) || !latency_try_add(sums, &store->hist, ns, false))
		return false;
	WRITE_ONCE(store->heat, heat + 1);
	return true;
}

static __always_inline void raise_to(atomic64_t *counter, u64 value, bool local)
{
	s64 old = atomic64_read(counter);

	while (unlikely(value > (u64)old) && !latency_try_swap(counter, &old, value, local))
		;
}

static __always_inline void add_event(struct latency_sums *sums, atomic64_t *counter,
				      u64 ns, bool local)
{
	raise_to(&sums->not_min, ~ns, local);
	raise_to(&sums->max, ns, local);
	latency_add_total(sums, ns, local);
	/* Whoever counts an event has it in the sums; pairs with read_sums(). */
	smp_wmb();
	latency_count(counter, local);
}

static __always_inline atomic64_t *find_counter(struct latency_hist *hist, unsigned int bucket,
						bool local)
{
	atomic64_t **where = &hist->octaves[bucket / LATENCY_OCTAVE_SIZE];
	atomic64_t *octave = READ_ONCE(*where);

	if (unlikely(!octave)) {
		/* A shard only saves time, so it leaves the last storage to others. */
		if (local && !(latency_pool_has_spare(&octave_pool) && latency_memory_has_plenty()))
			return NULL;
		octave = latency_pool_install(&octave_pool, (void **)where);
		if (!octave)
			return NULL;
	}
	return &octave[bucket % LATENCY_OCTAVE_SIZE];
}

static bool beats_worst(const struct latency_hist *hist, u64 ns)
{
	/* Only a hint: the offer compares again, under the sequence count. */
	return unlikely(ns > data_race(hist->worst.ns) || !atomic_read(&hist->worst_seq));
}

/**
 * latency_tally_add() - add an event
 * @tally: the tally
 * @ns: the duration, at most S64_MAX
 * @beaten: set if the event is the longest in a histogram, and else left alone.
 *	    The caller then owes that histogram a latency_hist_offer_worst().
 *
 * Context: any, with preemption off.
 * Return: false if it found no bucket. It is in the count and the sums anyway.
 */
bool latency_tally_add(struct latency_tally *tally, u64 ns, struct latency_hist **beaten)
{
	struct latency_store *store = READ_ONCE(tally->store);
	unsigned int bucket = latency_bucket(ns);
	struct latency_shard __percpu *shards;
	atomic64_t *counter;

	if (unlikely(!store)) {
		store = latency_pool_install(&store_pool, (void **)&tally->store);
		if (!store) {
			add_event(&tally->sums, &tally->unbucketed, ns, false);
			return false;
		}
	}

	shards = READ_ONCE(store->shards);
	if (shards) {
		struct latency_shard *shard = raw_cpu_ptr(shards);

		counter = find_counter(&shard->hist, bucket, true);
		if (counter) {
			add_event(&shard->sums, counter, ns, true);
			if (beats_worst(&shard->hist, ns))
				*beaten = &shard->hist;
			return true;
		}
		/* The shared histogram may have the octave that the shard lacks. */
	} else {
		add_heat(store);
	}

	counter = find_counter(&store->hist, bucket, false);
	add_event(&tally->sums, counter ?: &tally->unbucketed, ns, false);
	if (beats_worst(&store->hist, ns))
		*beaten = &store->hist;
	return counter;
}

/**
 * latency_hist_offer_worst() - keep an event's circumstances if it is the longest
 * @hist: what latency_tally_add() named
 * @event: the circumstances
 *
 * Context: any, with preemption off.
 * Return: false if another offer was under way, so that this one was missed.
 */
bool latency_hist_offer_worst(struct latency_hist *hist, const struct latency_worst *event)
{
	if (!latency_seq_try_write(&hist->worst_seq))
		return false;
	if (event->ns >= hist->worst.ns)
		hist->worst = *event;
	latency_seq_end_write(&hist->worst_seq);
	return true;
}

static void drain_sums(struct latency_sums *to, const struct latency_sums *from)
{
	raise_to(&to->not_min, atomic64_read(&from->not_min), false);
	raise_to(&to->max, atomic64_read(&from->max), false);
	latency_add_total(to, atomic64_read(&from->total), false);
}

/* Hands over the octaves that @to lacks, so that draining needs no memory. */
static void drain_hist(struct latency_hist *to, struct latency_hist *from)
{
	unsigned int octave, i;
	atomic64_t *counters;

	for (octave = 0; octave < LATENCY_NR_OCTAVES; octave++) {
		if (!from->octaves[octave])
			continue;
		counters = cmpxchg(&to->octaves[octave], NULL, from->octaves[octave]);
		if (!counters) {
			from->octaves[octave] = NULL;
			continue;
		}
		for (i = 0; i < LATENCY_OCTAVE_SIZE; i++)
			atomic64_add(atomic64_read(&from->octaves[octave][i]), &counters[i]);
	}

	if (!atomic_read(&from->worst_seq))
		return;
	guard(preempt)();
	while (!latency_hist_offer_worst(to, &from->worst))
		cpu_relax();
}

/**
 * latency_tally_drain() - move all events from one tally to another
 * @to: may be added to meanwhile, but not read
 * @from: must be quiet; it is left empty
 */
void latency_tally_drain(struct latency_tally *to, struct latency_tally *from)
{
	struct latency_store *store = from->store, *target;
	int cpu;

	drain_sums(&to->sums, &from->sums);
	atomic64_add(atomic64_read(&from->unbucketed), &to->unbucketed);

	target = store ? cmpxchg(&to->store, NULL, store) : NULL;
	if (target) {
		drain_hist(&target->hist, &store->hist);
		for_each_possible_cpu(cpu) {
			struct latency_shard *shard = latency_shard(store, cpu);

			if (!shard)
				break;
			drain_sums(&to->sums, &shard->sums);
			drain_hist(&target->hist, &shard->hist);
		}
	} else {
		from->store = NULL;
	}
	latency_tally_clear(from);
}

static void free_octaves(struct latency_hist *hist)
{
	unsigned int octave;

	for (octave = 0; octave < LATENCY_NR_OCTAVES; octave++)
		latency_pool_free(&octave_pool, hist->octaves[octave]);
}

/**
 * latency_tally_clear() - empty a tally and free its storage
 * @tally: must be quiet
 */
void latency_tally_clear(struct latency_tally *tally)
{
	struct latency_store *store = tally->store;
	int cpu;

	memset(tally, 0, sizeof(*tally));
	if (!store)
		return;

	/* Pairs with the release in shard_hot_stores(), its last touch of a store. */
	if (atomic_read_acquire(&store->hot_asked))
		shard_hot_stores();
	if (store->shards) {
		for_each_possible_cpu(cpu)
			free_octaves(&latency_shard(store, cpu)->hist);
		free_percpu(store->shards);
		latency_memory_uncharge(shards_size());
	}
	free_octaves(&store->hist);
	latency_pool_free(&store_pool, store);
}
