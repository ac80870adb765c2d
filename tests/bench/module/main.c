// SPDX-License-Identifier: GPL-2.0
/*
 * What timing one call costs. Loading the module prints a comparison to the
 * kernel log, and the parameter "run" then measures one round at a time.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/cpu.h>
#include <linux/delay.h>
#include <linux/math64.h>
#include <linux/sched.h>
#include <linux/timekeeping.h>
#include <linux/workqueue.h>

#include "bench.h"

#define MAX_LANES	2
#define MAX_CALLS	1000000
#define REPORT_CALLS	10000
#define REPORT_ROUNDS	9

/* One CPU's share of a round. */
struct lane {
	struct work_struct work;
	const struct method *method;
	unsigned int calls;
	u64 start, end;
};

/* The module's parameter lock allows one round at a time. */
static struct lane lanes[MAX_LANES];
static atomic_t lanes_awaited;
static u64 last_round_ns;

static void run_lane(struct work_struct *work)
{
	struct lane *lane = container_of(work, struct lane, work);

	atomic_dec(&lanes_awaited);
	while (atomic_read(&lanes_awaited))
		cond_resched();

	lane->start = ktime_get_ns();
	lane->method->loop(lane->calls);
	lane->end = ktime_get_ns();
}

/* Runs each method on a CPU of its own; @ns is from first start to last end. */
static int run_round(const struct method **methods, unsigned int nr,
		     unsigned int calls, u64 *ns)
{
	u64 start = U64_MAX, end = 0;

	guard(cpus_read_lock)();
	if (nr > num_online_cpus())
		return -ENODEV;

	atomic_set(&lanes_awaited, nr);
	for (unsigned int i = 0; i < nr; i++) {
		lanes[i].method = methods[i];
		lanes[i].calls = calls;
		INIT_WORK(&lanes[i].work, run_lane);
		queue_work_on(cpumask_nth(i, cpu_online_mask), system_long_wq,
			      &lanes[i].work);
	}
	for (unsigned int i = 0; i < nr; i++) {
		flush_work(&lanes[i].work);
		start = min(start, lanes[i].start);
		end = max(end, lanes[i].end);
	}
	*ns = end - start;
	return 0;
}

static int run_set(const char *text, const struct kernel_param *param)
{
	const struct method *methods[MAX_LANES];
	char names[MAX_LANES][32];
	unsigned int calls;
	int nr;

	if (!bench_is_ready())
		return -EBUSY;

	nr = sscanf(text, "%u %31s %31s", &calls, names[0], names[1]) - 1;
	if (nr < 1 || calls > MAX_CALLS)
		return -EINVAL;
	for (int i = 0; i < nr; i++) {
		methods[i] = bench_find_method(names[i]);
		if (!methods[i])
			return -EINVAL;
	}
	return run_round(methods, nr, calls, &last_round_ns);
}

static const struct kernel_param_ops run_ops = {
	.set = run_set,
	.get = param_get_ullong,
};
module_param_cb(run, &run_ops, &last_round_ns, 0600);
MODULE_PARM_DESC(run, "Write 'CALLS METHOD [METHOD]', a CPU for each; read the ns it took");

static u64 __init best_round_ns(const struct method *method)
{
	u64 best = U64_MAX, ns;

	for (int round = 0; round < REPORT_ROUNDS; round++) {
		if (!run_round(&method, 1, REPORT_CALLS, &ns))
			best = min(best, ns);
		/* A site turns hot only once a worker has run. */
		msleep(20);
	}
	return best;
}

static void __init report(void)
{
	u64 untimed = best_round_ns(bench_methods);

	pr_info("ns added to one call, best of %d rounds of %d:\n",
		REPORT_ROUNDS, REPORT_CALLS);
	for (const struct method *method = bench_methods; method->name; method++) {
		u64 ns;
		u32 rest;

		if (!method->title)
			continue;
		ns = best_round_ns(method);
		ns = div_u64_rem(ns - min(ns, untimed), REPORT_CALLS, &rest);
		pr_info("%6llu.%u  %s\n", ns, rest * 10 / REPORT_CALLS, method->title);
	}
}

static int __init bench_init(void)
{
	int err = bench_sources_init();

	if (err)
		return err;
	err = bench_steps_init();
	if (err) {
		bench_sources_exit();
		return err;
	}
	bench_methods_init();
	report();
	return 0;
}
module_init(bench_init);

static void __exit bench_exit(void)
{
	bench_steps_exit();
	bench_methods_exit();
	bench_sources_exit();
}
module_exit(bench_exit);

MODULE_DESCRIPTION("The cost of code_tag_time_stats, beside its peers");
MODULE_LICENSE("GPL");
