/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The answer of every form of "why": a list of causes, each a time and its path. A trace adds
 * slices, which are summed by path. The rest add the charges and waits that the kernel tells of.
 */
#ifndef CODETAG_ACCOUNT_H
#define CODETAG_ACCOUNT_H

#include "explain/path.h"
#include "model/snapshot.h"

#define SLICES_LIMIT (1024 * 1024UL)

struct cause_list {
	struct cause **causes;		/* sums come the largest first */
	size_t count;
	u64 total_ns;
	bool has_waits;			/* which overlap, and keep their order */
};

/* Either may be NULL. */
struct culprit {
	const char *task, *cgroup;
};

/* What an outlier knows of the programs in one of its causes. Each may be NULL. */
struct user_side {
	const struct user_stack *late;		/* if it was taken in this cause */
	const struct user_stack *at, *blame;	/* of those tasks of the charge, as they let go */
	const struct run_samples *run;
	const struct user_stack *places, *during;	/* of that run */
};

struct spot_count {
	const struct spot *spot;
	u64 count;
};

struct cause {
	struct path path;
	u64 ns;
	bool idle;
	/* Of a wait for work, whose own path is one step: the whole paths of those that ended. */
	struct cause_list endings;

	const struct charge *charge;	/* that it was made of, or NULL */
	struct culprit culprit;		/* of that */
	const char *victim;		/* the cgroup, if the charge is the ledger's */
	struct user_side user;
	struct spot_count **spots;	/* of a trace */
	size_t nr_spots;

	u64 pid;			/* of a wait's task */
	const struct stuck_task *stuck;	/* if that wait goes on */
};

struct slice {
	int pid, tgid;
	u64 begin_ns, end_ns;
	const struct cause *cause;
};

struct account {
	/* Set by the caller, who zeroes the rest. */
	bool sets_idle_apart;
	bool keeps_slices;

	struct cause_list causes, idle;
	struct cause_list behind;	/* the waits that the causes hold up in turn */
	u64 undecided_ns;		/* of @causes */
	u64 nr_threads, nr_idle_threads;
	struct slice *slices;
	size_t nr_slices;
	u64 nr_slices_dropped;

	u64 thread_ns, thread_idle_ns;
	struct map by_path, idle_by_path, endings_by_path, spot_counts;
	struct arena arena;
};

void cause_list_add(struct arena *arena, struct cause_list *list, struct cause *cause);
/* @list is one of the @account's, which points into the text of @wait. */
struct cause *account_add_wait(struct account *account, struct cause_list *list,
			       const struct wait *wait, u64 pid, u64 ns);
/* The @slice's cause is that of @path. */
void account_add(struct account *account, struct slice slice, const struct path *path);
/* Follows the slices of each thread. */
void account_end_thread(struct account *account);
void cause_list_sort(struct cause_list *list);
void account_sort(struct account *account);
void account_release(struct account *account);

#endif
