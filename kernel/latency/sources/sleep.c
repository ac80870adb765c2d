// SPDX-License-Identifier: GPL-2.0
/*
 * sleep and isleep: from the switch that takes a blocked task off its CPU to its
 * waking. The stack is taken at the end, so that a sleeper holds no pointer to a row.
 */
#include "../core/stack.h"
#include "kinds.h"
#include "stay.h"

static __always_inline void record_sleep(struct tstat_kind *kind, struct tstat_stay *stay)
{
	/* Filling it with a pattern first would cost a tenth of the whole event. */
	struct tstat_stack stack __uninitialized;
	struct code_tag_row *row;

	if (!tstat_stay_is_for(stay, kind, stay->left))
		return;
	tstat_walk_sleeper(&stack, stay->task);
	row = tstat_keyed_row(kind, stack.frames, stack.len);
	tstat_stay_record(stay, kind, row, stay->ready - stay->left, stay->ready, stay->blocked);
}

static void sleep_ended(struct tstat_stay *stay)
{
	record_sleep(&tstat_sleep_kind, stay);
}

static void isleep_ended(struct tstat_stay *stay)
{
	record_sleep(&tstat_isleep_kind, stay);
}

struct tstat_kind tstat_sleep_kind = {
	.name = "sleep",
	.needs = TSTAT_NEEDS_STAYS,
	.probes = { &tstat_stay_probes },
	.reduce = tstat_stack_to_key,
	.describe = tstat_describe_stack,
	.blame = tstat_blame_as_given,
	.stays = BIT(TSTAT_STAY_SLEEP),
	.stay_ended = sleep_ended,
};

struct tstat_kind tstat_isleep_kind = {
	.name = "isleep",
	.needs = TSTAT_NEEDS_STAYS,
	.flags = TSTAT_IDLE,
	.probes = { &tstat_stay_probes },
	.reduce = tstat_stack_to_key,
	.describe = tstat_describe_stack,
	.blame = tstat_blame_as_given,
	.stays = BIT(TSTAT_STAY_ISLEEP),
	.stay_ended = isleep_ended,
};
