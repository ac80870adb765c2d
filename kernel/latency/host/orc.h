/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Follows a stack without frame pointers. A return address fixes how to get from
 * its frame to the next, so that step is asked of the ORC unwinder once and kept.
 * What a walk costs then depends on its depth alone.
 */
#ifndef _LATENCY_HOST_ORC_H
#define _LATENCY_HOST_ORC_H

#include "rethook.h"
#include "walk.h"

/**
 * struct tstat_frame - where a walk begins
 * @ip: a return address
 * @sp: the stack pointer once that has been returned to
 * @bp: the frame pointer then, which a few functions go by
 * @hooks: the task's, as for tstat_unhook()
 */
struct tstat_frame {
	unsigned long ip;
	unsigned long sp;
	unsigned long bp;
	const struct llist_node *hooks;
};

/* Reads nothing at or above @top. Returns false if the unwinder has to do it. */
bool tstat_orc_follow(struct tstat_stack *stack, unsigned int depth,
		      const struct tstat_frame *from, unsigned long top);

#endif /* _LATENCY_HOST_ORC_H */
