// SPDX-License-Identifier: GPL-2.0
/*
 * The source of waits. Each one in progress holds a slot in its task. Only the
 * task fills and frees its slots, except that a module that leaves clears those
 * that point into it. Modules of any licence wait, hence the plain exports.
 */
#include <linux/export.h>
#include <linux/module.h>
#include <linux/sched/signal.h>
#include <linux/uaccess.h>
#include <linux/wait.h>

#include "record.h"

static_assert(CODE_TAG_IWAIT_STATES == (TASK_INTERRUPTIBLE | TASK_NOLOAD));

#define for_each_wait_slot(wait, task)						\
	for (wait = (task)->time_stats.waits;					\
	     wait < (task)->time_stats.waits + CODE_TAG_WAIT_SLOTS; wait++)

/*
 * Tells an open-coded wait that goes on from one that was left without
 * finish_wait(). The entry of the latter may be freed or overwritten.
 */
static bool is_queued(struct wait_queue_entry *entry)
{
	struct wait_queue_entry copy;
	struct list_head *back;

	return !get_kernel_nofault(copy, entry) && copy.flags & WQ_FLAG_TIMED &&
	       copy.entry.next != &entry->entry &&
	       !get_kernel_nofault(back, &copy.entry.next->prev) && back == &entry->entry;
}

static void abandon(struct code_tag_wait *wait)
{
	WRITE_ONCE(wait->site, NULL);
	tstat_count(TSTAT_LOST_WAITS_ABANDONED);
}

static noinline struct code_tag_wait *find_free_slot(void)
{
	struct code_tag_wait *wait;

	for_each_wait_slot(wait, current)
		if (!READ_ONCE(wait->site))
			return wait;

	for_each_wait_slot(wait, current) {
		if (wait->entry && !is_queued(wait->entry)) {
			abandon(wait);
			return wait;
		}
	}
	tstat_count(TSTAT_LOST_WAITS_NESTED);
	return NULL;
}

static __always_inline struct code_tag_wait *find_slot_of(struct wait_queue_entry *entry)
{
	struct code_tag_wait *wait;

	for_each_wait_slot(wait, current)
		if (wait->entry == entry && READ_ONCE(wait->site))
			return wait;
	return NULL;
}

static __always_inline bool is_on(struct code_tag_site *site)
{
	return !(READ_ONCE(site->row.settings) & CODE_TAG_OFF);
}

static __always_inline struct code_tag_wait *begin(struct code_tag_site *site,
						   struct wait_queue_entry *entry)
{
	struct code_tag_wait *wait = current->time_stats.waits;

	if (unlikely(READ_ONCE(wait->site))) {
		wait = find_free_slot();
		if (!wait)
			return NULL;
	}

	wait->nvcsw = current->nvcsw;
	WRITE_ONCE(wait->entry, entry);
	WRITE_ONCE(wait->start, tstat_now());
	/* Pairs with the acquire in tstat_wait_peek(). */
	smp_store_release(&wait->site, site);
	return wait;
}

static __always_inline void end(struct code_tag_wait *wait)
{
	bool slept = wait->nvcsw != current->nvcsw;
	struct code_tag_site *site;

	/* From here on the site's module cannot get past its grace period. */
	preempt_disable_notrace();
	site = READ_ONCE(wait->site);
	WRITE_ONCE(wait->site, NULL);
	if (likely(site) && slept && __code_tag_enabled())
		tstat_record_site(site, __tstat_now() - wait->start, wait->start);
	preempt_enable_notrace();
}

static noinline struct code_tag_wait *begin_scope(struct code_tag_site *site)
{
	return begin(site, NULL);
}

/* Split, so that a wait that is not timed saves no registers. */
struct code_tag_wait *__code_tag_wait_begin(struct code_tag_site *site)
{
	return __code_tag_enabled() && is_on(site) ? begin_scope(site) : NULL;
}
EXPORT_SYMBOL(__code_tag_wait_begin);

void __code_tag_wait_end(struct code_tag_wait *wait)
{
	end(wait);
}
EXPORT_SYMBOL(__code_tag_wait_end);

static noinline struct wait_queue_entry *begin_entry(struct wait_queue_entry *entry,
						     struct code_tag_site *site)
{
	struct code_tag_wait *wait;

	if (!in_task())
		return entry;

	wait = find_slot_of(entry);
	if (wait) {
		if (entry->flags & WQ_FLAG_TIMED)
			return entry;
		/* A fresh entry where one was abandoned: this is another wait. */
		abandon(wait);
	}
	if (is_on(site) && begin(site, entry))
		entry->flags |= WQ_FLAG_TIMED;
	return entry;
}

struct wait_queue_entry *__code_tag_wait_prepare(struct wait_queue_entry *entry,
						 struct code_tag_site *site)
{
	return __code_tag_enabled() ? begin_entry(entry, site) : entry;
}
EXPORT_SYMBOL(__code_tag_wait_prepare);

void __code_tag_wait_finish(struct wait_queue_entry *entry)
{
	struct code_tag_wait *wait = in_task() ? find_slot_of(entry) : NULL;

	entry->flags &= ~WQ_FLAG_TIMED;
	if (wait)
		end(wait);
}

/*
 * Returns the site and the start of the wait that is in progress in a slot of any
 * task, or NULL. Only tstat_lock() keeps the site from going away.
 */
struct code_tag_site *tstat_wait_peek(struct task_struct *task, unsigned int slot, u64 *start)
{
	struct code_tag_wait *wait = &task->time_stats.waits[slot];
	struct wait_queue_entry *entry;
	struct code_tag_site *site;

	/* Pairs with the release in begin(). */
	site = smp_load_acquire(&wait->site);
	if (!site)
		return NULL;
	*start = READ_ONCE(wait->start);
	entry = READ_ONCE(wait->entry);
	if (entry && !is_queued(entry))
		return NULL;

	/* Pairs with the same release: a slot that changed hands shows it below. */
	smp_rmb();
	return READ_ONCE(wait->site) == site && READ_ONCE(wait->start) == *start ? site : NULL;
}

bool __tstat_task_is_waiting(struct task_struct *task)
{
	unsigned int slot;
	u64 start;

	for (slot = 0; slot < CODE_TAG_WAIT_SLOTS; slot++)
		if (tstat_wait_peek(task, slot, &start))
			return true;
	return false;
}

/* A grace period must follow, for the tasks that have just read a site. */
void tstat_waits_forget_module(struct module *mod)
{
	struct task_struct *process, *task;
	struct code_tag_site *site;
	struct code_tag_wait *wait;

	guard(rcu)();
	for_each_process_thread(process, task) {
		for_each_wait_slot(wait, task) {
			site = READ_ONCE(wait->site);
			if (site && within_module((unsigned long)site, mod) &&
			    cmpxchg(&wait->site, site, NULL) == site)
				tstat_count(TSTAT_LOST_WAITS_ABANDONED);
		}
	}
}
