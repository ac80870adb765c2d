// SPDX-License-Identifier: GPL-2.0
#include <linux/uaccess.h>

#include "../blame/request_watch.h"
#include "../core/clock.h"
#include "kinds.h"
#include "probe_hit.h"
#include "request_rows.h"

static struct tstat_probe_place *to_place(struct uprobe_consumer *consumer)
{
	return container_of(consumer, struct tstat_probe_place, uprobe.consumer);
}

/* By the stack pointer, so that recursion, a longjmp and a coroutine all find their own. */
static struct tstat_probed *find_open(struct tstat_open_requests *open, u32 probe, unsigned long sp)
{
	struct tstat_probed *each = open->probed + open->nr_probed;

	while (each-- != open->probed)
		if (each->probe == probe && each->sp == sp)
			return each;
	return NULL;
}

static struct tstat_probed *find_left(struct tstat_open_requests *open, unsigned long sp)
{
	struct tstat_probed *each;

	for (each = open->probed; each < open->probed + open->nr_probed; each++)
		if (each->left || (sp != TSTAT_BETWEEN_MARKS && each->sp < sp))
			return each;
	return NULL;
}

static void drop(struct tstat_open_requests *open, struct tstat_probed *probed)
{
	for (open->nr_probed--; probed < open->probed + open->nr_probed; probed++)
		probed[0] = probed[1];
}

/* Returns false if the thread has no state for that. */
static bool try_begin(u32 probe, unsigned long sp, unsigned long caller)
{
	struct tstat_open_requests *open;
	struct tstat_probed *unended;

	guard(irqsave)();
	open = tstat_open_requests_of(current);
	if (unlikely(!open))
		return false;
	unended = find_open(open, probe, sp);
	if (unlikely(!unended && open->nr_probed == TSTAT_MAX_PROBED))
		unended = find_left(open, sp);
	if (unlikely(unended)) {
		__tstat_count(TSTAT_PROBED_UNENDED);
		drop(open, unended);
	}
	if (likely(open->nr_probed < TSTAT_MAX_PROBED))
		open->probed[open->nr_probed++] = (struct tstat_probed){
			__tstat_now(), sp, caller, probe
		};
	else
		__tstat_count(TSTAT_LOST_CALLS);
	return true;
}

static void begin(const struct tstat_probe_row *row, unsigned long sp, unsigned long caller)
{
	if (READ_ONCE(row->gone) || likely(try_begin(row->number, sp, caller)))
		return;
	if (!tstat_open_requests_make() || !try_begin(row->number, sp, caller))
		tstat_count(TSTAT_LOST_CALLS);
}

/* Returns its start, or 0 if that went unseen. */
static u64 take_start(u32 probe, unsigned long sp, unsigned long caller)
{
	struct tstat_open_requests *open;
	struct tstat_probed *probed;
	u64 start;

	guard(irqsave)();
	open = tstat_open_requests_of(current);
	probed = open ? find_open(open, probe, sp) : NULL;
	if (!probed)
		return 0;
	/* An exception has left it, and this is the end of a function that it would jump to. */
	start = probed->caller == caller ? probed->start : 0;
	if (!start)
		__tstat_count(TSTAT_PROBED_UNENDED);
	drop(open, probed);
	return start;
}

static void end(const struct tstat_probe_row *row, unsigned long sp, unsigned long caller)
{
	u64 start = take_start(row->number, sp, caller);

	if (tstat_stamp_is_current(&tstat_request_kind, start) && !READ_ONCE(row->gone))
		tstat_request_record_probed(row->callsite, row->hash, start);
}

static int hit(struct uprobe_consumer *consumer, TSTAT_UPROBE_ARGS)
{
	const struct tstat_probe_place *place = to_place(consumer);
	bool is_mark = place->role == CODE_TAG_MARK_START || place->role == CODE_TAG_MARK_END;
	unsigned long sp = is_mark ? TSTAT_BETWEEN_MARKS : user_stack_pointer(regs), caller = 0;

	if (TSTAT_RETURN_POPS && !is_mark && place->role != CODE_TAG_CALL &&
	    get_user(caller, (unsigned long __user *)sp))
		return 0;
	if (place->role == CODE_TAG_MARK_END || place->role == CODE_TAG_EXIT)
		end(place->row, sp, caller);
	else
		begin(place->row, sp, caller);
	return 0;
}

static int returned(struct uprobe_consumer *consumer, unsigned long function, TSTAT_UPROBE_ARGS)
{
	end(to_place(consumer)->row, user_stack_pointer(regs) - TSTAT_RETURN_POPS, 0);
	return 0;
}

/* In a file that has been overwritten, the place may be the middle of an instruction. */
static bool is_still_there(struct uprobe_consumer *consumer, TSTAT_UPROBE_FILTER_ARGS)
{
	const struct tstat_probe_place *place = to_place(consumer);

	return tstat_file_is_unchanged(place->version);
}

void tstat_probe_place_init(struct tstat_probe_place *place)
{
	place->uprobe.consumer = (struct uprobe_consumer){
		.handler = hit,
		.ret_handler = place->role == CODE_TAG_CALL ? returned : NULL,
		.filter = is_still_there,
	};
}
