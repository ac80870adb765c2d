// SPDX-License-Identifier: GPL-2.0
/*
 * Storage has one owner, and outlives the events that use it. A stress test
 * seldom hits these windows, so each test here holds one open or aims at it.
 */
#include <linux/completion.h>
#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/latency_pool.h>
#include <linux/sched/task.h>

#include "../core/parts.h"
#include "helpers.h"

#define LINGER_NS	(500 * NSEC_PER_MSEC)
#define RACE_ROUNDS	(IS_ENABLED(CONFIG_KASAN) ? 3 : 50)
#define RACE_TALLIES	64
#define RACE_OCTAVES	16

/* Runs @work on a second CPU. The test stays on the first, so that both run at once. */
static void start_partner(struct kunit *test, struct work_struct *work, work_func_t fn)
{
	int own = cpumask_first(cpu_online_mask);

	if (num_online_cpus() < 2)
		kunit_skip(test, "needs a second CPU");
	KUNIT_ASSERT_EQ(test, set_cpus_allowed_ptr(current, cpumask_of(own)), 0);
	INIT_WORK(work, fn);
	queue_work_on(cpumask_next(own, cpu_online_mask), system_long_wq, work);
}

/* Stands for an event that is slow on its way through a row. */
static struct {
	struct work_struct work;
	u64 (*watch)(void);
	bool inside;
	bool saw_change;
} straggler;

static void linger(struct work_struct *work)
{
	u64 before, began;

	guard(preempt)();
	before = straggler.watch();
	began = ktime_get_mono_fast_ns();
	/* Pairs with the acquire in expect_to_wait_for_events(). */
	smp_store_release(&straggler.inside, true);
	while ((s64)(ktime_get_mono_fast_ns() - began) < LINGER_NS)
		cpu_relax();
	straggler.saw_change = straggler.watch() != before;
}

/* What @action does must show in @watch, but not while an event is in flight. */
static void expect_to_wait_for_events(struct kunit *test, void (*action)(void), u64 (*watch)(void))
{
	u64 before = watch();
	int tries;

	straggler.watch = watch;
	straggler.inside = false;
	start_partner(test, &straggler.work, linger);
	/* Pairs with the release in linger(). */
	while (!smp_load_acquire(&straggler.inside))
		cond_resched();
	action();
	flush_work(&straggler.work);
	KUNIT_EXPECT_FALSE(test, straggler.saw_change);

	for (tries = 0; tries < 1000 && watch() == before; tries++)
		msleep(20);
	KUNIT_EXPECT_NE(test, watch(), before);
}

static struct code_tag_site *watched_site(void)
{
	return __code_tag_span_site("watched");
}

static void hit(void)
{
	__code_tag_time_stats_record(watched_site(), 1000);
}

static u64 has_storage(void)
{
	return !!READ_ONCE(watched_site()->row.tally.store);
}

static void zero_the_row(void)
{
	tstat_test_write("name watched reset");
}

static void a_reset_waits_for_events_in_flight(struct kunit *test)
{
	hit();
	expect_to_wait_for_events(test, zero_the_row, has_storage);
}

static int hit_once(void *done)
{
	hit();
	kthread_complete_and_exit(done, 0);
}

static void squeeze(void)
{
	latency_memory_set_limit(0);
	guard(preempt)();
	tstat_parts_make_room();
}

/* The row's own tally gets its storage from the part that is folded into it. */
static void an_eviction_waits_for_events_in_flight(struct kunit *test)
{
	static DECLARE_COMPLETION(done);

	CONTROL(test, "name watched split task");
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, kthread_run(hit_once, &done, "latency_mortal"));
	wait_for_completion(&done);
	msleep(100);
	expect_to_wait_for_events(test, squeeze, has_storage);
	KUNIT_EXPECT_EQ(test, tstat_test_row(test, "watched")->count, 1);
}

static void an_interrupted_offer_keeps_others_out(struct kunit *test)
{
	struct latency_hist *hist = kunit_kzalloc(test, sizeof(*hist), GFP_KERNEL);
	const struct latency_worst event = { .ns = 5000 };

	KUNIT_ASSERT_NOT_NULL(test, hist);
	KUNIT_ASSERT_TRUE(test, latency_seq_try_write(&hist->worst_seq));
	KUNIT_EXPECT_FALSE(test, latency_hist_offer_worst(hist, &event));
	KUNIT_EXPECT_EQ(test, hist->worst.ns, 0);

	latency_seq_end_write(&hist->worst_seq);
	KUNIT_EXPECT_TRUE(test, latency_hist_offer_worst(hist, &event));
	KUNIT_EXPECT_EQ(test, hist->worst.ns, 5000);
}

static struct latency_tally rivals[2][RACE_TALLIES];
static atomic_t rivals_ready;

/* Each event takes an object from a reserve. */
static void fill(struct latency_tally *tallies)
{
	struct latency_hist *beaten;
	unsigned int i;

	atomic_inc(&rivals_ready);
	while (atomic_read(&rivals_ready) < ARRAY_SIZE(rivals))
		cond_resched();

	guard(preempt)();
	for (i = 0; i < RACE_TALLIES * RACE_OCTAVES; i++)
		latency_tally_add(&tallies[i % RACE_TALLIES], 64ULL << i / RACE_TALLIES, &beaten);
}

static void fill_second(struct work_struct *work)
{
	fill(rivals[1]);
}

static void two_cpus_never_take_the_same_storage(struct kunit *test)
{
	struct latency_summary *sum = kunit_kzalloc(test, sizeof(*sum), GFP_KERNEL);
	static struct work_struct work;
	unsigned int round, i;

	KUNIT_ASSERT_NOT_NULL(test, sum);
	for (round = 0; round < RACE_ROUNDS; round++) {
		latency_pool_refill();
		atomic_set(&rivals_ready, 0);
		start_partner(test, &work, fill_second);
		fill(rivals[0]);
		flush_work(&work);

		/* A counter with two owners shows in both. Then nothing may be freed. */
		for (i = 0; i < RACE_TALLIES; i++) {
			latency_summary_clear(sum);
			latency_summary_add_tally(sum, &rivals[0][i]);
			latency_summary_add_tally(sum, &rivals[1][i]);
			KUNIT_ASSERT_EQ(test, sum->count, 2 * RACE_OCTAVES);
		}
		for (i = 0; i < RACE_TALLIES; i++) {
			latency_tally_clear(&rivals[0][i]);
			latency_tally_clear(&rivals[1][i]);
		}
	}
}

static struct kunit_case ownership_cases[] = {
	KUNIT_CASE_SLOW(a_reset_waits_for_events_in_flight),
	KUNIT_CASE_SLOW(an_eviction_waits_for_events_in_flight),
	KUNIT_CASE(an_interrupted_offer_keeps_others_out),
	KUNIT_CASE_SLOW(two_cpus_never_take_the_same_storage),
	{ }
};

static struct kunit_suite ownership_suite = {
	.name = "latency_ownership",
	.init = tstat_test_init,
	.exit = tstat_test_exit,
	.test_cases = ownership_cases,
};

kunit_test_suite(ownership_suite);
