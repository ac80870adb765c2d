// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the lock that a blocked task waits for, and its owner. If the kind lock did
 * not see the wait begin, the stack tells: its frames give the type, and the waiter
 * that lies on it leads to the lock. Nothing here is pinned, so every read may fail,
 * and a task counts only if its pid leads back to it.
 */
#include <linux/mutex.h>
#include <linux/pid.h>
#include <linux/pid_namespace.h>
#include <linux/rtmutex.h>
#include <linux/rwsem.h>
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>

#include "../core/task.h"
#include "../host/compat.h"
#include "../host/symbols.h"
#include "kinds.h"
#include "lock.h"
#include "owner.h"

/* The low bits of an owner field. In an rwsem, the lowest means that readers have it. */
#define OWNER_FLAGS	7UL
#define READER_OWNED	1UL
#define MAX_WAITERS	4096

/* How the waiters of a mutex and of an rwsem begin. */
struct waiter {
	struct list_head link;
	struct task_struct *task;
};

/* Returns TSTAT_NR_LOCK_TYPES if it is no lock's. */
static enum tstat_lock_type type_of_stack(const struct tstat_stack *stack)
{
	static const struct {
		const char *prefix;
		enum tstat_lock_type type;
	} slow_paths[] = {
		{ "__mutex_lock", TSTAT_MUTEX },
		{ "__ww_mutex_lock", TSTAT_MUTEX },
		{ "rwsem_down_read", TSTAT_RWSEM_READ },
		{ "rwsem_down_write", TSTAT_RWSEM_WRITE },
		{ "__percpu_down_read", TSTAT_PERCPU_READ },
		{ "percpu_down_write", TSTAT_PERCPU_WRITE },
		{ "rt_mutex_slowlock", TSTAT_RTMUTEX },
		{ "__rt_mutex_slowlock", TSTAT_RTMUTEX },
		{ "__down", TSTAT_SEMAPHORE },
		{ "___down", TSTAT_SEMAPHORE },
	};
	struct tstat_symbol symbol;
	unsigned int i, j;

	for (i = 0; i < stack->len; i++) {
		if (!tstat_in_scheduler(stack->frames[i]) ||
		    !tstat_symbol_at(stack->frames[i] - 1, &symbol))
			continue;
		for (j = 0; j < ARRAY_SIZE(slow_paths); j++)
			if (strstarts(symbol.name, slow_paths[j].prefix))
				return slow_paths[j].type;
	}
	return TSTAT_NR_LOCK_TYPES;
}

/* Returns 0 if @task is not a task, or no longer. */
static pid_t pid_of(struct task_struct *task)
{
	pid_t pid;

	if (!task || get_kernel_nofault(pid, &task->pid))
		return 0;

	guard(preempt)();
	guard(rcu)();
	return pid_task(find_pid_ns(pid, &init_pid_ns), PIDTYPE_PID) == task ? pid : 0;
}

#if TSTAT_LOCKS_HAVE_LIST_HEADS && !defined(CONFIG_PREEMPT_RT)
/* Whether @link lies on the stack of the task that it names, and is on a list. */
static bool is_waiter(struct list_head *link, struct waiter *copy)
{
	struct list_head *back;
	void *stack;

	return !get_kernel_nofault(*copy, (struct waiter *)link) && pid_of(copy->task) &&
	       !get_kernel_nofault(stack, &copy->task->stack) &&
	       (unsigned long)link - (unsigned long)stack < THREAD_SIZE &&
	       copy->link.next != link && !get_kernel_nofault(back, &copy->link.next->prev) &&
	       back == link;
}

/* Returns the head of the list on which @task waits, or NULL. */
static struct list_head *find_wait_list(struct task_struct *task)
{
	unsigned long *word = READ_ONCE(task->stack), *end = word + THREAD_SIZE / sizeof(*word);
	struct list_head *link = NULL;
	struct task_struct *found;
	struct waiter waiter;
	unsigned int steps;

	/* From the top, since what lies below the stack pointer is stale. */
	while (word && !link && --end > word + 2)
		if (!get_kernel_nofault(found, (struct task_struct **)end) && found == task &&
		    is_waiter((struct list_head *)(end - 2), &waiter))
			link = (struct list_head *)(end - 2);

	for (steps = 0; link && steps < MAX_WAITERS; steps++) {
		if (!is_waiter(link, &waiter))
			return link;
		link = waiter.link.next;
	}
	return NULL;
}

static void *find_lock(struct task_struct *task, enum tstat_lock_type type)
{
	struct list_head *head = type <= TSTAT_RWSEM_WRITE ? find_wait_list(task) : NULL;

	if (!head)
		return NULL;
	return type == TSTAT_MUTEX ? (void *)container_of(head, struct mutex, wait_list) :
				     (void *)container_of(head, struct rw_semaphore, wait_list);
}
#else
static void *find_lock(struct task_struct *task, enum tstat_lock_type type) { return NULL; }
#endif

static const void *owner_field(void *lock, enum tstat_lock_type type)
{
	if (type == TSTAT_RTMUTEX)
		return &((struct rt_mutex_base *)lock)->owner;
#ifndef CONFIG_PREEMPT_RT
	if (type == TSTAT_MUTEX)
		return &((struct mutex *)lock)->owner;
	if (type == TSTAT_RWSEM_READ || type == TSTAT_RWSEM_WRITE)
		return &((struct rw_semaphore *)lock)->owner;
#endif
	return NULL;
}

static pid_t owner_of(void *lock, enum tstat_lock_type type)
{
	const unsigned long *field = lock ? owner_field(lock, type) : NULL;
	unsigned long word;

	if (!field || get_kernel_nofault(word, field))
		return 0;
	/* An rwsem remembers one reader, who may have left long ago. */
	if ((type == TSTAT_RWSEM_READ || type == TSTAT_RWSEM_WRITE) && word & READER_OWNED)
		return 0;
	return pid_of((struct task_struct *)(word & ~OWNER_FLAGS));
}

struct tstat_lock_wait tstat_find_lock_wait(struct task_struct *task,
					    const struct tstat_stack *stack)
{
	enum tstat_lock_type type = TSTAT_NR_LOCK_TYPES;
	struct tstat_task *state;
	void *lock = NULL;

	scoped_guard(preempt) {
		state = tstat_task_find(task);
		if (state && tstat_stamp_is_current(&tstat_lock_kind,
						    READ_ONCE(state->contention.start))) {
			type = READ_ONCE(state->contention.type);
			lock = READ_ONCE(state->contention.lock);
		}
	}
	if (!lock)
		type = type_of_stack(stack);
	if (type >= TSTAT_NR_LOCK_TYPES)
		return (struct tstat_lock_wait){ };
	return (struct tstat_lock_wait){
		tstat_lock_names[type], owner_of(lock ?: find_lock(task, type), type)
	};
}
