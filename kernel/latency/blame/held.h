/* SPDX-License-Identifier: GPL-2.0 */
/* The one definition of whether an interruptible sleep is held up, or waits for work. */
#ifndef _LATENCY_BLAME_HELD_H
#define _LATENCY_BLAME_HELD_H

#include "../host/syscall.h"
#include "../stack/walk.h"

struct tstat_past;

enum tstat_held {
	TSTAT_WAITS_FOR_WORK,
	TSTAT_HELD_WRITE,
	TSTAT_HELD_CONNECT,
	TSTAT_HELD_FILE_LOCK,
	TSTAT_HELD_FUSE,
	TSTAT_HELD_USERFAULT,
	TSTAT_HELD_STOPPED,
	TSTAT_HELD_TRACED,
	TSTAT_HELD_MUTEX,
	TSTAT_HELD_FUTEX,
	TSTAT_HELD_IO,
	TSTAT_HELD_OTHER,
	TSTAT_HELD_REQUEST,
	TSTAT_NR_HELD
};

/* NULL for TSTAT_WAITS_FOR_WORK. */
extern const char *const tstat_held_names[TSTAT_NR_HELD];

/* What a stack alone says: an enum tstat_held, or one of these, which need a closer look. */
enum {
	TSTAT_IN_FUTEX = TSTAT_NR_HELD,
	TSTAT_IN_IO_URING,
	TSTAT_IN_AIO,
	TSTAT_IN_FIFO_OPEN,
	TSTAT_NO_MEANING,
};

/*
 * All three need preemption off. @call may be NULL if the caller keeps @task's stack from
 * being freed. @ended is the history's entry for a sleep that is over, or NULL.
 */
unsigned long tstat_meaning_of(const struct tstat_stack *stack);
enum tstat_held tstat_look_closer(unsigned long meaning, struct task_struct *task,
				  const struct tstat_syscall *call, const struct tstat_past *ended);
enum tstat_held tstat_why_held(struct task_struct *task, const struct tstat_stack *stack,
			       const struct tstat_syscall *call);

/* How glibc's plain mutex begins. */
struct tstat_user_mutex {
	u32 lock;
	u32 count;
	u32 owner;
#ifndef CONFIG_64BIT
	u32 kind;
#endif
	u32 users;
};

/*
 * For a futex call. pthread_mutex_timedlock() makes the same one as a condition variable whose
 * counter is at 2, so only the program's memory tells them apart.
 */
bool tstat_may_be_timedlock(const struct tstat_syscall *call);
bool tstat_mutex_is_taken(const struct tstat_user_mutex *mutex, struct task_struct *waiter,
			  const struct tstat_syscall *call);

/* A guess from its system call alone, for a task that is being woken. */
bool tstat_may_be_held(struct task_struct *task);

/* Other code is about to take the place of some. */
void tstat_held_forget(void);
extern const size_t tstat_held_static_size;

#endif /* _LATENCY_BLAME_HELD_H */
