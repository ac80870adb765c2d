// SPDX-License-Identifier: GPL-2.0
/*
 * One site, hit from all CPUs and from interrupts while it is read and reset.
 * With one CPU this still races tasks against interrupts, but it takes two to
 * catch a counter that is not atomic.
 */
#include <linux/completion.h>
#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/latency_pool.h>
#include <linux/timer.h>

#include "helpers.h"

#if defined(CONFIG_X86_LOCAL_APIC) && defined(CONFIG_SMP)
#include <asm/apic.h>
#include <asm/nmi.h>
#define HAVE_TEST_NMI
#endif

#define MAX_WRITERS	8
#define WRITERS		clamp_t(int, num_online_cpus(), 2, MAX_WRITERS)
#define EVENT_NS	1000
/* An emulated kernel with KASAN or many CPUs takes minutes to make 5,000 threads. */
#define CROWD		(IS_ENABLED(CONFIG_KASAN) || num_online_cpus() > 2 ? 200 : 5000)

static struct task_struct *writers[MAX_WRITERS];
static struct timer_list softirq_timer;
static atomic_long_t sent, sent_by_interrupts;

static noinline void hit(void)
{
	code_tag_time_stats_record(EVENT_NS, "contended");
}

static void hit_from_interrupt(void)
{
	hit();
	atomic_long_inc(&sent_by_interrupts);
}

static void hardirq_hit(struct irq_work *work)
{
	hit_from_interrupt();
}

static struct irq_work hardirq_work = IRQ_WORK_INIT_HARD(hardirq_hit);

static void softirq_hit(struct timer_list *timer)
{
	hit_from_interrupt();
	irq_work_queue(&hardirq_work);
	mod_timer(timer, jiffies + 1);
}

static int write_events(void *unused)
{
	int i;

	while (!kthread_should_stop()) {
		for (i = 0; i < 1000; i++)
			hit();
		atomic_long_add(i, &sent);
		cond_resched();
	}
	return 0;
}

static void stop_writers(void *unused)
{
	int i;

	for (i = 0; i < WRITERS; i++)
		if (writers[i])
			kthread_stop(xchg(&writers[i], NULL));
	timer_shutdown_sync(&softirq_timer);
	irq_work_sync(&hardirq_work);
}

static void start_writers(struct kunit *test)
{
	struct task_struct *task;
	int i;

	atomic_long_set(&sent, 0);
	atomic_long_set(&sent_by_interrupts, 0);
	timer_setup(&softirq_timer, softirq_hit, 0);
	mod_timer(&softirq_timer, jiffies + 1);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, stop_writers, NULL), 0);

	for (i = 0; i < WRITERS; i++) {
		task = kthread_create(write_events, NULL, "latency_test/%d", i);
		KUNIT_ASSERT_NOT_ERR_OR_NULL(test, task);
		kthread_bind(task, cpumask_nth(i % num_online_cpus(), cpu_online_mask));
		writers[i] = task;
		wake_up_process(task);
	}
}

static u64 all_sent(void)
{
	return atomic_long_read(&sent) + atomic_long_read(&sent_by_interrupts);
}

static void read_for_a_while(struct kunit *test, unsigned int reads)
{
	struct latency_summary *row = tstat_test_row(test, "contended");

	while (reads--) {
		u64 last = row->count;

		schedule_timeout_uninterruptible(1);
		tstat_test_sum(row, "contended");
		KUNIT_ASSERT_GE(test, row->count, last);
		KUNIT_ASSERT_GE(test, row->total, row->count * EVENT_NS);
		KUNIT_ASSERT_TRUE(test, !row->count || row->min == EVENT_NS);
		KUNIT_ASSERT_TRUE(test, tstat_test_is_ordered(row));
	}
}

static void stop_and_expect(struct kunit *test, u64 (*count)(void))
{
	struct latency_summary *row;

	kunit_release_action(test, stop_writers, NULL);
	row = tstat_test_row(test, "contended");
	KUNIT_EXPECT_GT(test, atomic_long_read(&sent), 0);
	KUNIT_EXPECT_GT(test, atomic_long_read(&sent_by_interrupts), 0);
	KUNIT_EXPECT_EQ(test, row->total, row->count * EVENT_NS);
	if (count)
		KUNIT_EXPECT_EQ(test, row->count, count());
}

static void a_hot_site_loses_nothing(struct kunit *test)
{
	start_writers(test);
	read_for_a_while(test, 50);
	stop_and_expect(test, all_sent);
}

static void a_shared_histogram_loses_nothing(struct kunit *test)
{
	/* It has its bucket, and then no memory for shards. */
	hit();
	latency_memory_set_limit(0);
	start_writers(test);
	atomic_long_inc(&sent);
	read_for_a_while(test, 50);
	stop_and_expect(test, all_sent);
	KUNIT_EXPECT_EQ(test, tstat_test_row(test, "contended")->unbucketed, 0);
}

static void a_site_without_storage_loses_nothing(struct kunit *test)
{
	latency_memory_set_limit(0);
	start_writers(test);
	read_for_a_while(test, 50);
	stop_and_expect(test, all_sent);
	KUNIT_EXPECT_EQ(test, tstat_test_row(test, "contended")->unbucketed, all_sent());
}

static void changing_rules_loses_nothing(struct kunit *test)
{
	static const char *const rules[] = {
		"name contended split cpu", "name contended split task",
		"name contended threshold 1s", "name contended split off", "defaults",
	};
	unsigned int i;

	start_writers(test);
	for (i = 0; i < 3 * ARRAY_SIZE(rules); i++) {
		CONTROL(test, rules[i % ARRAY_SIZE(rules)]);
		read_for_a_while(test, 3);
	}
	stop_and_expect(test, all_sent);
}

static void a_reset_keeps_or_drops_whole_events(struct kunit *test)
{
	u64 dropped = tstat_counter_read(TSTAT_LOST_RESET);
	int round;

	for (round = 0; round < 10; round++) {
		start_writers(test);
		read_for_a_while(test, 3);
		CONTROL(test, "name contended reset");
		read_for_a_while(test, 3);
		stop_and_expect(test, NULL);
	}
	/* With one CPU a grace period may take no time. */
	if (num_online_cpus() > 1)
		KUNIT_EXPECT_GT(test, tstat_counter_read(TSTAT_LOST_RESET), dropped);
}

#ifdef HAVE_TEST_NMI
static atomic_t nmi_due;

static int nmi_hit(unsigned int type, struct pt_regs *regs)
{
	if (!atomic_read(&nmi_due))
		return NMI_DONE;
	hit_from_interrupt();
	atomic_set(&nmi_due, 0);
	return NMI_HANDLED;
}

static void nmis_lose_nothing(struct kunit *test)
{
	int i, cpu;

	if (num_online_cpus() < 2)
		kunit_skip(test, "needs a second CPU to send NMIs to");

	start_writers(test);
	KUNIT_ASSERT_EQ(test, register_nmi_handler(NMI_LOCAL, nmi_hit, 0, "latency_test"), 0);
	for (i = 0; i < 2000; i++) {
		cpu = cpumask_any_but(cpu_online_mask, get_cpu());
		atomic_set(&nmi_due, 1);
		__apic_send_IPI(cpu, NMI_VECTOR);
		put_cpu();
		while (atomic_read(&nmi_due))
			cond_resched();
	}
	unregister_nmi_handler(NMI_LOCAL, "latency_test");
	stop_and_expect(test, all_sent);
}
#else
static void nmis_lose_nothing(struct kunit *test)
{
	kunit_skip(test, "needs an x86 local APIC to send NMIs");
}
#endif

struct crowd {
	struct completion arrived, release, left;
};

static int join_crowd(void *arg)
{
	struct crowd *crowd = arg;

	code_tag_time_stats_start(t);

	complete(&crowd->arrived);
	wait_for_completion(&crowd->release);
	code_tag_time_stats_finish(t, "crowd");
	kthread_complete_and_exit(&crowd->left, 0);
}

static void a_crowd_of_tasks_shares_a_span(struct kunit *test)
{
	static struct crowd crowd;
	int tasks;

	init_completion(&crowd.arrived);
	init_completion(&crowd.release);
	init_completion(&crowd.left);
	for (tasks = 0; tasks < CROWD; tasks++) {
		if (IS_ERR(kthread_run(join_crowd, &crowd, "latency_crowd")))
			break;
		wait_for_completion(&crowd.arrived);
	}
	KUNIT_EXPECT_EQ(test, tstat_test_row(test, "crowd")->count, 0);

	while (tasks--) {
		complete(&crowd.release);
		wait_for_completion(&crowd.left);
	}
	KUNIT_EXPECT_EQ(test, tstat_test_row(test, "crowd")->count, CROWD);
}

static struct kunit_case concurrency_cases[] = {
	KUNIT_CASE_SLOW(a_hot_site_loses_nothing),
	KUNIT_CASE_SLOW(a_shared_histogram_loses_nothing),
	KUNIT_CASE_SLOW(a_site_without_storage_loses_nothing),
	KUNIT_CASE_SLOW(changing_rules_loses_nothing),
	KUNIT_CASE_SLOW(a_reset_keeps_or_drops_whole_events),
	KUNIT_CASE_SLOW(nmis_lose_nothing),
	KUNIT_CASE_SLOW(a_crowd_of_tasks_shares_a_span),
	{ }
};

static struct kunit_suite concurrency_suite = {
	.name = "latency_concurrency",
	.init = tstat_test_init,
	.exit = tstat_test_exit,
	.test_cases = concurrency_cases,
};

kunit_test_suite(concurrency_suite);
