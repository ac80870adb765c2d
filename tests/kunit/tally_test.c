// SPDX-License-Identifier: GPL-2.0
/* The tally by itself: buckets, sums and quantiles, against sorted arrays. */
#include <linux/delay.h>
#include <linux/latency_pool.h>
#include <linux/prandom.h>
#include <linux/sort.h>

#include "helpers.h"

#define DAY_NS		(24ULL * 3600 * NSEC_PER_SEC)
#define MAX_SAMPLES	3000

struct fixture {
	struct latency_tally tally, second;
	struct latency_summary summary;
	u64 samples[MAX_SAMPLES];
};

static int fixture_init(struct kunit *test)
{
	test->priv = kunit_kzalloc(test, sizeof(struct fixture), GFP_KERNEL);
	return test->priv ? tstat_test_init(test) : -ENOMEM;
}

static void fixture_exit(struct kunit *test)
{
	struct fixture *f = test->priv;

	latency_tally_clear(&f->tally);
	latency_tally_clear(&f->second);
	tstat_test_exit(test);
}

static void add(struct latency_tally *tally, u64 ns, unsigned int times)
{
	struct latency_worst worst = { .ns = ns, .pid = ns & 0xffff };

	while (times--) {
		struct latency_hist *beaten = NULL;

		preempt_disable();
		if (!latency_tally_try_add(tally, ns))
			latency_tally_add(tally, ns, &beaten);
		if (beaten)
			latency_hist_offer_worst(beaten, &worst);
		preempt_enable();
	}
}

static struct latency_summary *summarise(struct fixture *f)
{
	latency_summary_clear(&f->summary);
	latency_summary_add_tally(&f->summary, &f->tally);
	return &f->summary;
}

/* Returns how many events of @ns it took. */
static unsigned int make_hot(struct kunit *test, struct latency_tally *tally, u64 ns)
{
	unsigned int events = 0;

	do {
		KUNIT_ASSERT_LT(test, events, 1000000);
		add(tally, ns, 4096);
		events += 4096;
		msleep(20);
	} while (!READ_ONCE(tally->store->shards));
	return events;
}

static void buckets_tile_all_durations(struct kunit *test)
{
	unsigned int bucket;
	u64 next = 0;

	for (bucket = 0; bucket < LATENCY_NR_BUCKETS; bucket++) {
		u64 low = latency_bucket_low(bucket), high = latency_bucket_high(bucket);

		KUNIT_ASSERT_EQ(test, low, next);
		KUNIT_ASSERT_EQ(test, latency_bucket(low), bucket);
		KUNIT_ASSERT_EQ(test, latency_bucket(high), bucket);
		KUNIT_ASSERT_LE(test, high - low, low / 32);
		next = high + 1;
	}
	KUNIT_EXPECT_EQ(test, next - 1, (u64)S64_MAX);
}

static u64 random_below(struct rnd_state *rnd, u64 limit)
{
	u64 value;

	prandom_bytes_state(rnd, &value, sizeof(value));
	div64_u64_rem(value, limit, &value);
	return value;
}

static u64 draw(struct rnd_state *rnd, unsigned int shape)
{
	switch (shape) {
	case 0:	/* uniform */
		return 1 + random_below(rnd, NSEC_PER_MSEC);
	case 1:	/* every octave alike, from 1 ns to 24 h */
		return 1 + random_below(rnd, DAY_NS >> random_below(rnd, 47));
	case 2:	/* two peaks */
		return (random_below(rnd, 10) ? 5000 : 80000000) + random_below(rnd, 900);
	case 3:	/* a heavy tail */
		return div64_u64(DAY_NS, 1 + random_below(rnd, NSEC_PER_SEC));
	default: /* either side of the octaves' edges */
		return BIT_ULL(1 + random_below(rnd, 46)) - 1 + random_below(rnd, 3);
	}
}

static int compare_u64(const void *a, const void *b)
{
	return *(u64 *)a < *(u64 *)b ? -1 : *(u64 *)a > *(u64 *)b;
}

static void quantiles_match_a_sorted_array(struct kunit *test)
{
	struct fixture *f = test->priv;
	struct latency_summary *sum;
	struct rnd_state rnd;
	unsigned int seed, i, count, permille;

	for (seed = 1; seed <= 100; seed++) {
		u64 total = 0;

		prandom_seed_state(&rnd, seed);
		count = 1 + random_below(&rnd, seed % 3 ? MAX_SAMPLES : 12);
		for (i = 0; i < count; i++) {
			f->samples[i] = draw(&rnd, seed % 5);
			total += f->samples[i];
			add(&f->tally, f->samples[i], 1);
		}
		sort(f->samples, count, sizeof(u64), compare_u64, NULL);

		sum = summarise(f);
		KUNIT_ASSERT_EQ_MSG(test, sum->count, count, "seed %u", seed);
		KUNIT_ASSERT_EQ(test, sum->unbucketed, 0);
		KUNIT_ASSERT_EQ(test, sum->total, total);
		KUNIT_ASSERT_EQ(test, sum->min, f->samples[0]);
		KUNIT_ASSERT_EQ(test, sum->max, f->samples[count - 1]);
		KUNIT_ASSERT_EQ(test, sum->worst.ns, sum->max);
		KUNIT_ASSERT_TRUE(test, tstat_test_is_ordered(sum));
		for (permille = 1; permille <= 1000; permille++) {
			u64 got = latency_summary_quantile(sum, permille);
			u64 want = f->samples[DIV_ROUND_UP(count * permille, 1000) - 1];

			KUNIT_ASSERT_LE_MSG(test, abs_diff(got, want), want / 64,
					    "seed %u, permille %u", seed, permille);
		}
		latency_tally_clear(&f->tally);
		latency_pool_refill();
	}
}

static void equal_events_have_equal_quantiles(struct kunit *test)
{
	struct fixture *f = test->priv;
	unsigned int permille;

	add(&f->tally, 268, 1000);
	for (permille = 100; permille <= 1000; permille += 100)
		KUNIT_EXPECT_EQ(test, latency_summary_quantile(summarise(f), permille), 268);

	/* 268 is also its bucket's midpoint, which would hide a missing clamp. */
	latency_tally_clear(&f->tally);
	add(&f->tally, 1000001, 1000);
	KUNIT_EXPECT_EQ(test, latency_summary_quantile(summarise(f), 500), 1000001);
}

static void one_stall_is_the_last_rank_only(struct kunit *test)
{
	struct fixture *f = test->priv;

	add(&f->tally, 1000, 99);
	add(&f->tally, 4ULL * NSEC_PER_SEC, 1);
	EXPECT_NEAR(test, latency_summary_quantile(summarise(f), 990), 1000);
	KUNIT_EXPECT_EQ(test, latency_summary_quantile(&f->summary, 999), 4ULL * NSEC_PER_SEC);
	KUNIT_EXPECT_EQ(test, f->summary.max, 4ULL * NSEC_PER_SEC);
}

static void extreme_durations_sum_exactly(struct kunit *test)
{
	struct fixture *f = test->priv;

	add(&f->tally, 0, 1);
	KUNIT_EXPECT_TRUE(test, summarise(f)->has_worst);
	add(&f->tally, 12ULL * NSEC_PER_SEC, 1);
	add(&f->tally, 30 * DAY_NS, 1);
	KUNIT_EXPECT_EQ(test, summarise(f)->count, 3);
	KUNIT_EXPECT_EQ(test, f->summary.total, 12ULL * NSEC_PER_SEC + 30 * DAY_NS);
	KUNIT_EXPECT_EQ(test, f->summary.min, 0);
	KUNIT_EXPECT_EQ(test, f->summary.max, 30 * DAY_NS);
}

static void total_saturates(struct kunit *test)
{
	struct fixture *f = test->priv;

	add(&f->tally, S64_MAX, 2);
	KUNIT_EXPECT_EQ(test, summarise(f)->total, U64_MAX - 1);
	add(&f->tally, S64_MAX, 3);
	KUNIT_EXPECT_EQ(test, summarise(f)->total, U64_MAX);
	KUNIT_EXPECT_EQ(test, latency_summary_mean(&f->summary), (u64)S64_MAX);

	/* Again in a shard, and in the sum of shard and shared part. */
	make_hot(test, &f->tally, 1);
	add(&f->tally, S64_MAX, 5);
	KUNIT_EXPECT_EQ(test, summarise(f)->total, U64_MAX);
}

static void sums_are_exact_without_storage(struct kunit *test)
{
	struct fixture *f = test->priv;

	add(&f->tally, 1000, 5);
	latency_memory_set_limit(0);
	add(&f->tally, 1001, 1);
	add(&f->tally, 7, 2);
	add(&f->tally, 900000, 1);
	KUNIT_EXPECT_EQ(test, summarise(f)->count, 9);
	KUNIT_EXPECT_EQ(test, f->summary.unbucketed, 3);
	KUNIT_EXPECT_EQ(test, f->summary.total, 906015);
	KUNIT_EXPECT_EQ(test, f->summary.min, 7);
	KUNIT_EXPECT_EQ(test, f->summary.max, 900000);
	KUNIT_EXPECT_TRUE(test, tstat_test_is_ordered(&f->summary));

	latency_tally_clear(&f->tally);
	add(&f->tally, 10, 10);
	add(&f->tally, 30, 10);
	KUNIT_EXPECT_EQ(test, summarise(f)->unbucketed, 20);
	KUNIT_EXPECT_EQ(test, f->summary.total, 400);
	KUNIT_EXPECT_TRUE(test, tstat_test_is_ordered(&f->summary));
}

static void a_burst_of_new_tallies_loses_nothing(struct kunit *test)
{
	struct latency_tally *tallies = kunit_kcalloc(test, 60, sizeof(*tallies), GFP_KERNEL);
	unsigned int i, octave;
	unsigned long flags;

	KUNIT_ASSERT_NOT_NULL(test, tallies);
	local_irq_save(flags);
	for (i = 0; i < 60; i++)
		for (octave = 0; octave <= 46; octave++)
			add(&tallies[i], BIT_ULL(octave), 1);
	local_irq_restore(flags);

	for (i = 0; i < 60; i++) {
		KUNIT_EXPECT_EQ(test, atomic64_read(&tallies[i].unbucketed), 0);
		latency_tally_clear(&tallies[i]);
	}
}

static void turning_hot_keeps_every_event(struct kunit *test)
{
	struct fixture *f = test->priv;
	u64 events;

	add(&f->tally, 2000, 500);
	msleep(50);
	KUNIT_EXPECT_FALSE(test, READ_ONCE(f->tally.store->shards));

	events = 500 + make_hot(test, &f->tally, 2000);
	add(&f->tally, 2000, 100);
	add(&f->tally, 1999, 1);
	add(&f->tally, 2001, 1);
	KUNIT_EXPECT_EQ(test, summarise(f)->count, events + 102);
	KUNIT_EXPECT_EQ(test, f->summary.total, (events + 102) * 2000);
	KUNIT_EXPECT_EQ(test, f->summary.min, 1999);
	KUNIT_EXPECT_EQ(test, f->summary.max, 2001);
	KUNIT_EXPECT_EQ(test, f->summary.worst.pid, 2001);
}

static void draining_needs_no_memory(struct kunit *test)
{
	struct fixture *f = test->priv;
	u64 events = make_hot(test, &f->second, 100);

	add(&f->second, 50000, 3);
	add(&f->tally, 100, 1);
	add(&f->tally, 9, 1);
	latency_memory_set_limit(0);
	latency_tally_drain(&f->tally, &f->second);

	KUNIT_EXPECT_EQ(test, summarise(f)->count, events + 5);
	KUNIT_EXPECT_EQ(test, f->summary.unbucketed, 0);
	KUNIT_EXPECT_EQ(test, f->summary.total, events * 100 + 150109);
	KUNIT_EXPECT_EQ(test, f->summary.buckets[latency_bucket(100)], events + 1);
	KUNIT_EXPECT_EQ(test, f->summary.min, 9);
	KUNIT_EXPECT_EQ(test, f->summary.worst.pid, 50000);
	KUNIT_EXPECT_NULL(test, f->second.store);
}

static struct kunit_case tally_cases[] = {
	KUNIT_CASE(buckets_tile_all_durations),
	KUNIT_CASE_SLOW(quantiles_match_a_sorted_array),
	KUNIT_CASE(equal_events_have_equal_quantiles),
	KUNIT_CASE(one_stall_is_the_last_rank_only),
	KUNIT_CASE(extreme_durations_sum_exactly),
	KUNIT_CASE(total_saturates),
	KUNIT_CASE(sums_are_exact_without_storage),
	KUNIT_CASE(a_burst_of_new_tallies_loses_nothing),
	KUNIT_CASE(turning_hot_keeps_every_event),
	KUNIT_CASE(draining_needs_no_memory),
	{ }
};

static struct kunit_suite tally_suite = {
	.name = "latency_tally",
	.init = fixture_init,
	.exit = fixture_exit,
	.test_cases = tally_cases,
};

kunit_test_suite(tally_suite);
