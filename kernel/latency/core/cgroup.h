/* SPDX-License-Identifier: GPL-2.0 */
/* What splits, filters and blame need of cgroup2. Paths start at its true root. */
#ifndef _LATENCY_CORE_CGROUP_H
#define _LATENCY_CORE_CGROUP_H

#include <linux/cgroup.h>

#include "text.h"

#ifdef CONFIG_CGROUPS
/* With preemption off. */
static __always_inline struct cgroup *tstat_cgroup_of(struct task_struct *task)
{
	return rcu_dereference_raw(task->cgroups)->dfl_cgrp;
}

/* A @depth beyond @cgroup means that one. */
static __always_inline struct cgroup *tstat_cgroup_at(struct cgroup *cgroup, u32 depth)
{
	return depth >= cgroup->level ? cgroup : cgroup->ancestors[depth];
}

/* These two work in any context. */
bool tstat_cgroup_holds(const char *path, struct cgroup *cgroup);
bool tstat_put_cgroup_path(struct seq_buf *out, struct cgroup *cgroup, u32 depth);

struct cgroup *tstat_cgroup_tryget(struct cgroup *cgroup);
struct cgroup *tstat_cgroup_get(u64 id);
void tstat_cgroup_put(struct cgroup *cgroup);
char *tstat_cgroup_resolve(const char *path);
#else
static inline struct cgroup *tstat_cgroup_of(struct task_struct *task) { return NULL; }
static inline struct cgroup *tstat_cgroup_at(struct cgroup *cgroup, u32 depth) { return NULL; }
static inline bool tstat_cgroup_holds(const char *path, struct cgroup *cgroup) { return true; }

static inline bool tstat_put_cgroup_path(struct seq_buf *out, struct cgroup *cgroup, u32 depth)
{
	return false;
}

static inline struct cgroup *tstat_cgroup_tryget(struct cgroup *cgroup) { return NULL; }
static inline struct cgroup *tstat_cgroup_get(u64 id) { return NULL; }
static inline void tstat_cgroup_put(struct cgroup *cgroup) { }
static inline char *tstat_cgroup_resolve(const char *path) { return ERR_PTR(-ENOENT); }
#endif

#endif /* _LATENCY_CORE_CGROUP_H */
