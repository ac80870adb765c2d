// SPDX-License-Identifier: GPL-2.0
#include "../blame/request_watch.h"
#include "../blame/sighting.h"
#include "../core/mutex.h"
#include "../record/reap.h"
#include "kinds.h"
#include "request_rows.h"

static void free_idle_rows(struct work_struct *work);
static DEFINE_LATENCY_WORK(room_work, free_idle_rows, 10 * HZ);

static void free_idle_rows(struct work_struct *work)
{
	latency_work_start(&room_work);
	guard(mutex)(&tstat_mutex);
	if (!tstat_program_rows_doom_idle())
		return;
	synchronize_rcu();
	tstat_rows_reap();
}

void tstat_request_rows_exit(void)
{
	latency_work_stop(&room_work);
}

void tstat_request_make_row(const struct tstat_callsite *callsite, u64 hash)
{
	if (tstat_program_row_make(callsite, hash))
		return;
	guard(preempt)();
	latency_work_ask(&room_work);
}

/* With @claimed, only the program says when it began. */
void tstat_request_record(u64 hash, u64 start, u64 end, const char *label, bool claimed)
{
	struct tstat_program_row *row;
	struct tstat_event event;

	guard(preempt)();
	row = tstat_program_row_or_other(hash);
	if (!row)
		return;
	event = tstat_event_between(start, end, _RET_IP_);
	event.in_program = true;
	event.label = label;
	if (claimed && event.ns > READ_ONCE(tstat_long_request_ns) &&
	    !tstat_request_is_credible(start, end))
		event.doubt = tstat_program_may_list(row, end) ? TSTAT_DOUBTED : TSTAT_UNLISTED;
	tstat_record(&tstat_request_kind, &row->row, &event);
}

void tstat_request_record_probed(const struct tstat_callsite *callsite, u64 hash, u64 start)
{
	u64 end = tstat_now();

	if (!tstat_requests_are_on() || likely(tstat_request_try_record(hash, end - start)))
		return;
	tstat_request_make_row(callsite, hash);
	tstat_request_record(hash, start, end, NULL, false);
}
