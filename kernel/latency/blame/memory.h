/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _LATENCY_BLAME_MEMORY_H
#define _LATENCY_BLAME_MEMORY_H

#include <linux/memcontrol.h>

#include "actor.h"

/* The actor of the cgroup whose limit on memory leaves @task the least room. */
static inline u32 tstat_memory_limit_of(struct task_struct *task)
{
	struct cgroup *tightest = NULL;
#ifdef CONFIG_MEMCG
	struct css_set *cgroups = rcu_dereference_raw(task->cgroups);
	struct cgroup_subsys_state *css = cgroups->subsys[memory_cgrp_id];
	long room, least = LONG_MAX;
	struct page_counter *memory;
	unsigned long limit;

	for (; css; css = css->parent) {
		memory = &mem_cgroup_from_css(css)->memory;
		limit = min(READ_ONCE(memory->high), READ_ONCE(memory->max));
		room = limit - page_counter_read(memory);
		if (limit < PAGE_COUNTER_MAX && room < least) {
			least = room;
			tightest = css->cgroup;
		}
	}
#endif
	return tstat_find_limit_actor(tightest);
}

#endif /* _LATENCY_BLAME_MEMORY_H */
