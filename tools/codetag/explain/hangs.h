/* SPDX-License-Identifier: GPL-2.0 */
/* The stuck tasks of a snapshot, in groups: those at a root, and those that wait behind them. */
#ifndef CODETAG_HANGS_H
#define CODETAG_HANGS_H

#include "model/selector.h"

struct stuck_task {
	u64 pid;
	const struct pending *wait;	/* NULL for an owner that is not in "pending" */
	const char *lock;		/* its type, or NULL */
	const char *on, *disk;		/* as in a charge */
	struct stuck_task *owner;	/* of what it waits for, or NULL */
	bool frozen, in_cycle;

	/* For the caller to look up, where it shows them. */
	const char *comm, *cgroup, *frames;
	const struct user_stack *user_stack;

	struct hang *hang;
	const struct stuck_task *walker;
};

struct stuck_list {
	struct stuck_task **tasks;	/* the oldest first */
	size_t count;
};

struct hang {
	/* The tasks of a deadlock, or those that wait for no known task, all in one place. */
	struct stuck_list roots;
	struct stuck_list behind;
	/* If there are any, the root is their disk, and the tasks there may be none. */
	const struct pending **requests;
	size_t nr_requests;
	const struct pending *oldest;
	bool is_deadlock, selected;
};

/* The words for what an owner has, by why its waiter is held up. */
struct tie {
	const char *held, *to_owner, *heading;
};

/* Zero it first. */
struct hangs {
	struct hang **list;		/* deadlocks first, and then the oldest */
	size_t count;

	struct stuck_task **tasks;
	size_t nr_tasks;
	struct map by_pid, by_place, by_disk;
	struct arena arena;
};

/* A hang is listed if any of its tasks or requests matches @selector. */
void hangs_find(struct hangs *hangs, const struct snapshot *snap, const struct selector *selector);
void hangs_release(struct hangs *hangs);

const struct tie *tie_of(const struct stuck_task *waiter);
/* It waits for a lock that has an owner, and the kernel did not say which. */
bool lacks_owner(const struct stuck_task *task);

#endif
