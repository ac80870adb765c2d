/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Each wait in progress holds a slot in its task. Only the task fills and frees its
 * slots, except that a module that leaves clears those that point into it. The events
 * come from wait_tags.c in a patched kernel, and from wait_hooks.c in any other.
 */
#ifndef _LATENCY_SOURCES_WAIT_H
#define _LATENCY_SOURCES_WAIT_H

#include <linux/sched/task_stack.h>
#include <linux/wait.h>

#include "../core/event.h"
#include "../core/task.h"
#include "kinds.h"

/* In wait_queue_entry::flags from the first prepare_to_wait() to finish_wait(). */
#define TSTAT_WQ_FLAG_TIMED	0x00010000
/* The slots, and then the wait function that the task is in. */
#define TSTAT_WAITS_TO_PEEK	(TSTAT_WAIT_SLOTS + !TSTAT_PATCHED_KERNEL)

#define for_each_wait_slot(wait, state)	\
	for (wait = (state)->waits; wait < (state)->waits + TSTAT_WAIT_SLOTS; wait++)

extern struct tstat_probes tstat_wait_hooks;

/* All of this file needs preemption off, or in a patched kernel a slot of the caller's own. */
struct code_tag_wait *tstat_find_free_slot(struct tstat_task *state);
void tstat_abandon_wait(struct code_tag_wait *wait);
bool tstat_has_live_wait(struct tstat_task *state);
bool tstat_is_in_wait_call(struct task_struct *task, const struct tstat_wait_call *call);
u64 tstat_wait_peek(struct task_struct *task, unsigned int slot, struct tstat_callsite *callsite,
		    struct seq_buf *scratch);

static __always_inline struct tstat_kind *tstat_wait_kind_of(bool idle)
{
	return idle ? &tstat_iwait_kind : &tstat_wait_kind;
}

static __always_inline struct code_tag_wait *tstat_slot_of(struct tstat_task *state,
							   const void *entry)
{
	struct code_tag_wait *wait;

	for_each_wait_slot(wait, state)
		if (wait->entry == entry && READ_ONCE(wait->where))
			return wait;
	return NULL;
}

static __always_inline struct code_tag_wait *tstat_free_slot(struct tstat_task *state)
{
	return likely(!READ_ONCE(state->waits->where)) ? state->waits : tstat_find_free_slot(state);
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
static __always_inline bool tstat_is_in_timed_wait(struct tstat_task *state)
{
	const struct code_tag_wait *waits = state->waits;

	if (!TSTAT_WAIT_SLOTS)
		return false;
	if (READ_ONCE(waits[0].where))
		return !waits[0].entry || tstat_is_on_own_stack(waits) ||
		       tstat_has_live_wait(state);
	if (!TSTAT_PATCHED_KERNEL && state->call->wait.where)
		return true;
	/* Only a module that leaves can change these, and it only clears them. */
	return data_race(waits[1].where | waits[2].where | waits[3].where) &&
	       tstat_has_live_wait(state);
}

#endif /* _LATENCY_SOURCES_WAIT_H */
