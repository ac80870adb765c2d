/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Follows a stack without frame pointers. A return address fixes how to get from
 * its frame to the next, so that step is asked of the ORC unwinder once and kept.
 * What a walk costs then depends on its depth alone.
 */
#ifndef _LATENCY_STACK_ORC_H
#define _LATENCY_STACK_ORC_H

#include <linux/sched.h>

#include "stack.h"

/* As in walk.h. Both return false if the unwinder has to do it. */
bool tstat_orc_follow_sleeper(struct tstat_stack *stack, struct task_struct *task);
bool tstat_orc_follow_current(struct tstat_stack *stack, unsigned int depth);

#endif /* _LATENCY_STACK_ORC_H */
