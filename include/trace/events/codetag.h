/* SPDX-License-Identifier: GPL-2.0 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM codetag

#if !defined(_TRACE_CODETAG_H) || defined(TRACE_HEADER_MULTI_READ)
#define _TRACE_CODETAG_H

#include <linux/tracepoint.h>

#define CODETAG_TRACE_KIND_SIZE 16

int codetag_trace_pin(void);
void codetag_trace_unpin(void);
int codetag_trace_register_outliers(void);
void codetag_trace_unregister_outliers(void);
int codetag_trace_register(void);
void codetag_trace_unregister(void);

DECLARE_EVENT_CLASS(codetag_latency_class,
		    TP_PROTO(u32 id, pid_t task_pid, u64 start_ns, u64 duration_ns,
			     const char *kind, const char *callsite, const char *blame,
			     const char *on, const char *disk, const char *cgroup),
		    TP_ARGS(id, task_pid, start_ns, duration_ns, kind, callsite, blame, on, disk,
			    cgroup),
		    TP_STRUCT__entry(__field(u32, id)
				     __field(pid_t, task_pid)
				     __field(u64, start_ns)
				     __field(u64, duration_ns)
				     __string(kind, kind)
				     __string(callsite, callsite)
				     __string(blame, blame)
				     __string(on, on)
				     __string(disk, disk)
				     __string(cgroup, cgroup)),
		    TP_fast_assign(__entry->id = id;
				   __entry->task_pid = task_pid;
				   __entry->start_ns = start_ns;
				   __entry->duration_ns = duration_ns;
				   tstat_assign_str(kind);
				   tstat_assign_str(callsite);
				   tstat_assign_str(blame);
				   tstat_assign_str(on);
				   tstat_assign_str(disk);
				   tstat_assign_str(cgroup);),
		    /* The callsite has spaces, so readers take the rest of the line for it. */
		    TP_printk("id=%u task_pid=%d start_ns=%llu duration_ns=%llu kind=%s callsite=%s",
			      __entry->id, __entry->task_pid, __entry->start_ns,
			      __entry->duration_ns, __get_str(kind), __get_str(callsite))
);

/* Each event that is recorded. */
DEFINE_EVENT_FN(codetag_latency_class, latency,
		TP_PROTO(u32 id, pid_t task_pid, u64 start_ns, u64 duration_ns,
			 const char *kind, const char *callsite, const char *blame,
			 const char *on, const char *disk, const char *cgroup),
		TP_ARGS(id, task_pid, start_ns, duration_ns, kind, callsite, blame, on, disk,
			cgroup),
		codetag_trace_register, codetag_trace_unregister
);

/* Each event that took longer than its threshold. */
DEFINE_EVENT_FN(codetag_latency_class, latency_outlier,
		TP_PROTO(u32 id, pid_t task_pid, u64 start_ns, u64 duration_ns,
			 const char *kind, const char *callsite, const char *blame,
			 const char *on, const char *disk, const char *cgroup),
		TP_ARGS(id, task_pid, start_ns, duration_ns, kind, callsite, blame, on, disk,
			cgroup),
		codetag_trace_register_outliers, codetag_trace_unregister_outliers
);

/*
 * What the scheduler's tracepoints leave open: each wait for anything but a turn on a CPU.
 * A stay off the CPU that names an object, a disk or a quota goes to latency_wait_on instead.
 */
TRACE_EVENT_FN(latency_wait,
	       TP_PROTO(u32 id, pid_t task_pid, u64 start_ns, u64 duration_ns, const char *kind,
			const char *callsite, size_t size),
	       TP_ARGS(id, task_pid, start_ns, duration_ns, kind, callsite, size),
	       TP_STRUCT__entry(__field(u32, id)
				__field(pid_t, task_pid)
				__field(u64, start_ns)
				__field(u64, duration_ns)
				__array(char, kind, CODETAG_TRACE_KIND_SIZE)
				__dynamic_array(char, callsite, size)),
	       TP_fast_assign(__entry->id = id;
			      __entry->task_pid = task_pid;
			      __entry->start_ns = start_ns;
			      __entry->duration_ns = duration_ns;
			      memcpy(__entry->kind, kind, CODETAG_TRACE_KIND_SIZE);
			      memcpy(__get_str(callsite), callsite, size);),
	       TP_printk("id=%u task_pid=%d start_ns=%llu duration_ns=%llu kind=%s callsite=%s",
			 __entry->id, __entry->task_pid, __entry->start_ns, __entry->duration_ns,
			 __entry->kind, __get_str(callsite)),
	       codetag_trace_register, codetag_trace_unregister
);

DEFINE_EVENT_FN(codetag_latency_class, latency_wait_on,
		TP_PROTO(u32 id, pid_t task_pid, u64 start_ns, u64 duration_ns,
			 const char *kind, const char *callsite, const char *blame,
			 const char *on, const char *disk, const char *cgroup),
		TP_ARGS(id, task_pid, start_ns, duration_ns, kind, callsite, blame, on, disk,
			cgroup),
		codetag_trace_register, codetag_trace_unregister
);

/* Each culprit's part of a wait for a disk, right before the event of that sleep. */
TRACE_EVENT_FN(latency_share,
	       TP_PROTO(pid_t task_pid, u64 duration_ns, const char *blame, const char *cgroup,
			const char *disk),
	       TP_ARGS(task_pid, duration_ns, blame, cgroup, disk),
	       TP_STRUCT__entry(__field(pid_t, task_pid)
				__field(u64, duration_ns)
				__string(blame, blame)
				__string(cgroup, cgroup)
				__string(disk, disk)),
	       TP_fast_assign(__entry->task_pid = task_pid;
			      __entry->duration_ns = duration_ns;
			      tstat_assign_str(blame);
			      tstat_assign_str(cgroup);
			      tstat_assign_str(disk);),
	       TP_printk("task_pid=%d duration_ns=%llu disk=%s", __entry->task_pid,
			 __entry->duration_ns, __get_str(disk)),
	       codetag_trace_pin, codetag_trace_unpin
);

/* Each sample of a task that runs. */
TRACE_EVENT_FN(latency_run,
	       TP_PROTO(pid_t task_pid, bool in_user, int syscall, u32 abi, const char *stack),
	       TP_ARGS(task_pid, in_user, syscall, abi, stack),
	       TP_STRUCT__entry(__field(pid_t, task_pid)
				__field(int, in_user)
				__field(int, syscall)
				__field(u32, abi)
				__string(stack, stack)),
	       TP_fast_assign(__entry->task_pid = task_pid;
			      __entry->in_user = in_user;
			      __entry->syscall = syscall;
			      __entry->abi = abi;
			      tstat_assign_str(stack);),
	       TP_printk("task_pid=%d in_user=%d syscall=%d abi=0x%x stack=%s", __entry->task_pid,
			 __entry->in_user, __entry->syscall, __entry->abi, __get_str(stack)),
	       codetag_trace_pin, codetag_trace_unpin
);

#endif /* _TRACE_CODETAG_H */

#include <trace/define_trace.h>
