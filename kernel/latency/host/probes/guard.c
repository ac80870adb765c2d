// SPDX-License-Identifier: GPL-2.0
/* The floor: Linux 6.5, or 6.1.100. */
#include <linux/cleanup.h>
#include <linux/preempt.h>
#include <linux/rcupdate.h>

static inline void probe(void)
{
	guard(preempt_notrace)();
	guard(rcu)();
}
