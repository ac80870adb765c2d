// SPDX-License-Identifier: GPL-2.0
/* throttled: the part of a runnable task's stay in which its cgroup had no quota left. */
#include "../blame/quota.h"
#include "kinds.h"
#include "off_cpu.h"

static void throttling_ended(struct tstat_off_cpu *stay)
{
	struct tstat_kind *kind = &tstat_throttled_kind;
	struct tstat_past *past = stay->runnable;
	struct tstat_blame blame = {
		.type = TSTAT_BLAME_QUOTA,
		.name.words = { cgroup_id(stay->throttled.cgroup) },
	};
	struct code_tag_row *row;

	if (!tstat_off_cpu_is_for(stay, kind, stay->ready))
		return;
	row = tstat_keyed_row_of_word(kind, tstat_class_of(stay->task));
	/* As a cause, the stay goes by what took most of it. */
	if (past && stay->throttled.ns > past->ns / 2) {
		tstat_history_begin(stay->history);
		past->blame = (struct tstat_who){ tstat_find_limit_actor(stay->throttled.cgroup) };
		tstat_history_end(stay->history);
		tstat_mark_past(past, kind, row);
	}
	tstat_off_cpu_record_slow(stay, kind, row, stay->throttled.ns, stay->throttled.end, &blame);
}

struct tstat_kind tstat_throttled_kind = {
	.name = "throttled",
	.needs = IS_ENABLED(CONFIG_CFS_BANDWIDTH) ? TSTAT_NEEDS_SCHED : "CONFIG_CFS_BANDWIDTH",
	.flags = TSTAT_BLAME_IS_FREE | TSTAT_IS_A_WAIT,
	.probes = { &tstat_off_cpu_probes, &tstat_quota_probes },
	.describe = tstat_describe_class,
	.blame = tstat_blame_as_given,
	.off_cpu = BIT(TSTAT_OFF_CPU_THROTTLED),
	.got_cpu = throttling_ended,
};
