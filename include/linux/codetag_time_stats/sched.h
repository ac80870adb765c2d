/* SPDX-License-Identifier: GPL-2.0 */
/* The scheduler's hooks for the kind throttled, since no tracepoint tells of a quota. */
#ifndef _LINUX_CODETAG_TIME_STATS_SCHED_H
#define _LINUX_CODETAG_TIME_STATS_SCHED_H

#include <linux/types.h>

struct cfs_rq;

/* A group's queue has run out of quota, or has got more. Its runqueue is locked. */
#ifdef CONFIG_CODETAG_TIME_STATS_SCHED
void code_tag_throttle(struct cfs_rq *queue, bool throttled);
#else
static inline void code_tag_throttle(struct cfs_rq *queue, bool throttled) { }
#endif

#endif /* _LINUX_CODETAG_TIME_STATS_SCHED_H */
