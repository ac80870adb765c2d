// SPDX-License-Identifier: GPL-2.0
/*
 * throttle_cfs_rq() may yet find some quota, and unthrottle_cfs_rq() that there is none. Only
 * if they go ahead do they walk the groups, through a pointer to a function that we hook too.
 */
#include <linux/percpu.h>

#include "../hooks.h"
#include "../quota.h"
#include "symbols.h"

static tstat_quota_fn watcher;
/* The queue that is about to get quota, and the one that is about to run out. */
struct candidates {
	const void *queue[2];
};

static DEFINE_PER_CPU(struct candidates, candidates);

static void confirm(bool throttled)
{
	const void *queue = raw_cpu_xchg(candidates.queue[throttled], NULL);

	if (queue)
		watcher(queue, throttled);
}

TSTAT_HOOK(on_unthrottle)
{
	raw_cpu_write(candidates.queue[false], (void *)tstat_hook_arg(0));
}

TSTAT_HOOK(on_unthrottled)
{
	confirm(false);
}

TSTAT_HOOK(on_throttle)
{
	raw_cpu_write(candidates.queue[true], (void *)tstat_hook_arg(0));
}

TSTAT_HOOK(on_throttled)
{
	confirm(true);
}

static struct tstat_hook hooks[] = {
	TSTAT_HOOK_INIT(on_unthrottle), TSTAT_HOOK_INIT(on_unthrottled),
	TSTAT_HOOK_INIT(on_throttle), TSTAT_HOOK_INIT(on_throttled),
};

#define HOOKED(name)	{ #name, #name "() not inlined, or with our patches" }

static const struct {
	const char *name;
	const char *needs;
} hooked[ARRAY_SIZE(hooks)] = {
	HOOKED(unthrottle_cfs_rq), HOOKED(tg_unthrottle_up),
	HOOKED(throttle_cfs_rq), HOOKED(tg_throttle_down),
};

const char *tstat_quota_needs(void)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(hooks); i++)
		if (!tstat_has_symbol(hooked[i].name))
			return hooked[i].needs;
	return tstat_hooks_need();
}

int tstat_quota_watch(tstat_quota_fn fn)
{
	unsigned int i;
	int err = 0;

	watcher = fn;
	for (i = 0; i < ARRAY_SIZE(hooks) && !err; i++)
		err = tstat_hook_attach_by_name(&hooks[i], hooked[i].name);
	if (err)
		tstat_quota_unwatch();
	return err;
}

void tstat_quota_unwatch(void)
{
	int cpu;

	tstat_hooks_detach(hooks, ARRAY_SIZE(hooks));
	for_each_possible_cpu(cpu)
		memset(per_cpu_ptr(&candidates, cpu), 0, sizeof(candidates));
}
