// SPDX-License-Identifier: GPL-2.0
#include <linux/atomic.h>
#include <linux/codetag_time_stats/sched.h>

#include "../quota.h"

static tstat_quota_fn watcher;

void code_tag_throttle(struct cfs_rq *queue, bool throttled)
{
	/* Pairs with the release below: the watcher's table is there. */
	tstat_quota_fn fn = smp_load_acquire(&watcher);

	if (fn)
		fn(queue, throttled);
}

const char *tstat_quota_needs(void)
{
	return NULL;
}

int tstat_quota_watch(tstat_quota_fn fn)
{
	/* Pairs with the acquire above. */
	smp_store_release(&watcher, fn);
	return 0;
}

void tstat_quota_unwatch(void)
{
	WRITE_ONCE(watcher, NULL);
}
