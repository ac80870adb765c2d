// SPDX-License-Identifier: GPL-2.0
/* wakeup: from a task's waking to the switch that runs it. */
#include "kinds.h"
#include "off_cpu.h"

static void wakeup_ended(struct tstat_off_cpu *stay)
{
	struct tstat_kind *kind = &tstat_wakeup_kind;
	struct code_tag_row *row;

	if (!tstat_off_cpu_is_for(stay, kind, stay->ready))
		return;
	row = tstat_keyed_row_of_word(kind, tstat_class_of(stay->task));
	tstat_mark_past(stay->runnable, kind, row);
	tstat_off_cpu_record(stay, kind, row, stay->now - stay->ready, stay->now, stay->runner);
}

struct tstat_kind tstat_wakeup_kind = {
	.name = "wakeup",
	.needs = TSTAT_NEEDS_SCHED,
	.probes = { &tstat_off_cpu_probes },
	.describe = tstat_describe_class,
	.blame = tstat_blame_as_given,
	.off_cpu = BIT(TSTAT_OFF_CPU_SLEEP) | BIT(TSTAT_OFF_CPU_ISLEEP),
	.got_cpu = wakeup_ended,
};
