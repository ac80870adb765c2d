/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What differs between the kernels that we support, except for the hook patches and
 * module/backports.h. The code is written for the newest one; probes/ tells the others.
 */
#ifndef _LATENCY_HOST_COMPAT_H
#define _LATENCY_HOST_COMPAT_H

#include <linux/hrtimer.h>
#include <linux/seq_buf.h>

#ifdef TSTAT_HAVE_FILELOCK_HEADER
#include <linux/filelock.h>
#endif
#ifdef TSTAT_HAVE_TIMER_BASES_HEADER
#include <linux/hrtimer_bases.h>
#endif

#ifdef TSTAT_HAVE_ASSIGN_STR_ALONE
#define tstat_assign_str(field)		__assign_str(field)
#else
#define tstat_assign_str(field)		__assign_str(field, field)
#endif

#if defined(MODULE) && !defined(TSTAT_EXPORTS_SEQ_BUF_PUTS)
#define seq_buf_puts(text, string)	seq_buf_printf(text, "%s", string)
#endif

#ifndef TSTAT_HAVE_SETUP_SLEEPER
#define hrtimer_setup_sleeper_on_stack	hrtimer_init_sleeper_on_stack
#endif

/* Whether or not these fields are annotated. */
#define kernfs_node_name(kn)		READ_ONCE(*(const char *__force *)&(kn)->name)
#define hrtimer_callback(timer)		ACCESS_PRIVATE(timer, function)

#ifdef TSTAT_HAVE_GUP_WITHOUT_VMAS
#define tstat_get_user_page(mm, address, flags, page)	\
	get_user_pages_remote(mm, address, 1, flags, page, NULL)
#else
#define tstat_get_user_page(mm, address, flags, page)	\
	get_user_pages_remote(mm, address, 1, flags, page, NULL, NULL)
#endif

#ifndef TSTAT_HAVE_FILE_LOCK_CORE
#define file_lock_core			file_lock
#define flc_list			fl_list
#define flc_blocked_requests		fl_blocked_requests
#define flc_owner			fl_owner
#define flc_pid				fl_pid
#endif

/* Whether a quota stops each task by itself, and then whether it has stopped this one. */
#ifdef TSTAT_HAVE_TASK_THROTTLING
#define TSTAT_THROTTLES_TASKS		true
#define tstat_task_is_throttled(task)	((task)->throttled)
#else
#define TSTAT_THROTTLES_TASKS		false
#define tstat_task_is_throttled(task)	((void)(task), false)
#endif

/* Without block_io_start, a request that goes straight to its device is first seen there. */
#ifdef TSTAT_HAVE_IO_START
#define TSTAT_QUEUEING_TRACEPOINT(probe)	TSTAT_TRACEPOINT(block_io_start, probe)
#define TSTAT_SEES_EACH_QUEUEING		true
#else
#define TSTAT_QUEUEING_TRACEPOINT(probe)	TSTAT_TRACEPOINT(block_rq_insert, probe)
#define TSTAT_SEES_EACH_QUEUEING		false
#endif

#ifndef TSTAT_HAVE_FOLIO_MEMCG_CHECK
#define folio_memcg_check(folio)	page_memcg_check(&(folio)->page)
#endif

/* The arguments of tracepoints that our probes have no use for. */
#ifdef TSTAT_HAVE_TIMER_WAS_ARMED
#define TSTAT_TIMER_START_ARGS		enum hrtimer_mode mode, bool was_armed
#else
#define TSTAT_TIMER_START_ARGS		enum hrtimer_mode mode
#endif

#ifdef TSTAT_HAVE_TIMER_NOW_POINTER
#define TSTAT_TIMER_EXPIRE_ARGS		ktime_t *now
#else
#define TSTAT_TIMER_EXPIRE_ARGS		ktime_t now
#endif

#ifdef TSTAT_HAVE_THROTTLE_CONTROL
#define TSTAT_DIRTY_LIMIT_ARGS		struct dirty_throttle_control *control
#else
#define TSTAT_DIRTY_LIMIT_ARGS		unsigned long limit, unsigned long background,	\
					unsigned long dirty, unsigned long own_limit,	\
					unsigned long own_dirty
#endif

#ifdef TSTAT_HAVE_RECLAIM_MEMCG
#define TSTAT_RECLAIM_BEGIN_ARGS	gfp_t gfp, int order, struct mem_cgroup *memcg
#define TSTAT_RECLAIM_END_ARGS		unsigned long reclaimed, struct mem_cgroup *memcg
#else
#define TSTAT_RECLAIM_BEGIN_ARGS	int order, gfp_t gfp
#define TSTAT_RECLAIM_END_ARGS		unsigned long reclaimed
#endif

#endif /* _LATENCY_HOST_COMPAT_H */
