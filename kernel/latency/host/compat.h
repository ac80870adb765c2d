/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All that differs between the kernels that latency statistics support, except
 * for the hook patches. The code is written for the newest one.
 */
#ifndef _LINUX_LATENCY_COMPAT_H
#define _LINUX_LATENCY_COMPAT_H

#include <linux/codetag.h>
#include <linux/hrtimer.h>
#include <linux/version.h>
#include <linux/workqueue.h>

/* Only 6.12 and 7.3 are tested. Where a change falls between them is a best guess. */
#define LINUX_BEFORE(major, minor)	\
	(LINUX_VERSION_MAJOR * 256 + LINUX_VERSION_PATCHLEVEL < (major) * 256 + (minor))

#if LINUX_BEFORE(6, 13)
#define hrtimer_setup_sleeper_on_stack	hrtimer_init_sleeper_on_stack
#define CODETAG_LOAD_ARGS		struct codetag_type *type, struct codetag_module *cmod
#else
#define CODETAG_LOAD_ARGS		struct module *mod, struct codetag *from, struct codetag *to
#endif

#if LINUX_BEFORE(6, 15)
#define kernfs_node_name(kn)		((kn)->name)
#define hrtimer_callback(timer)		((timer)->function)
#else
#define kernfs_node_name(kn)		rcu_dereference_sched((kn)->name)
#define hrtimer_callback(timer)		ACCESS_PRIVATE(timer, function)
#endif

#if LINUX_BEFORE(6, 16)
#define CODETAG_LOAD_RESULT		void
#else
#define CODETAG_LOAD_RESULT		int
#endif

#if LINUX_BEFORE(6, 17)
#define system_dfl_wq			system_unbound_wq
#endif

#if LINUX_BEFORE(7, 1)
#define HRTIMER_BATCH_TIME		ktime_t *
#else
#define HRTIMER_BATCH_TIME		ktime_t
#endif

#if LINUX_BEFORE(7, 2)
static inline void codetag_unlock_module_list(struct codetag_type *type)
{
	codetag_lock_module_list(type, false);
}

#define codetag_lock_module_list(type)	codetag_lock_module_list(type, true)
#endif

#endif /* _LINUX_LATENCY_COMPAT_H */
