/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _LATENCY_SOURCES_LOCK_H
#define _LATENCY_SOURCES_LOCK_H

#include "../core/kind.h"
#include "../core/task.h"

/* The low bits of a lock's owner field. */
#define TSTAT_OWNER_FLAGS	7UL

enum tstat_lock_type {
	TSTAT_MUTEX,
	TSTAT_RWSEM_READ,
	TSTAT_RWSEM_WRITE,
	TSTAT_PERCPU_READ,
	TSTAT_PERCPU_WRITE,
	TSTAT_RTMUTEX,
	TSTAT_SEMAPHORE,
	/* These never sleep. */
	TSTAT_SPINLOCK,
	TSTAT_RWLOCK_READ,
	TSTAT_RWLOCK_WRITE,
	TSTAT_NR_LOCK_TYPES
};

/**
 * struct tstat_contention - a wait for a lock
 * @start: its stamp, or 0
 * @lock: for what; NULL once it is over
 * @caller: where
 * @type: an enum tstat_lock_type
 */
struct tstat_contention {
	u64 start;
	void *lock;
	unsigned long caller;
	unsigned int type;
};

extern struct tstat_per_task tstat_lock_room;
extern const char *const tstat_lock_names[TSTAT_NR_LOCK_TYPES];
extern struct tstat_probes tstat_lock_probes;

#endif /* _LATENCY_SOURCES_LOCK_H */
