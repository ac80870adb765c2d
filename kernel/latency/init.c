// SPDX-License-Identifier: GPL-2.0
/* Start-up, the master switch, the lock and the counters. */
#define pr_fmt(fmt) "latency_stats: " fmt

#include <linux/export.h>
#include <linux/latency_pool.h>
#include <linux/mm.h>
#include <linux/sizes.h>

#include "latency.h"

/* The default memory cap is the lesser of these. */
#define DEFAULT_LIMIT		SZ_128M
#define DEFAULT_SHARE_OF_RAM	8

#define DEFINE_MASTER_SWITCH(key) DEFINE_STATIC_KEY_MAYBE(CONFIG_CODETAG_TIME_STATS_DEFAULT_ON, key)

DEFINE_MASTER_SWITCH(code_tag_time_stats_key);
EXPORT_SYMBOL(code_tag_time_stats_key);

/* Nests inside lib/codetag.c's list lock, which its load callback holds. */
DEFINE_MUTEX(tstat_mutex);

DEFINE_PER_CPU(local64_t[TSTAT_NR_COUNTERS], tstat_counters);
static bool started __initdata;

void tstat_lock(void)
{
	tstat_sites_lock();
	mutex_lock(&tstat_mutex);
}

void tstat_unlock(void)
{
	mutex_unlock(&tstat_mutex);
	tstat_sites_unlock();
}

void tstat_count(enum tstat_counter counter)
{
	preempt_disable_notrace();
	__tstat_count(counter);
	preempt_enable_notrace();
}

u64 tstat_counter_read(enum tstat_counter counter)
{
	u64 sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += local64_read(per_cpu_ptr(&tstat_counters[counter], cpu));
	return sum;
}

void code_tag_time_stats_fork(struct task_struct *child)
{
	memset(&child->time_stats, 0, sizeof(child->time_stats));
}

/* Called from start_kernel(), before there is a second task. */
void __init code_tag_time_stats_init(void)
{
	int err;

	latency_memory_set_limit(min(totalram_pages() / DEFAULT_SHARE_OF_RAM,
				     (unsigned long)DEFAULT_LIMIT / PAGE_SIZE) * PAGE_SIZE);
	err = latency_tally_init() ?: tstat_sites_init();
	if (err) {
		pr_err("not available: %pe\n", ERR_PTR(err));
		static_branch_disable(&code_tag_time_stats_key);
		return;
	}

	if (IS_ENABLED(CONFIG_MODULES))
		tstat_watch_modules();
	tstat_control_init();
	started = true;
}

static int __init late_start(void)
{
	if (started)
		tstat_proc_init();
	return 0;
}
fs_initcall(late_start);
