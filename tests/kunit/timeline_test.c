// SPDX-License-Identifier: GPL-2.0
/* A timeline's accounts, against the stays that went into it. */
#include <kunit/test.h>
#include <linux/prandom.h>

#include "../blame/timeline.h"

#define MS	((u64)NSEC_PER_MSEC)

static struct tstat_timeline *new_timeline(struct kunit *test)
{
	struct tstat_timeline *timeline = kunit_kzalloc(test, sizeof(*timeline), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, timeline);
	tstat_timeline_restart(timeline, 1000);
	return timeline;
}

/* A run in which @spans begin, and then a sleep in @row. */
static void add_stay(struct tstat_timeline *timeline, u64 run, unsigned int spans, u32 row,
		     u64 sleep)
{
	union tstat_cause cause = { .what = TSTAT_SLEEP, .row = row };

	tstat_timeline_retire(timeline);
	timeline->blocked.lead = run;
	timeline->blocked.ns = run + sleep;
	timeline->blocked.spans = spans;
	tstat_add_portion(&timeline->blocked, cause, sleep);
	timeline->end += run + sleep;
}

/* Since stamp @from: the time in @row, or with 0 all time. */
static u64 time_since(const struct tstat_timeline *timeline, u64 from, u32 row)
{
	struct tstat_account account = { };
	struct tstat_portion *portion;
	u64 ns;

	tstat_timeline_read(timeline, from, timeline->end, &account);
	ns = row ? 0 : account.rest;
	for_each_portion(portion, &account)
		if (!row || portion->cause.row == row)
			ns += portion->ns;
	return ns;
}

static void any_window_adds_up(struct kunit *test)
{
	struct tstat_timeline *timeline = new_timeline(test);
	struct rnd_state rnd;
	unsigned int stay;
	u64 from;

	prandom_seed_state(&rnd, 22);
	for (stay = 0; stay < 5000; stay++) {
		u32 choice = prandom_u32_state(&rnd);

		add_stay(timeline, prandom_u32_state(&rnd) >> choice % 32, choice % 50 == 0,
			 1 + choice % 19, 1 + (u64)(prandom_u32_state(&rnd) >> choice / 32 % 32));
		from = timeline->end - (timeline->end >> choice / 1024 % 30);
		KUNIT_ASSERT_EQ(test, time_since(timeline, from, 0), timeline->end - from);
	}
}

static void nested_spans_get_nothing_from_before_them(struct kunit *test)
{
	struct tstat_timeline *timeline = new_timeline(test);
	unsigned int stay, depth;
	u64 starts[3], brief;

	for (stay = 0; stay < 1000; stay++)
		add_stay(timeline, 1000, 0, 1 + stay % 4, MS * (1 + stay % 7));
	for (depth = 0; depth < ARRAY_SIZE(starts); depth++) {
		starts[depth] = timeline->end + 400;
		add_stay(timeline, 1000, 1, 10 + depth, MS);
		/* Each of these has a span of its own. */
		for (stay = 1; stay < 300; stay++) {
			brief = timeline->end + 10;
			add_stay(timeline, 1000, 1, 10 + depth, MS);
			tstat_timeline_close_span(timeline, brief);
		}
	}
	for (depth = 0; depth < ARRAY_SIZE(starts); depth++) {
		KUNIT_EXPECT_EQ(test, time_since(timeline, starts[depth], 10 + depth), 300 * MS);
		KUNIT_EXPECT_EQ(test, time_since(timeline, starts[depth], 9 + depth), 0);
	}
}

/* As a helper's, which does not know that somebody has begun to wait for it. */
static void a_change_of_work_is_found_without_a_span(struct kunit *test)
{
	struct tstat_timeline *timeline = new_timeline(test);
	unsigned int stay;
	u64 from;

	for (stay = 0; stay < 1000; stay++)
		add_stay(timeline, MS, 0, 1 + stay % 2, stay % 10 ? 5 * MS : 500 * MS);
	from = timeline->end;
	for (stay = 0; stay < 200; stay++)
		add_stay(timeline, MS, 0, stay < 100 ? 3 : 4, 3 * MS);
	KUNIT_EXPECT_GT(test, time_since(timeline, from, 3), 270 * MS);
	KUNIT_EXPECT_GT(test, time_since(timeline, from, 4), 270 * MS);
}

static void a_commit_gets_nothing_of_the_idle_time_before_it(struct kunit *test)
{
	struct tstat_timeline *timeline = new_timeline(test);
	unsigned int commit, step;
	u64 woken;

	for (commit = 0; commit < 3; commit++) {
		add_stay(timeline, 1000, 0, 1, 300 * MS);
		timeline->blocked.of->cause.what = TSTAT_IDLE_ISLEEP;
		woken = timeline->end;
		for (step = 0; step < 8; step++)
			add_stay(timeline, 1000, 0, 2 + step % 4, 400 * MS);
		KUNIT_EXPECT_EQ(test, time_since(timeline, woken, 1), 0);
	}
}

static struct kunit_case timeline_cases[] = {
	KUNIT_CASE(any_window_adds_up),
	KUNIT_CASE(nested_spans_get_nothing_from_before_them),
	KUNIT_CASE(a_change_of_work_is_found_without_a_span),
	KUNIT_CASE(a_commit_gets_nothing_of_the_idle_time_before_it),
	{ }
};

static struct kunit_suite timeline_suite = {
	.name = "latency_timeline",
	.test_cases = timeline_cases,
};

kunit_test_suite(timeline_suite);
