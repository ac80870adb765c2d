// SPDX-License-Identifier: GPL-2.0
/* preempted: the stay of a task that left its CPU still runnable, less its throttled time. */
#include "../blame/quota.h"
#include "kinds.h"
#include "off_cpu.h"

static void preemption_ended(struct tstat_off_cpu *stay)
{
	struct tstat_kind *kind = &tstat_preempted_kind;
	struct code_tag_row *row;

	if (!tstat_off_cpu_is_for(stay, kind, stay->ready))
		return;
	row = tstat_keyed_row_of_word(kind, tstat_class_of(stay->task));
	tstat_mark_past(stay->runnable, kind, row);
	tstat_off_cpu_record(stay, kind, row, stay->now - stay->ready - stay->throttled.ns,
			     stay->now, stay->runner);
}

struct tstat_kind tstat_preempted_kind = {
	.name = "preempted",
	.needs = TSTAT_NEEDS_SCHED,
	.flags = TSTAT_SECOND_IS_EXTRA,
	.probes = { &tstat_off_cpu_probes, &tstat_quota_probes },
	.describe = tstat_describe_class,
	.blame = tstat_blame_as_given,
	.off_cpu = BIT(TSTAT_OFF_CPU_RUNNABLE),
	.got_cpu = preemption_ended,
};
