// SPDX-License-Identifier: GPL-2.0
/* wakeup: from a task's waking to the switch that runs it. */
#include "kinds.h"
#include "off_cpu.h"

static void wakeup_ended(struct tstat_stay *stay)
{
	struct tstat_kind *kind = &tstat_wakeup_kind;
	struct code_tag_row *row;

	if (!tstat_stay_is_for(stay, kind, stay->ready))
		return;
	row = tstat_keyed_row_of_word(kind, tstat_class_of(stay->task));
	tstat_stay_record(stay, kind, row, stay->now - stay->ready, stay->now, stay->runnable);
}

struct tstat_kind tstat_wakeup_kind = {
	.name = "wakeup",
	.needs = TSTAT_NEEDS_STAYS,
	.probes = { &tstat_stay_probes },
	.describe = tstat_describe_class,
	.blame = tstat_blame_as_given,
	.stays = BIT(TSTAT_STAY_SLEEP) | BIT(TSTAT_STAY_ISLEEP),
	.stay_ended = wakeup_ended,
};
