// SPDX-License-Identifier: GPL-2.0
/* throttled: the part of a runnable task's stay in which its cgroup had no quota left. */
#include "../core/cgroup.h"
#include "kinds.h"
#include "quota.h"
#include "stay.h"

static void throttling_ended(struct tstat_stay *stay)
{
	struct tstat_event *event = tstat_stay_event(stay, stay->throttled_ns, stay->unthrottled,
						     NULL);
	struct tstat_kind *kind = &tstat_throttled_kind;
	struct tstat_past *past = stay->runnable;
	struct tstat_blame blame = {
		.type = TSTAT_BLAME_QUOTA,
		.name.words = { cgroup_id(event->quota) },
	};

	if (!tstat_stamp_is_current(kind, stay->ready) || !tstat_kind_wants(kind, event))
		return;
	event->culprit = &blame;
	/* As a cause, the stay goes by what took most of it. This kind is the last to see it. */
	if (past && stay->throttled_ns > past->ns / 2) {
		tstat_history_begin(tstat_history_of(stay->state));
		past->blame = blame;
		tstat_history_end(tstat_history_of(stay->state));
	} else {
		past = NULL;
	}
	tstat_stay_record(stay, kind, tstat_keyed_row_of_word(kind, tstat_class_of(event->task)),
			  past);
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
