/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _LATENCY_SOURCES_LOCK_H
#define _LATENCY_SOURCES_LOCK_H

#include "../core/kind.h"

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

extern const char *const tstat_lock_names[TSTAT_NR_LOCK_TYPES];
extern struct tstat_probes tstat_lock_probes;

#endif /* _LATENCY_SOURCES_LOCK_H */
