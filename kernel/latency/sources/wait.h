/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Each wait in progress holds a slot in its task. Only the task fills and frees its
 * slots, except that a module that leaves clears those that point into it. The events
 * come from the build's own waits.c in host/.
 */
#ifndef _LATENCY_SOURCES_WAIT_H
#define _LATENCY_SOURCES_WAIT_H

#include <linux/sched/task_stack.h>
#include <linux/wait.h>

#include "../core/event.h"
#include "../core/task.h"
#include "../host/build.h"
#include "kinds.h"

/* In wait_queue_entry::flags from the first prepare_to_wait() to finish_wait(). */
#define TSTAT_WQ_FLAG_TIMED	0x00010000
#define TSTAT_WAIT_SLOTS	(IS_ENABLED(CONFIG_CODETAG_TIME_STATS_WAITS) ? 4 : 0)
#define TSTAT_ALL_WAIT_SLOTS	(TSTAT_WAIT_SLOTS + TSTAT_CALL_SLOTS)

/**
 * struct code_tag_wait - a wait in progress
 * @start: its stamp
 * @where: its tag, or where there are none its caller; 0 if the slot is free
 * @entry: identifies an open-coded wait, else NULL. It may dangle, since some
 *	   waits never reach finish_wait().
 * @nvcsw: the task's voluntary switches at @start, to tell whether it slept
 * @idle: without a tag, whether it is an iwait
 * @simple: @entry is a struct swait_queue, and not a struct wait_queue_entry
 */
struct code_tag_wait {
	u64 start;
	unsigned long where;
	void *entry;
	u32 nvcsw;
	bool idle;
	bool simple;
};

/* In the task and not on its stack, where an abandoned one would rot. */
struct tstat_waits {
	struct code_tag_wait of[TSTAT_ALL_WAIT_SLOTS];
};

#define for_each_wait_slot(wait, state)	\
	for (wait = (state)->of; wait < (state)->of + TSTAT_WAIT_SLOTS; wait++)

/* The build's own waits.c has these. Its room starts with a struct tstat_waits. */
extern struct tstat_per_task tstat_wait_room;
extern struct tstat_probes tstat_wait_probes;
bool tstat_is_in_wait_call(struct task_struct *task, const struct code_tag_wait *wait);
void tstat_describe_wait(struct tstat_callsite *callsite, const struct code_tag_wait *wait,
			 struct seq_buf *scratch);

/* All of this file needs preemption off, or in a patched kernel a slot of the caller's own. */
struct code_tag_wait *tstat_find_free_slot(struct tstat_waits *state);
void tstat_abandon_wait(struct code_tag_wait *wait);
bool tstat_has_live_wait(struct tstat_waits *state);
u64 tstat_wait_peek(struct task_struct *task, unsigned int slot, struct tstat_callsite *callsite,
		    struct seq_buf *scratch);

static __always_inline struct tstat_waits *tstat_waits_find(struct task_struct *task)
{
	return tstat_task_find(task, &tstat_wait_room);
}

static __always_inline struct tstat_kind *tstat_wait_kind_of(bool idle)
{
	return idle ? &tstat_iwait_kind : &tstat_wait_kind;
}

static __always_inline struct code_tag_wait *tstat_slot_of(struct tstat_waits *state,
							   const void *entry)
{
	struct code_tag_wait *wait;

	for_each_wait_slot(wait, state)
		if (wait->entry == entry && READ_ONCE(wait->where))
			return wait;
	return NULL;
}

static __always_inline struct code_tag_wait *tstat_free_slot(struct tstat_waits *state)
{
	return likely(!READ_ONCE(state->of->where)) ? state->of : tstat_find_free_slot(state);
}

static __always_inline void tstat_begin_wait(struct code_tag_wait *wait, unsigned long where,
					     void *entry, u64 now)
{
	wait->nvcsw = current->nvcsw;
	WRITE_ONCE(wait->entry, entry);
	WRITE_ONCE(wait->start, now);
	/* Pairs with the acquire in tstat_wait_peek(). */
	smp_store_release(&wait->where, where);
}

/*
 * Without the queue's lock. While the entry is on a queue, a waker may set a flag of its
 * own, which a plain store would undo. Mostly it is on none, and no waker can reach it.
 */
static __always_inline void tstat_mark_entry(struct wait_queue_entry *entry, bool timed)
{
	unsigned int old;

	if (likely(list_empty_careful(&entry->entry))) {
		entry->flags = timed ? entry->flags | TSTAT_WQ_FLAG_TIMED :
				       entry->flags & ~TSTAT_WQ_FLAG_TIMED;
		return;
	}
	do {
		old = READ_ONCE(entry->flags);
	} while (cmpxchg_relaxed(&entry->flags, old, timed ? old | TSTAT_WQ_FLAG_TIMED :
							     old & ~TSTAT_WQ_FLAG_TIMED) != old);
}

static __always_inline bool tstat_wait_slept(const struct code_tag_wait *wait)
{
	return wait->nvcsw != (u32)current->nvcsw;
}

/* Whether an open-coded wait's entry still stands on the current task's stack. */
static __always_inline bool tstat_is_on_own_stack(const struct code_tag_wait *wait)
{
	struct wait_queue_entry *entry = wait->entry;

	return !wait->simple && object_is_on_stack(entry) &&
	       READ_ONCE_NOCHECK(*(unsigned long *)&entry->private) == (unsigned long)current;
}

/* Of the current task. Only an open-coded wait may be stale and needs a closer look. */
static __always_inline bool tstat_is_in_timed_wait(struct tstat_waits *state)
{
	const struct code_tag_wait *waits = state->of;

	if (!TSTAT_WAIT_SLOTS)
		return false;
	if (READ_ONCE(waits[0].where))
		return !waits[0].entry || tstat_is_on_own_stack(waits) ||
		       tstat_has_live_wait(state);
	if (TSTAT_CALL_SLOTS && waits[TSTAT_WAIT_SLOTS].where)
		return true;
	/* Only a module that leaves can change these, and it only clears them. */
	return data_race(waits[1].where | waits[2].where | waits[3].where) &&
	       tstat_has_live_wait(state);
}

#endif /* _LATENCY_SOURCES_WAIT_H */
