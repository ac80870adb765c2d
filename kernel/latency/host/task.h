/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Zeroed storage for each task. Built in, it is a field of task_struct. The module
 * keeps it in a hash table, where it may be missing, and lasts for an RCU section.
 */
#ifndef _LATENCY_HOST_TASK_H
#define _LATENCY_HOST_TASK_H

#include <linux/sched.h>

/* @release is called, in any context but NMI, when a task's storage goes away. */
int tstat_storage_init(size_t size, void (*release)(void *storage));
void tstat_storage_exit(void);

#ifdef MODULE
#include <linux/hash.h>

#include "chain.h"

#define TSTAT_STORAGE_BITS	14
#define TSTAT_STORAGE_ROOM	PAGE_SIZE

struct tstat_storage {
	struct tstat_node node;
	/* NULL once the task is gone. */
	struct task_struct *task;
	u64 data[];
};

extern struct tstat_node __rcu *tstat_storage_chains[1 << TSTAT_STORAGE_BITS];

static __always_inline void *tstat_storage_find(const struct task_struct *task)
{
	struct tstat_node *node;

	for_each_chain_node(node, &tstat_storage_chains[hash_ptr(task, TSTAT_STORAGE_BITS)]) {
		struct tstat_storage *storage = container_of(node, struct tstat_storage, node);

		if (likely(READ_ONCE(storage->task) == task))
			return storage->data;
	}
	return NULL;
}

void *tstat_storage_make(struct task_struct *task);
#else
#define TSTAT_STORAGE_ROOM	sizeof(struct code_tag_task)

static __always_inline void *tstat_storage_find(struct task_struct *task)
{
	void *storage = &task->time_stats;

	/* Spares the callers their test for NULL. */
	if (!storage)
		__builtin_unreachable();
	return storage;
}

#define tstat_storage_make	tstat_storage_find
#endif

#endif /* _LATENCY_HOST_TASK_H */
