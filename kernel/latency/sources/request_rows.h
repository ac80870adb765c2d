/* SPDX-License-Identifier: GPL-2.0 */
/* Takes a request of the current task to its row, which the hash of its callsite stands for. */
#ifndef _LATENCY_SOURCES_REQUEST_ROWS_H
#define _LATENCY_SOURCES_REQUEST_ROWS_H

#include "../core/program_rows.h"
#include "../record/record.h"

/* Does nothing unless the event is routine. */
static __always_inline bool tstat_request_try_record(u64 hash, s64 ns)
{
	struct tstat_program_row *row;

	guard(preempt)();
	row = tstat_program_row_find(hash, current_uid());
	return likely(row) && tstat_try_record(&row->row, ns, NULL);
}

void tstat_request_record(u64 hash, u64 start, u64 end, const char *label, bool claimed);
/* These two may sleep. The second is for a probe, which has timed one from stamp @start on. */
void tstat_request_make_row(const struct tstat_callsite *callsite, u64 hash);
void tstat_request_record_probed(const struct tstat_callsite *callsite, u64 hash, u64 start);
void tstat_request_rows_exit(void);

#endif /* _LATENCY_SOURCES_REQUEST_ROWS_H */
