/* SPDX-License-Identifier: GPL-2.0 */
/* Tells when a group's queue on some CPU runs out of quota, and when it gets more. */
#ifndef _LATENCY_HOST_QUOTA_H
#define _LATENCY_HOST_QUOTA_H

#include <linux/types.h>

/* Called with the queue's runqueue locked. @queue is a sched_entity's my_q. */
typedef void (*tstat_quota_fn)(const void *queue, bool throttled);

/* What this kernel lacks for that, or NULL. */
const char *tstat_quota_needs(void);
int tstat_quota_watch(tstat_quota_fn fn);
/* Calls may go on for a grace period. */
void tstat_quota_unwatch(void);

#endif /* _LATENCY_HOST_QUOTA_H */
