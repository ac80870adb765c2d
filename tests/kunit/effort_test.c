// SPDX-License-Identifier: GPL-2.0
/* Which waits a CPU follows, with made-up stamps. */
#include <kunit/test.h>

#include "../blame/effort.h"

#define US	((u64)NSEC_PER_USEC)
#define MS	((u64)NSEC_PER_MSEC)

struct cpu {
	u64 now;
	u64 spent;
};

/* Returns how many of @count waits of @ns were followed, when one ends in each @gap. */
static unsigned int offer(struct cpu *cpu, unsigned int count, u64 ns, u64 gap)
{
	unsigned int followed = 0;

	while (count--) {
		cpu->now += gap;
		followed += __tstat_spend_effort(&cpu->spent, ns, cpu->now);
	}
	return followed;
}

static void all_are_followed_at_a_usual_rate_and_in_a_burst(struct kunit *test)
{
	struct cpu cpu = { };

	KUNIT_EXPECT_EQ(test, offer(&cpu, 10000, MS, MS), 10000);
	KUNIT_EXPECT_EQ(test, offer(&cpu, 1500, 5 * US, 10 * US), 1500);
}

static void a_storm_gets_2000_a_second(struct kunit *test)
{
	struct cpu cpu = { };
	unsigned int followed;

	offer(&cpu, 100000, 20 * MS, 10 * US);
	followed = offer(&cpu, 100000, 20 * MS, 10 * US);
	KUNIT_EXPECT_GE(test, followed, 1999);
	KUNIT_EXPECT_LE(test, followed, 2001);
}

static void longer_waits_come_first(struct kunit *test)
{
	struct cpu cpu = { };
	unsigned int round;

	offer(&cpu, 100000, MS, 10 * US);
	for (round = 0; round < 100; round++) {
		offer(&cpu, 1000, MS, 10 * US);
		KUNIT_ASSERT_EQ(test, offer(&cpu, 5, 10 * MS, 0), 5);
	}
}

static void no_storm_keeps_a_long_wait_from_being_followed(struct kunit *test)
{
	struct cpu cpu = { };

	offer(&cpu, 100000, 99 * MS, 10 * US);
	KUNIT_EXPECT_EQ(test, offer(&cpu, 10000, 100 * MS, 0), 10000);
	/* Nor does the debt outlast the storm. */
	offer(&cpu, 1, 0, 100 * MS);
	KUNIT_EXPECT_EQ(test, offer(&cpu, 100, MS, MS), 100);
}

static struct kunit_case effort_cases[] = {
	KUNIT_CASE(all_are_followed_at_a_usual_rate_and_in_a_burst),
	KUNIT_CASE(a_storm_gets_2000_a_second),
	KUNIT_CASE(longer_waits_come_first),
	KUNIT_CASE(no_storm_keeps_a_long_wait_from_being_followed),
	{ }
};

static struct kunit_suite effort_suite = {
	.name = "latency_effort",
	.test_cases = effort_cases,
};

kunit_test_suite(effort_suite);
