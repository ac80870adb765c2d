// SPDX-License-Identifier: GPL-2.0
/* The annotation macros, and the text that their rows become. */
#include <linux/delay.h>
#include <linux/wait.h>

#include "helpers.h"

static void a_span_is_as_long_as_its_code(struct kunit *test)
{
	u64 before = ktime_get_ns(), outside;

	code_tag_time_stats_start(t);

	msleep(20);
	code_tag_time_stats_finish(t, "sleep");
	outside = ktime_get_ns() - before;

	KUNIT_EXPECT_EQ(test, tstat_test_row(test, "sleep")->count, 1);
	KUNIT_EXPECT_GE(test, tstat_test_row(test, "sleep")->total, 10 * NSEC_PER_MSEC);
	KUNIT_EXPECT_LE(test, tstat_test_row(test, "sleep")->total, outside + outside / 50);
}

static void a_stamp_may_be_finished_twice(struct kunit *test)
{
	const u64 stamp = code_tag_time_stats_now();

	KUNIT_ASSERT_NE(test, stamp, 0);
	code_tag_time_stats_finish(stamp, "first");
	msleep(20);
	code_tag_time_stats_finish(stamp, "second");
	KUNIT_EXPECT_GT(test, tstat_test_row(test, "second")->total,
			tstat_test_row(test, "first")->total + 10 * NSEC_PER_MSEC);
}

static void an_unstarted_span_is_no_event(struct kunit *test)
{
	u64 never = 0, early = code_tag_time_stats_now(), disabled;

	code_tag_time_stats_finish(never, "unstarted");
	CONTROL(test, "disable");
	disabled = code_tag_time_stats_now();
	code_tag_time_stats_finish(early, "unstarted");
	code_tag_time_stats_record(5, "unstarted");
	CONTROL(test, "enable");
	code_tag_time_stats_finish(disabled, "unstarted");

	KUNIT_EXPECT_EQ(test, disabled, 0);
	KUNIT_EXPECT_EQ(test, tstat_test_row(test, "unstarted")->count, 0);
}

static void a_negative_duration_is_counted_as_lost(struct kunit *test)
{
	u64 future = code_tag_time_stats_now() + 3600ULL * NSEC_PER_SEC;
	u64 lost = tstat_counter_read(TSTAT_LOST_NEGATIVE);

	code_tag_time_stats_finish(future, "negative");
	code_tag_time_stats_record(-1, "negative");
	code_tag_time_stats_record(S64_MIN, "negative");
	KUNIT_EXPECT_EQ(test, tstat_test_row(test, "negative")->count, 0);
	KUNIT_EXPECT_GE(test, tstat_counter_read(TSTAT_LOST_NEGATIVE), lost + 3);
}

static noinline void recurse(unsigned int depth)
{
	code_tag_time_stats_scope("recursion");
	u64 until = ktime_get_ns() + NSEC_PER_MSEC;

	while (ktime_get_ns() < until)
		cpu_relax();
	if (depth == 1)
		return;
	recurse(depth - 1);
}

static void each_recursion_has_its_own_length(struct kunit *test)
{
	struct latency_summary *row;

	recurse(50);
	row = tstat_test_row(test, "recursion");
	KUNIT_EXPECT_EQ(test, row->count, 50);
	KUNIT_EXPECT_GE(test, row->max, row->min + 48 * NSEC_PER_MSEC);
	KUNIT_EXPECT_GE(test, row->total, 1250ULL * NSEC_PER_MSEC);
}

static void a_scope_ends_on_every_path(struct kunit *test)
{
	int i;

	for (i = 0; ; i++) {
		code_tag_time_stats_scope("paths");
		code_tag_time_stats_scope("paths");

		if (i == 0)
			continue;
		if (i == 2)
			goto out;
	}
out:
	KUNIT_EXPECT_EQ(test, tstat_test_row(test, "paths")->count, 6);
}

static void a_span_survives_a_change_of_clock(struct kunit *test)
{
	u64 before = ktime_get_ns(), outside;

	code_tag_time_stats_start(t);

	tstat_clock_hold_monotonic();
	msleep(20);
	code_tag_time_stats_finish(t, "clocks");
	tstat_clock_release_monotonic();
	code_tag_time_stats_finish(t, "clocks");
	outside = ktime_get_ns() - before;

	KUNIT_EXPECT_EQ(test, tstat_test_row(test, "clocks")->count, 2);
	KUNIT_EXPECT_GE(test, tstat_test_row(test, "clocks")->min, 10 * NSEC_PER_MSEC);
	KUNIT_EXPECT_LE(test, tstat_test_row(test, "clocks")->max, outside + outside / 50);
}

static noinline void finish_at_one_site(u64 stamp)
{
	code_tag_time_stats_finish(stamp, "jump");
}

/* Moving the offset looks just like a counter that has jumped. */
static void a_jump_of_the_clock_is_in_no_row(struct kunit *test)
{
	u64 lost = tstat_counter_read(TSTAT_LOST_CLOCK), early = code_tag_time_stats_now();
	int tries;

	if (!tstat_on_sched_clock())
		kunit_skip(test, "stamps come from the monotonic clock");

	WRITE_ONCE(tstat_sched_offset, tstat_sched_offset + 3600ULL * NSEC_PER_SEC);
	finish_at_one_site(early);
	for (tries = 0; tries < 1000 && !tstat_clock_vouches(code_tag_time_stats_now()); tries++)
		msleep(20);
	/* Nor once the jump has been noticed, for a span that was open across it. */
	finish_at_one_site(early);
	KUNIT_EXPECT_EQ(test, tstat_test_row(test, "jump")->count, 0);
	KUNIT_EXPECT_GE(test, tstat_counter_read(TSTAT_LOST_CLOCK), lost + 2);

	early = code_tag_time_stats_now();
	msleep(20);
	finish_at_one_site(early);
	KUNIT_EXPECT_EQ(test, tstat_test_row(test, "jump")->count, 1);
	KUNIT_EXPECT_LT(test, tstat_test_row(test, "jump")->max, 600ULL * NSEC_PER_SEC);
}

static void min_starts_anew_after_a_reset(struct kunit *test)
{
	int round;

	for (round = 0; round < 2; round++) {
		CONTROL(test, "name anew reset");
		code_tag_time_stats_record(round ? 5000 : 3, "anew");
	}
	KUNIT_EXPECT_EQ(test, tstat_test_row(test, "anew")->count, 1);
	KUNIT_EXPECT_EQ(test, tstat_test_row(test, "anew")->min, 5000);
}

static void names_stay_one_field(struct kunit *test)
{
	code_tag_time_stats_record(1, "a b\n\"<c>\\\xe9");
	code_tag_time_stats_record(1, "");

	KUNIT_EXPECT_NOT_NULL(test, strstr(tstat_test_render(test, tstat_show_stats),
					   " name:a\\040b\\012\"<c>\\134\\351\n"));
	KUNIT_EXPECT_NOT_NULL(test, strstr(tstat_test_render(test, tstat_show_histograms),
					   " name=\\000 "));
}

#define TWO_COPIES(ns)	({ code_tag_time_stats_record(ns, "copy");		\
			   code_tag_time_stats_record(2 * (ns), "copy"); })

static void copies_of_a_callsite_are_one_row(struct kunit *test)
{
	const char *text, *row;

	TWO_COPIES(10);
	text = tstat_test_render(test, tstat_show_histograms);
	row = strstr(text, " name=copy ");
	KUNIT_ASSERT_NOT_NULL(test, row);
	KUNIT_EXPECT_NULL(test, strstr(row + 1, " name=copy "));
	KUNIT_EXPECT_NOT_NULL(test, strnstr(row, " count=2 total_ns=30 ", strcspn(row, "\n")));
}

static void paths_have_one_spelling(struct kunit *test)
{
	static const char *const paths[][2] = {
		{ "./include/linux/wait.h", "include/linux/wait.h" },
		{ "drivers/a/../b/./c.h", "drivers/b/c.h" },
		{ "a/../../../b//c.h", "../../b/c.h" },
		{ "/src//a/b/../../c.c", "/src/c.c" },
		{ "/a/", "/a" },
		{ "//", "/" },
		{ "..a/.b", "..a/.b" },
	};
	char path[64];
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(paths); i++) {
		strscpy(path, paths[i][0]);
		KUNIT_EXPECT_EQ(test, tstat_tidy_path(path), strlen(paths[i][1]));
		KUNIT_EXPECT_STREQ(test, path, paths[i][1]);
	}
}

static void only_a_wait_that_slept_is_an_event(struct kunit *test)
{
	static DECLARE_WAIT_QUEUE_HEAD(queue);
	const char *text, *row;
	int checks = 0;

	if (!IS_ENABLED(CONFIG_CODETAG_TIME_STATS_WAITS))
		kunit_skip(test, "needs CONFIG_CODETAG_TIME_STATS_WAITS");

	/* Gets past the first check of the condition, but never to schedule(). */
	wait_event(queue, checks++);
	KUNIT_EXPECT_NULL(test, strstr(tstat_test_render(test, tstat_show_stats), __func__));

	wait_event_idle_timeout(queue, false, 2);
	text = tstat_test_render(test, tstat_show_stats);
	row = strstr(text, __func__);
	KUNIT_ASSERT_NOT_NULL(test, row);
	while (row[-1] != '\n')
		row--;
	KUNIT_EXPECT_TRUE(test, strstarts(skip_spaces(row), "1 "));
	KUNIT_EXPECT_NOT_NULL(test, strnstr(row, " iwait ", strcspn(row, "\n")));
}

static struct kunit_case span_cases[] = {
	KUNIT_CASE(a_span_is_as_long_as_its_code),
	KUNIT_CASE(a_stamp_may_be_finished_twice),
	KUNIT_CASE(an_unstarted_span_is_no_event),
	KUNIT_CASE(a_negative_duration_is_counted_as_lost),
	KUNIT_CASE(each_recursion_has_its_own_length),
	KUNIT_CASE(a_scope_ends_on_every_path),
	KUNIT_CASE(a_span_survives_a_change_of_clock),
	KUNIT_CASE(a_jump_of_the_clock_is_in_no_row),
	KUNIT_CASE(min_starts_anew_after_a_reset),
	KUNIT_CASE(names_stay_one_field),
	KUNIT_CASE(copies_of_a_callsite_are_one_row),
	KUNIT_CASE(paths_have_one_spelling),
	KUNIT_CASE(only_a_wait_that_slept_is_an_event),
	{ }
};

static struct kunit_suite span_suite = {
	.name = "latency_spans",
	.init = tstat_test_init,
	.exit = tstat_test_exit,
	.test_cases = span_cases,
};

kunit_test_suite(span_suite);
