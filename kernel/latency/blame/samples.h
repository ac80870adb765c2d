/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where a task ran. The tick notes that in one ring for all, and each sample names the one
 * before of the same task. So only an event that turns out long pays for reading them.
 */
#ifndef _LATENCY_BLAME_SAMPLES_H
#define _LATENCY_BLAME_SAMPLES_H

#include <linux/jiffies.h>
#include <linux/percpu.h>

#include "../user/store.h"

/* Of a kernel stack, the outermost. */
#define TSTAT_SAMPLE_DEPTH	14

/**
 * struct tstat_ran - what a task's samples of some time have in common; see "ran" in abi.rst
 * @samples: see there, as for all but the last two
 * @in_user: see there
 * @in_syscall: see there
 * @syscall: see there
 * @abi: see there
 * @len: how many of @frames there are
 * @frames: innermost first
 */
struct tstat_ran {
	unsigned int samples;
	unsigned int in_user;
	unsigned int in_syscall;
	int syscall;
	u32 abi;
	unsigned int len;
	unsigned long frames[TSTAT_SAMPLE_DEPTH];
};

DECLARE_PER_CPU(unsigned long, tstat_sampled_at);

/* For a timer's interrupt. */
static __always_inline bool tstat_sample_is_due(void)
{
	return jiffies - raw_cpu_read(tstat_sampled_at) >= DIV_ROUND_UP(HZ, 125);
}

void tstat_take_sample(void);
/* These two need preemption off, and go from one stamp to another. */
void tstat_sum_samples(struct tstat_ran *ran, struct task_struct *task, u64 from, u64 to);
void tstat_find_places(struct tstat_places *places, struct task_struct *task, u64 from, u64 to);

int tstat_samples_start(void);
void tstat_samples_exit(void);
size_t tstat_samples_size(void);

#endif /* _LATENCY_BLAME_SAMPLES_H */
