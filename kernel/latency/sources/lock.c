// SPDX-License-Identifier: GPL-2.0
/*
 * lock: one contended acquisition. A mutex announces each turn of spinning and of
 * sleeping, and the locks inside a lock announce themselves too, so only the first
 * begin counts, and the end of that same lock.
 */
#include <linux/percpu-rwsem.h>
#include <linux/sched/signal.h>
#include <trace/events/lock.h>

#include "../blame/account.h"
#include "../core/describe.h"
#include "../host/symbols.h"
#include "../record/record.h"
#include "kinds.h"
#include "lock.h"

/* Reaches past the probe, the tracepoint and the locking code. */
#define WALK_DEPTH	12
/* Task, softirq, hardirq and NMI. */
#define NR_CONTEXTS	4

/* A spinning lock is waited for on one CPU, and also where there is no task to ask. */
static DEFINE_PER_CPU(struct tstat_contention[NR_CONTEXTS], spinning);

struct tstat_per_task tstat_lock_room __read_mostly = { .size = sizeof(struct tstat_contention) };

const char *const tstat_lock_names[TSTAT_NR_LOCK_TYPES] = {
	[TSTAT_MUTEX] = "mutex",
	[TSTAT_RWSEM_READ] = "rwsem-read",
	[TSTAT_RWSEM_WRITE] = "rwsem-write",
	[TSTAT_PERCPU_READ] = "percpu-rwsem-read",
	[TSTAT_PERCPU_WRITE] = "percpu-rwsem-write",
	[TSTAT_RTMUTEX] = "rtmutex",
	[TSTAT_SEMAPHORE] = "semaphore",
	[TSTAT_SPINLOCK] = "spinlock",
	[TSTAT_RWLOCK_READ] = "rwlock-read",
	[TSTAT_RWLOCK_WRITE] = "rwlock-write",
};

static enum tstat_lock_type type_of(unsigned int flags)
{
	bool write = flags & LCB_F_WRITE, shared = write || flags & LCB_F_READ;

	if (flags & LCB_F_MUTEX)
		return TSTAT_MUTEX;
	if (flags & LCB_F_PERCPU)
		return TSTAT_PERCPU_READ + write;
	if (flags & LCB_F_SPIN)
		return shared ? TSTAT_RWLOCK_READ + write : TSTAT_SPINLOCK;
	if (shared)
		return TSTAT_RWSEM_READ + write;
	return flags & LCB_F_RT ? TSTAT_RTMUTEX : TSTAT_SEMAPHORE;
}

/* Now, since at the end the walk would make the lock's next waiter wait for it. */
static noinline unsigned long find_caller(enum tstat_lock_type type)
{
	struct tstat_stack stack __uninitialized;
	unsigned int i = 0;

	tstat_walk_current(&stack, WALK_DEPTH);
	while (i < stack.len && !tstat_in_scheduler(stack.frames[i]))
		i++;
	while (i < stack.len && tstat_in_scheduler(stack.frames[i]))
		i++;
	/* do_raw_spin_lock() and its kin then lie outside the locking code's section. */
	if (IS_ENABLED(CONFIG_DEBUG_SPINLOCK) && type >= TSTAT_SPINLOCK &&
	    i + 1 < stack.len && tstat_in_scheduler(stack.frames[i + 1]))
		i += 2;
	return i < stack.len ? stack.frames[i] : 0;
}

static bool is_open(const struct tstat_contention *contention)
{
	return contention && tstat_stamp_is_current(&tstat_lock_kind, contention->start);
}

static struct tstat_contention *of_task(struct task_struct *task)
{
	return tstat_task_find(task, &tstat_lock_room);
}

/* Who has a mutex that its waiter is about to spin for, and so is to blame for the spinning. */
static u32 running_owner(void *lock, unsigned int flags)
{
#if defined(CONFIG_MUTEX_SPIN_ON_OWNER) && !defined(CONFIG_PREEMPT_RT)
	struct task_struct *owner;

	if (flags != (LCB_F_MUTEX | LCB_F_SPIN))
		return TSTAT_NOBODY;
	/* As for the spinning itself, preemption being off keeps the task. */
	owner = (void *)(atomic_long_read(&((struct mutex *)lock)->owner) & ~TSTAT_OWNER_FLAGS);
	if (owner)
		return tstat_find_task_actor(owner, 0);
#endif
	return TSTAT_NOBODY;
}

static noinline bool percpu_rwsem_is_free(struct percpu_rw_semaphore *sem)
{
	unsigned int readers = 0;
	int cpu;

	if (atomic_read(&sem->block))
		return false;
	for_each_possible_cpu(cpu)
		readers += READ_ONCE(*per_cpu_ptr(sem->read_count, cpu));
	return !readers;
}

/* These may be announced before they are tried. A mutex is again if it then has to sleep. */
static bool is_free(void *lock, unsigned int flags)
{
#ifndef CONFIG_PREEMPT_RT
	if (IS_ENABLED(CONFIG_DEBUG_LOCK_ALLOC) && flags == (LCB_F_MUTEX | LCB_F_SPIN))
		return !(atomic_long_read(&((struct mutex *)lock)->owner) & ~TSTAT_OWNER_FLAGS);
#endif
	return flags == (LCB_F_PERCPU | LCB_F_WRITE) && percpu_rwsem_is_free(lock);
}

static void lock_begin(void *unused, void *lock, unsigned int flags)
{
	struct tstat_contention *contention = raw_cpu_ptr(&spinning[interrupt_context_level()]);
	enum tstat_lock_type type = type_of(flags);
	u64 now;

	if (is_open(contention) || (in_task() && is_open(of_task(current))) || is_free(lock, flags))
		return;
	/* On PREEMPT_RT a softirq may sleep too, in a task. */
	if (type < TSTAT_SPINLOCK) {
		contention = tstat_task_get(current, &tstat_lock_room);
		if (!contention || is_open(contention))
			return;
	}

	if (tstat_accounts_are_kept())
		tstat_activity_begin(TSTAT_LOCK, running_owner(lock, flags));
	now = __tstat_now();
	WRITE_ONCE(contention->type, type);
	contention->caller = find_caller(type);
	WRITE_ONCE(contention->lock, lock);
	WRITE_ONCE(contention->start, now);
}

static void lock_end(void *unused, void *lock, int result)
{
	struct tstat_contention *contention = raw_cpu_ptr(&spinning[interrupt_context_level()]);
	struct tstat_event event;
	unsigned long key[2];

	if (!is_open(contention))
		contention = in_hardirq() || in_nmi() ? NULL : of_task(current);
	if (!contention || contention->lock != lock)
		return;
	WRITE_ONCE(contention->lock, NULL);
	if (!is_open(contention))
		return;

	event = tstat_event_between(contention->start, __tstat_now(), contention->caller);
	/* Any such lock may be a runqueue's. */
	event.locked = contention->type >= TSTAT_SPINLOCK && irqs_disabled();
	key[0] = contention->caller;
	key[1] = contention->type;
	WRITE_ONCE(contention->start, 0);
	tstat_record_keyed(&tstat_lock_kind, key, ARRAY_SIZE(key), &event);
	if (tstat_accounts_are_kept())
		tstat_activity_end(TSTAT_LOCK);
}

static void describe(struct tstat_callsite *callsite, const unsigned long *key, unsigned int len,
		     struct seq_buf *scratch)
{
	tstat_describe_place(callsite, key, len, scratch);
	callsite->fields[TSTAT_TYPE] = tstat_lock_names[key[1]];
}

static const struct tstat_tracepoint tracepoints[] = {
	TSTAT_TRACEPOINT(contention_end, lock_end),
	TSTAT_TRACEPOINT(contention_begin, lock_begin),
	{ }
};

/* A wait may have ended while the probes were away. */
static int forget_locks(const char **failed)
{
	struct task_struct *process, *task;
	struct tstat_contention *contention;

	guard(rcu)();
	for_each_process_thread(process, task) {
		guard(preempt)();
		contention = of_task(task);
		if (contention)
			WRITE_ONCE(contention->lock, NULL);
	}
	return 0;
}

struct tstat_probes tstat_lock_probes = {
	.attach = forget_locks,
	.detach = tstat_activities_forget,
	.tracepoints = tracepoints,
	.per_task = &tstat_lock_room,
};

struct tstat_kind tstat_lock_kind = {
	.name = "lock",
	.needs = TSTAT_NEEDS(CODETAG_TIME_STATS_STALLS),
	.flags = TSTAT_FEEDS_LEDGER | TSTAT_IS_A_WAIT,
	.probes = { &tstat_lock_probes },
	.describe = describe,
	.blame = tstat_blame_longest_sleep,
};
