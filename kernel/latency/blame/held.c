// SPDX-License-Identifier: GPL-2.0
/*
 * A sleep waits for work only if it is known to. The innermost frame that means anything
 * settles that. Each wait has several names below, since compilers inline some of them.
 */
#include <linux/fcntl.h>
#include <linux/glob.h>
#include <linux/sched/signal.h>
#include <linux/threads.h>
#include <linux/uaccess.h>
#include <linux/unistd.h>
#include <uapi/linux/futex.h>

#include "../host/symbols.h"
#include "held.h"
#include "history.h"
#include "open_request.h"

const char *const tstat_held_names[TSTAT_NR_HELD] = {
	[TSTAT_HELD_WRITE] = "write",
	[TSTAT_HELD_CONNECT] = "connect",
	[TSTAT_HELD_FILE_LOCK] = "file-lock",
	[TSTAT_HELD_FUSE] = "fuse",
	[TSTAT_HELD_USERFAULT] = "userfault",
	[TSTAT_HELD_STOPPED] = "stopped",
	[TSTAT_HELD_TRACED] = "traced",
	[TSTAT_HELD_MUTEX] = "mutex",
	[TSTAT_HELD_FUTEX] = "futex",
	[TSTAT_HELD_IO] = "io",
	[TSTAT_HELD_OTHER] = "other",
	[TSTAT_HELD_REQUEST] = "request",
};

/* Kconfig selects this, and so do the kprobes that the module needs. */
static_assert(IS_ENABLED(CONFIG_KALLSYMS));

#define GLOBS(...)	((const char *const []){ __VA_ARGS__, NULL })

static const char *const *const functions[TSTAT_NO_MEANING] = {
	[TSTAT_WAITS_FOR_WORK] = GLOBS("ep_poll", "do_epoll_wait", "do_poll", "do_sys_poll",
		"do_select", "core_sys_select", "inet_csk_accept", "do_accept", "__sys_accept4*",
		/* A read of a file ends at one of those further down. */
		"vfs_read", "vfs_readv", "ksys_read", "do_readv", "*pipe_read", "ipipe_prep",
		"pipe_wait_readable", "n_tty_read", "fuse_dev_*read", "sk_wait_data",
		"__skb_wait_for_more_packets", "unix_stream_read_generic", "*_recvmsg",
		"__sys_recv*", "do_msgrcv", "do_mq_timedreceive", "syslog_print", "do_syslog",
		"do_nanosleep", "hrtimer_nanosleep*", "alarmtimer_do_nsleep", "do_cpu_nanosleep",
		"msleep_interruptible", "do_sigtimedwait", "*sigsuspend", "*sys_pause",
		"do_wait", "kernel_wait*",
		/* What is left of the above if all is inlined. */
		"*sys_epoll_*wait*", "*sys_*poll", "*sys_*select*", "*sys_accept*", "*sys_read",
		"*sys_readv", "*sys_recv*", "*sys_msgrcv", "*sys_mq_timedreceive*", "*sys_syslog",
		"*sys_*nanosleep*", "*sys_rt_sigtimedwait*", "*sys_wait*",
		/* Kernel threads, with or without their flag. */
		"kthread", "io_wq_worker", "io_sq_thread", "vhost_task_fn",
		/* An ioctl that is a read of the next event. */
		"kvm_vcpu_block", "binder_thread_read", "seccomp_notify_*", "*vt_event_wait*",
		"vt_waitactive", "dm_wait_event", "nbd_start_device_ioctl", "nbd_ioctl"),
	[TSTAT_HELD_WRITE] = GLOBS("*pipe_write", "pipe_wait_writable", "wait_for_space",
		"opipe_prep", "sock_alloc_send_pskb", "sk_stream_wait_memory", "netlink_attachskb",
		"*_sendmsg", "n_tty_write", "tty_write_lock", "file_tty_write",
		"tty_wait_until_sent", "eventfd_write", "do_msgsnd", "do_mq_timedsend"),
	[TSTAT_HELD_CONNECT] = GLOBS("*_stream_connect", "sk_stream_wait_connect",
		"__sys_connect*"),
	[TSTAT_HELD_FILE_LOCK] = GLOBS("*_lock_inode_wait", "do_lock_file_wait", "fcntl_setlk*",
		"*sys_flock", "__break_lease"),
	[TSTAT_HELD_FUSE] = GLOBS("request_wait_answer", "*fuse_simple_request", "fuse_get_req",
		"fuse_direct_[iI][oO]", "fuse_file_*_iter"),
	[TSTAT_HELD_USERFAULT] = GLOBS("handle_userfault", "userfaultfd_event_wait_completion"),
	[TSTAT_HELD_STOPPED] = GLOBS("do_signal_stop", "do_freezer_trap", "get_signal"),
	[TSTAT_HELD_TRACED] = GLOBS("ptrace_stop"),
	[TSTAT_HELD_MUTEX] = GLOBS("futex_lock_pi"),
	[TSTAT_HELD_OTHER] = GLOBS("handle_mm_fault", "seq_read*", "kernfs_fop_read_iter",
		"filemap_*", "*_file_read_iter", "nfs_file_read", "netfs_*", "blkdev_read_iter",
		"fsnotify",
		/* A system call that nothing has explained. This spares it a closer look. */
		"do_syscall_64", "invoke_syscall"),
	[TSTAT_IN_FUTEX] = GLOBS("*futex_wait*", "futex_do_wait", "do_futex"),
	[TSTAT_IN_IO_URING] = GLOBS("io_cqring_wait*", "*sys_io_uring_enter"),
	[TSTAT_IN_AIO] = GLOBS("read_events", "do_io_getevents", "*sys_io_*getevents*"),
	[TSTAT_IN_FIFO_OPEN] = GLOBS("wait_for_partner", "fifo_open"),
};

/*
 * The meanings of the addresses that have been seen. The low bits of an address pick its
 * place, which frees them for the meaning and for how far past that place it stands.
 */
#define NR_PLACES	4096UL
#define MAX_STEPS	16
#define MEANINGS	32

static_assert(TSTAT_NO_MEANING < MEANINGS && MAX_STEPS * MEANINGS <= NR_PLACES);

static unsigned long known[NR_PLACES + MAX_STEPS];

static unsigned long entry_for(unsigned long address, unsigned long step)
{
	return round_down(address, NR_PLACES) + step * MEANINGS;
}

static unsigned long look_up(unsigned long address)
{
	struct tstat_symbol symbol;
	const char *const *glob;
	unsigned long meaning;

	if (!tstat_symbol_at(address - 1, &symbol))
		return TSTAT_NO_MEANING;
	*strchrnul(symbol.name, '.') = '\0';
	for (meaning = 0; meaning < TSTAT_NO_MEANING; meaning++)
		for (glob = functions[meaning]; glob && *glob; glob++)
			if (glob_match(*glob, symbol.name))
				return meaning;
	return TSTAT_NO_MEANING;
}

static unsigned long meaning_of(unsigned long address)
{
	unsigned long *place = &known[address % NR_PLACES], step, entry, meaning;

	for (step = 0; step < MAX_STEPS && (entry = READ_ONCE(place[step])); step++)
		if (entry - entry_for(address, step) < MEANINGS)
			return entry % MEANINGS;

	meaning = look_up(address);
	/* In a crowd the newest wins. */
	step = min_t(unsigned long, step, MAX_STEPS - 1);
	WRITE_ONCE(place[step], entry_for(address, step) + meaning);
	return meaning;
}

void tstat_held_forget(void)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(known); i++)
		WRITE_ONCE(known[i], 0);
}

const size_t tstat_held_static_size = sizeof(known);

/* A plain mutex with waiters holds 2, and a robust one its owner's id and a flag. */
static bool waits_for_mutex(const struct tstat_syscall *call)
{
	int op = call->args[1] & FUTEX_CMD_MASK;
	u32 value = call->args[2];

	if (value > FUTEX_WAITERS && value <= FUTEX_WAITERS + PID_MAX_LIMIT)
		return op == FUTEX_WAIT || op == FUTEX_WAIT_BITSET;
	return value == 2 && op == FUTEX_WAIT;
}

bool tstat_may_be_timedlock(const struct tstat_syscall *call)
{
	return (u32)call->args[2] == 2 && call->args[3] &&
	       ((int)call->args[1] & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET;
}

bool tstat_mutex_is_taken(const struct tstat_user_mutex *mutex, struct task_struct *waiter,
			  const struct tstat_syscall *call)
{
	struct pid_namespace *namespace;
	struct task_struct *owner;

	guard(preempt)();
	guard(rcu)();
	namespace = task_active_pid_ns(waiter);
	if (!namespace || !mutex->users)
		return false;
	owner = pid_task(find_pid_ns(mutex->owner, namespace), PIDTYPE_PID);
	return owner && (same_thread_group(owner, waiter) || !(call->args[1] & FUTEX_PRIVATE_FLAG));
}

/* Once its waiter runs, a mutex is free or has an owner. A counter has only gone up. */
static bool was_in_timedlock(struct task_struct *task, const struct tstat_syscall *call)
{
	struct tstat_user_mutex mutex;

	return task == current && tstat_may_be_timedlock(call) &&
	       !copy_from_user_nofault(&mutex, (void __user *)call->args[0], sizeof(mutex)) &&
	       (!mutex.lock || tstat_mutex_is_taken(&mutex, task, call));
}

bool tstat_may_be_held(struct task_struct *task)
{
	struct tstat_syscall call __uninitialized;

	if (task->flags & PF_KTHREAD)
		return false;
	switch (syscall_get_nr(task, task_pt_regs(task))) {
	case __NR_futex:
		tstat_read_syscall(&call, task);
		return waits_for_mutex(&call) || tstat_may_be_timedlock(&call) ||
		       (call.args[1] & FUTEX_CMD_MASK) == FUTEX_LOCK_PI;
#ifdef __NR_epoll_wait
	case __NR_epoll_wait:
	case __NR_poll:
	case __NR_select:
#endif
	case __NR_epoll_pwait:
	case __NR_ppoll:
	case __NR_pselect6:
	case __NR_accept4:
	case __NR_read:
	case __NR_readv:
	case __NR_recvfrom:
	case __NR_recvmsg:
	case __NR_wait4:
	case __NR_waitid:
	case __NR_epoll_pwait2:
	case __NR_rt_sigtimedwait:
	case __NR_rt_sigsuspend:
		return false;
	default:
		return true;
	}
}

/* AIO hides what is in flight. But nobody submits for a lone thread while it sleeps. */
static bool had_aio_in_flight(struct task_struct *task, const struct tstat_past *ended)
{
	const struct tstat_blame *blame = tstat_blame_of(ended ? ended->blame.actor : 0);

	if (blame->disk && ended->waker_was_held)
		return true;
	return get_nr_threads(task) == 1 &&
	       (blame->disk || blame->type == TSTAT_BLAME_IRQ ||
		blame->type == TSTAT_BLAME_SOFTIRQ || blame->type == TSTAT_BLAME_WORK);
}

static enum tstat_held look_closer(unsigned long meaning, struct task_struct *task,
				   const struct tstat_syscall *call, const struct tstat_past *ended)
{
	struct tstat_syscall own __uninitialized;

	if (meaning == TSTAT_NO_MEANING)
		return task->flags & PF_KTHREAD ? TSTAT_WAITS_FOR_WORK : TSTAT_HELD_OTHER;
	if (!call) {
		tstat_read_syscall(&own, task);
		call = &own;
	}
	switch (meaning) {
	case TSTAT_IN_FUTEX:
		if (waits_for_mutex(call) || was_in_timedlock(task, call))
			return TSTAT_HELD_MUTEX;
		return ended && ended->waker_was_held ? TSTAT_HELD_FUTEX : TSTAT_WAITS_FOR_WORK;
	case TSTAT_IN_IO_URING:
		/* It sleeps as for I/O just then. If it has woken since, the caller sees that. */
		return data_race(!!task->in_iowait) ? TSTAT_HELD_IO : TSTAT_WAITS_FOR_WORK;
	case TSTAT_IN_AIO:
		return had_aio_in_flight(task, ended) ? TSTAT_HELD_IO : TSTAT_WAITS_FOR_WORK;
	default:
		/* The flags of open() or openat(): a reader waits for its first writer. */
		return call->args[call->nr == __NR_openat ? 2 : 1] & O_ACCMODE ?
		       TSTAT_HELD_WRITE : TSTAT_WAITS_FOR_WORK;
	}
}

enum tstat_held tstat_look_closer(unsigned long meaning, struct task_struct *task,
				  const struct tstat_syscall *call, const struct tstat_past *ended)
{
	if (meaning >= TSTAT_NR_HELD)
		meaning = look_closer(meaning, task, call, ended);
	if (meaning == TSTAT_WAITS_FOR_WORK &&
	    tstat_sleeps_in_request(tstat_sched_state_find(task)))
		return TSTAT_HELD_REQUEST;
	return meaning;
}

enum tstat_held tstat_why_held(struct task_struct *task, const struct tstat_stack *stack,
			       const struct tstat_syscall *call)
{
	return tstat_look_closer(tstat_meaning_of(stack), task, call, NULL);
}

unsigned long tstat_meaning_of(const struct tstat_stack *stack)
{
	unsigned long meaning = TSTAT_NO_MEANING;
	unsigned int i;

	if (!stack->len)
		return TSTAT_WAITS_FOR_WORK;
	for (i = 0; i < stack->len && meaning == TSTAT_NO_MEANING; i++)
		meaning = meaning_of(stack->frames[i]);
	return meaning;
}
