/* SPDX-License-Identifier: GPL-2.0 */
/*
 * On arm64 a module can have a sleeper's stack only without the scheduler's frames, which
 * tell a lock from a completion. So it finds those in the chain of frame records.
 */
#ifndef _LATENCY_HOST_SCHED_FRAMES_H
#define _LATENCY_HOST_SCHED_FRAMES_H

#include <linux/sched/task_stack.h>

#include "symbols.h"

#if defined(MODULE) && defined(CONFIG_ARM64)
/* Returns how many it has stored, innermost first. The stack of @task must stay meanwhile. */
static inline unsigned int tstat_scheduler_frames(unsigned long *frames, unsigned int room,
						  struct task_struct *task)
{
	unsigned long floor = (unsigned long)task->stack, end = (unsigned long)task_pt_regs(task);
	unsigned long record = thread_saved_fp(task), address = thread_saved_pc(task);
	unsigned int len = 0;

	while (len < room) {
		/* A signed return address has its code in the bits that are set in all text. */
		address |= GENMASK(BITS_PER_LONG - 1, VA_BITS_MIN);
		if (tstat_in_scheduler(address))
			frames[len++] = address;
		if (record <= floor || record > end - 2 * sizeof(long) || record % sizeof(long))
			break;
		floor = record;
		address = READ_ONCE_NOCHECK(((unsigned long *)floor)[1]);
		record = READ_ONCE_NOCHECK(((unsigned long *)floor)[0]);
	}
	return len;
}
#else
static inline unsigned int tstat_scheduler_frames(unsigned long *frames, unsigned int room,
						  struct task_struct *task)
{
	return 0;
}
#endif

#endif /* _LATENCY_HOST_SCHED_FRAMES_H */
