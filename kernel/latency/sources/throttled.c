// SPDX-License-Identifier: GPL-2.0
/* throttled: the part of a runnable task's stay in which its cgroup had no quota left. */
#include "../blame/quota.h"
#include "kinds.h"
#include "off_cpu.h"

static void throttling_ended(struct tstat_stay *stay)
{
	struct tstat_kind *kind = &tstat_throttled_kind;
	struct tstat_past *past = stay->runnable;
	struct tstat_blame blame = tstat_blame_quota(stay);
	struct code_tag_row *row;

	if (!tstat_stay_is_for(stay, kind, stay->ready))
		return;
	row = tstat_keyed_row_of_word(kind, tstat_class_of(stay->task));
	/* As a cause, the stay goes by what took most of it. This kind is the last to see it. */
	if (stay->history && stay->throttled_ns > past->ns / 2) {
		tstat_history_begin(stay->history);
		past->blame = blame;
		tstat_history_end(stay->history);
		tstat_mark_past(past, kind, row);
	}
	tstat_stay_record_slow(stay, kind, row, stay->throttled_ns, stay->unthrottled, &blame);
}

struct tstat_kind tstat_throttled_kind = {
	.name = "throttled",
	.needs = IS_ENABLED(CONFIG_CFS_BANDWIDTH) ? TSTAT_NEEDS_STAYS : "CONFIG_CFS_BANDWIDTH",
	.flags = TSTAT_BLAME_IS_FREE,
	.probes = { &tstat_stay_probes, &tstat_quota_probes },
	.describe = tstat_describe_class,
	.blame = tstat_blame_as_given,
	.stays = BIT(TSTAT_STAY_THROTTLED),
	.stay_ended = throttling_ended,
};
