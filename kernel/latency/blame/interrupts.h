/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _LATENCY_BLAME_INTERRUPTS_H
#define _LATENCY_BLAME_INTERRUPTS_H

#include <linux/interrupt.h>

/* The handler of a line that devices share through a chip runs theirs inside it. */
#define TSTAT_HANDLER_DEPTH	8

/* As in /proc/softirqs, whose table is not exported. */
static inline const char *tstat_softirq_name(unsigned int number)
{
	static const char *const names[] = {
		"HI", "TIMER", "NET_TX", "NET_RX", "BLOCK", "IRQ_POLL", "TASKLET", "SCHED",
		"HRTIMER", "RCU",
	};

	BUILD_BUG_ON(ARRAY_SIZE(names) != NR_SOFTIRQS);
	return names[number];
}

#endif /* _LATENCY_BLAME_INTERRUPTS_H */
