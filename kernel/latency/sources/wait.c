// SPDX-License-Identifier: GPL-2.0
/* wait and iwait: one call of a wait macro or function, however often it was woken. */
#include <linux/module.h>
#include <linux/sched/signal.h>
#include <linux/swait.h>
#include <linux/uaccess.h>

#include "../blame/held.h"
#include "../blame/history.h"
#include "../core/describe.h"
#include "kinds.h"
#include "wait.h"

static bool is_linked(struct list_head *link)
{
	struct list_head *next, *back;

	return !get_kernel_nofault(next, &link->next) && next != link &&
	       !get_kernel_nofault(back, &next->prev) && back == link;
}

/*
 * Tells an open-coded wait that goes on from one that was left without
 * finish_wait(). The entry of the latter may be freed or overwritten.
 */
static bool is_queued(void *entry, bool simple)
{
	struct wait_queue_entry *full = entry;
	unsigned int flags;

	if (simple)
		return is_linked(&((struct swait_queue *)entry)->task_list);
	return !get_kernel_nofault(flags, &full->flags) && flags & TSTAT_WQ_FLAG_TIMED &&
	       is_linked(&full->entry);
}

void tstat_abandon_wait(struct code_tag_wait *wait)
{
	WRITE_ONCE(wait->where, 0);
	tstat_count(TSTAT_LOST_WAITS_ABANDONED);
}

struct code_tag_wait *tstat_find_free_slot(struct tstat_waits *state)
{
	struct code_tag_wait *wait;

	for_each_wait_slot(wait, state)
		if (!READ_ONCE(wait->where))
			return wait;

	for_each_wait_slot(wait, state) {
		if (wait->entry && !is_queued(wait->entry, wait->simple)) {
			tstat_abandon_wait(wait);
			return wait;
		}
	}
	tstat_count(TSTAT_LOST_WAITS_NESTED);
	return NULL;
}

/* For every switch, so an entry on the task's own stack is read without a guard. */
bool tstat_has_live_wait(struct tstat_waits *state)
{
	struct wait_queue_entry *entry;
	struct code_tag_wait *wait;

	for_each_wait_slot(wait, state) {
		entry = wait->entry;
		if (!READ_ONCE(wait->where))
			continue;
		if (!entry)
			return true;
		if (!wait->simple && object_is_on_stack(entry) ? tstat_is_on_own_stack(wait) :
								 is_queued(entry, wait->simple))
			return true;
	}
	return false;
}

static void describe_caller(struct tstat_callsite *callsite, const unsigned long *key,
			    unsigned int len, struct seq_buf *scratch)
{
	tstat_describe_place(callsite, key, len, scratch);
	callsite->fields[TSTAT_FUNC] = tstat_plain_name(READ_ONCE(key[0]), scratch);
}

/* Describes the wait that is in progress in a slot of any task. Returns its start, or 0. */
u64 tstat_wait_peek(struct task_struct *task, unsigned int slot, struct tstat_callsite *callsite,
		    struct seq_buf *scratch)
{
	bool is_call = TSTAT_CALL_SLOTS && slot >= TSTAT_WAIT_SLOTS;
	struct tstat_waits *state = tstat_waits_find(task);
	struct code_tag_wait *wait, copy;
	unsigned long where;

	if (!state)
		return 0;
	wait = &state->of[slot];
	/* Pairs with the release in tstat_begin_wait(). */
	where = smp_load_acquire(&wait->where);
	/* A torn copy is thrown away below. */
	copy = data_race(*wait);
	if (!where || (is_call ? !tstat_is_in_wait_call(task, wait) :
				 copy.entry && !is_queued(copy.entry, copy.simple)))
		return 0;
	/* Pairs with the same release: a slot that changed hands shows it below. */
	smp_rmb();
	if (READ_ONCE(wait->where) != where || READ_ONCE(wait->start) != copy.start)
		return 0;

	copy.where = where;
	tstat_describe_wait(callsite, &copy, scratch);
	return copy.start;
}

static void forget_if_inside(struct code_tag_wait *wait, struct module *mod)
{
	unsigned long where = READ_ONCE(wait->where);

	if (where && within_module(where, mod) && cmpxchg(&wait->where, where, 0) == where)
		tstat_count(TSTAT_LOST_WAITS_ABANDONED);
}

/* A grace period follows, for the tasks that have just read a slot. */
static void forget_module(struct module *mod, bool going)
{
	struct task_struct *process, *task;
	struct tstat_waits *state;
	unsigned int slot;

	if (!going)
		return;
	guard(rcu)();
	for_each_process_thread(process, task) {
		state = tstat_waits_find(task);
		for (slot = 0; state && slot < TSTAT_ALL_WAIT_SLOTS; slot++)
			forget_if_inside(&state->of[slot], mod);
	}
}

/* Asked only of a row's worst event and of those over a threshold, so it can afford a walk. */
static const char *why_iwait_was_held(const struct tstat_event *event)
{
	struct tstat_stack stack __uninitialized;

	/* Its stack is gone, and so it is not known to be held up. */
	if (event->in_hindsight || !event->task)
		return NULL;
	tstat_event_stack(&stack, event);
	return tstat_held_names[tstat_why_held(event->task, &stack, NULL)];
}

#define WAIT_KIND(kind_name, kind_tag)						\
	.name = kind_name,							\
	.needs = TSTAT_NEEDS(CODETAG_TIME_STATS_WAITS),				\
	.flags = TSTAT_DEFAULT_ON | TSTAT_IS_A_WAIT | TSTAT_WAIT_KIND_FLAGS,	\
	.tag = kind_tag,							\
	.probes = { &tstat_wait_probes },					\
	.describe = describe_caller,						\
	.blame = tstat_blame_longest_sleep

struct tstat_kind tstat_wait_kind = {
	WAIT_KIND("wait", CODE_TAG_WAIT),
	.module_changed = forget_module,
};

struct tstat_kind tstat_iwait_kind = {
	WAIT_KIND("iwait", CODE_TAG_IWAIT),
	.held = why_iwait_was_held,
};
