// SPDX-License-Identifier: GPL-2.0
/* What a patched kernel's wait macros call. Modules of any licence wait, hence the exports. */
#include <linux/export.h>

#include "../../core/table.h"
#include "../../record/record.h"
#include "../../sources/wait.h"

struct tstat_per_task tstat_wait_room __read_mostly = { .size = sizeof(struct tstat_waits) };
struct tstat_probes tstat_wait_probes = { .per_task = &tstat_wait_room };

void tstat_describe_wait(struct tstat_callsite *callsite, const struct code_tag_wait *wait,
			 struct seq_buf *scratch)
{
	tstat_row_describe(&((struct code_tag_site *)wait->where)->row, callsite, scratch);
}

#ifdef CONFIG_CODETAG_TIME_STATS_WAITS
static_assert(CODE_TAG_IWAIT_STATES == (TASK_INTERRUPTIBLE | TASK_NOLOAD));
static_assert(WQ_FLAG_TIMED == TSTAT_WQ_FLAG_TIMED);

static __always_inline bool is_on(struct code_tag_site *site)
{
	return !(READ_ONCE(site->row.settings) & CODE_TAG_OFF);
}

static __always_inline struct code_tag_wait *begin(struct code_tag_site *site,
						   struct wait_queue_entry *entry)
{
	struct code_tag_wait *wait = tstat_free_slot(tstat_waits_find(current));

	if (likely(wait))
		tstat_begin_wait(wait, (unsigned long)site, entry, tstat_now());
	return wait;
}

static __always_inline void end(struct code_tag_wait *wait)
{
	bool slept = tstat_wait_slept(wait);
	struct code_tag_site *site;

	/* From here on the site's module cannot get past its grace period. */
	preempt_disable_notrace();
	site = (struct code_tag_site *)READ_ONCE(wait->where);
	WRITE_ONCE(wait->where, 0);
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

	wait = tstat_slot_of(tstat_waits_find(current), entry);
	if (wait) {
		if (entry->flags & WQ_FLAG_TIMED)
			return entry;
		/* A fresh entry where one was abandoned: this is another wait. */
		tstat_abandon_wait(wait);
	}
	if (is_on(site) && begin(site, entry))
		tstat_mark_entry(entry, true);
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
	struct tstat_waits *state = tstat_waits_find(current);
	struct code_tag_wait *wait = in_task() ? tstat_slot_of(state, entry) : NULL;

	tstat_mark_entry(entry, false);
	if (wait)
		end(wait);
}
#endif
