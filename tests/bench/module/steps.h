/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LATENCY_BENCH_STEPS_H
#define LATENCY_BENCH_STEPS_H

#include <linux/sched.h>
#include <asm/processor-flags.h>

/* Only these tasks may run during an attempt, and on this CPU. */
void bench_step_tasks(int cpu, struct task_struct *first, struct task_struct *second);
/* Ends the attempt before, if any. Returns whether another is needed. */
bool bench_next_attempt(void);

static __always_inline void start_stepping(void)
{
	asm volatile("pushfq; orq %0, (%%rsp); popfq" : : "i" (X86_EFLAGS_TF) : "memory", "cc");
}

static __always_inline void stop_stepping(void)
{
	asm volatile("pushfq; andq %0, (%%rsp); popfq" : : "i" (~X86_EFLAGS_TF) : "memory", "cc");
}

/* Takes "round_trip CPU", "cold_trip CPU", "lock_trip CPU" or "remote_wakeup CPU". */
int bench_step_trips(const char *text);
void bench_trips_exit(void);
int bench_step_request(const char *path);

#endif
