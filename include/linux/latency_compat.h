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

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 13, 0)
#define hrtimer_setup_sleeper_on_stack	hrtimer_init_sleeper_on_stack
#define CODETAG_LOAD_ARGS		struct codetag_type *type, struct codetag_module *cmod
#else
#define CODETAG_LOAD_ARGS		struct module *mod, struct codetag *start, struct codetag *end
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 15, 0)
#define kernfs_node_name(kn)		((kn)->name)
#define hrtimer_callback(timer)		((timer)->function)
#else
#define kernfs_node_name(kn)		rcu_dereference_sched((kn)->name)
#define hrtimer_callback(timer)		ACCESS_PRIVATE(timer, function)
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 16, 0)
typedef void codetag_load_result;
#else
typedef int codetag_load_result;
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 17, 0)
#define system_dfl_wq			system_unbound_wq
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(7, 1, 0)
#define HRTIMER_EXPIRE_ARGS		struct hrtimer *timer, ktime_t *batch_time
#else
#define HRTIMER_EXPIRE_ARGS		struct hrtimer *timer, ktime_t batch_time
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(7, 2, 0)
#define codetag_unlock_module_list(type)	(codetag_lock_module_list)(type, false)
#define codetag_lock_module_list(type)		codetag_lock_module_list(type, true)
#endif

#endif /* _LINUX_LATENCY_COMPAT_H */
