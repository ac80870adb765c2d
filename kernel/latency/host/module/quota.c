// SPDX-License-Identifier: GPL-2.0
/* throttle_cfs_rq() may yet find some quota. Only if it does not, it calls tg_throttle_down(). */
#include <linux/percpu.h>

#include "../hooks.h"
#include "../quota.h"

static tstat_quota_fn watcher;
static DEFINE_PER_CPU(const void *, candidate);

TSTAT_HOOK(on_unthrottle)
{
	watcher((void *)tstat_hook_arg(0), false);
}

TSTAT_HOOK(on_throttled)
{
	const void *queue = raw_cpu_xchg(candidate, NULL);

	if (queue)
		watcher(queue, true);
}

TSTAT_HOOK(on_throttle)
{
	raw_cpu_write(candidate, (void *)tstat_hook_arg(0));
}

static struct tstat_hook hooks[] = {
	TSTAT_HOOK_INIT(on_unthrottle), TSTAT_HOOK_INIT(on_throttle), TSTAT_HOOK_INIT(on_throttled),
};

int tstat_quota_watch(tstat_quota_fn fn)
{
	int err;

	watcher = fn;
	err = tstat_hook_attach_by_name(&hooks[0], "unthrottle_cfs_rq") ?:
	      tstat_hook_attach_by_name(&hooks[1], "throttle_cfs_rq") ?:
	      tstat_hook_attach_by_name(&hooks[2], "tg_throttle_down");
	if (err)
		tstat_quota_unwatch();
	return err;
}

void tstat_quota_unwatch(void)
{
	int cpu;

	tstat_hooks_detach(hooks, ARRAY_SIZE(hooks));
	for_each_possible_cpu(cpu)
		per_cpu(candidate, cpu) = NULL;
}
