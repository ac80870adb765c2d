/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Puts back the return addresses that return probes have replaced. The unwinder
 * refuses to for a task that has been woken, though that cannot run yet.
 */
#ifndef _LATENCY_STACK_RETHOOK_H
#define _LATENCY_STACK_RETHOOK_H

#include <linux/sched.h>

#ifdef CONFIG_RETHOOK
#include <linux/rethook.h>

#define tstat_hooks_of(task)	READ_ONCE((task)->rethooks.first)

/* For each frame, innermost first, with the @slot in which @address was found. */
static __always_inline unsigned long tstat_unhook(const struct llist_node **hooks,
						  unsigned long slot, unsigned long address)
{
	/* Of several probes on one frame, the oldest has the true address. */
	for (; *hooks; *hooks = (*hooks)->next) {
		const struct rethook_node *hook = container_of(*hooks, struct rethook_node, llist);

		if (hook->frame != slot)
			break;
		address = hook->ret_addr;
	}
	return address;
}
#else
static inline const struct llist_node *tstat_hooks_of(struct task_struct *task) { return NULL; }

static inline unsigned long tstat_unhook(const struct llist_node **hooks, unsigned long slot,
					 unsigned long address)
{
	return address;
}
#endif

#endif /* _LATENCY_STACK_RETHOOK_H */
