/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The user stacks of long events, until the tool has unwound them. There are only so many places,
 * and each stack keeps its own for a while unless an event comes that is far longer. That is what
 * bounds the rate, and what puts the worst events first.
 */
#ifndef _LATENCY_USER_STORE_H
#define _LATENCY_USER_STORE_H

#include "copy.h"

/**
 * struct tstat_sighting - what a stack is about
 * @id: the stack's; never 0
 * @taken: at which moment
 * @pid: whose it is
 * @actor: and that one's actor
 * @victim: the task that was late
 * @row: the id of the row of that one's sleep, or 0 if that is not known
 * @object: likewise, the actor of what it was on
 * @ns: the length of the wait or run that it stands for
 * @end: the stamp at which that ended
 */
struct tstat_sighting {
	u64 id;
	enum tstat_taken taken;
	pid_t pid;
	u32 actor;
	pid_t victim;
	u32 row;
	u32 object;
	u64 ns;
	u64 end;
};

struct tstat_places {
	unsigned int count;
	unsigned long of[TSTAT_MAX_PLACES];
};

typedef void tstat_sighting_fn(const struct tstat_sighting *sighting, void *arg);

/* These four need preemption off. */
bool tstat_user_store_has_room(u64 worth);
/*
 * Takes the stack of @task, which is the current one or about to be, for an event of length
 * @worth. @places may be NULL. Returns the id, or 0.
 */
u64 tstat_take_user_stack(struct task_struct *task, const struct tstat_sighting *about, u64 worth,
			  const struct tstat_places *places);
void tstat_sighting_was_on(u64 id, u32 row, u32 object);
/* Those that ended from stamp @from on, in no order. */
void tstat_visit_sightings(u64 from, tstat_sighting_fn *fn, void *arg);

/* For a reader. Appends nothing if that stack is gone. */
int tstat_put_user_stack(struct seq_buf *out, u64 id);
size_t tstat_user_store_size(void);

/* These need tstat_mutex. A stop erases all. */
int tstat_user_store_start(void);
void tstat_user_store_stop(void);

#endif /* _LATENCY_USER_STORE_H */
