// SPDX-License-Identifier: GPL-2.0
/*
 * sleep and isleep: from the switch that takes a blocked task off its CPU to its
 * waking. The stack is taken at the end, so that a sleeper holds no pointer to a row.
 */
#include "../core/stack.h"
#include "held.h"
#include "kinds.h"
#include "stay.h"

static __always_inline void record_sleep(struct tstat_kind *kind, struct tstat_stay *stay,
					 const struct tstat_stack *key)
{
	tstat_stay_record(stay, kind, tstat_keyed_row(kind, key->frames, key->len),
			  stay->ready - stay->left, stay->ready, stay->blocked);
}

static void sleep_ended(struct tstat_stay *stay)
{
	/* Filling it with a pattern first would cost a tenth of the whole event. */
	struct tstat_stack stack __uninitialized;

	if (!tstat_stay_is_for(stay, &tstat_sleep_kind, stay->left))
		return;
	tstat_walk_sleeper(&stack, stay->task);
	record_sleep(&tstat_sleep_kind, stay, &stack);
}

/* The key of an isleep that was held up ends in its enum tstat_held. */
static void add_held(struct tstat_stack *key, enum tstat_held held)
{
	if (key->len < TSTAT_STACK_DEPTH)
		key->len++;
	key->frames[key->len - 1] = held;
}

static enum tstat_held held_of(const unsigned long *key, unsigned int len)
{
	unsigned long last = len ? READ_ONCE(key[len - 1]) : 0;

	return last < TSTAT_NR_HELD ? last : TSTAT_WAITS_FOR_WORK;
}

static void note_held(struct tstat_history *history, struct tstat_past *past, const char *why)
{
	tstat_history_begin(history);
	past->held = why;
	tstat_history_add_held(history, past);
	/* Whoever idles with a lock is to blame, and not the one that ends its idling. */
	if (past->waker && history->idle_waker.pid)
		past->blame = history->idle_waker;
	tstat_history_end(history);
}

static void isleep_ended(struct tstat_stay *stay)
{
	struct tstat_stack stack __uninitialized;
	enum tstat_held held;

	if (!tstat_stay_is_for(stay, &tstat_isleep_kind, stay->left))
		return;
	tstat_walk_sleeper(&stack, stay->task);
	held = tstat_why_held(stay->task, &stack, NULL, stay->blocked);
	stay->held = NULL;
	if (held) {
		stay->held = tstat_held_names[held];
		add_held(&stack, held);
		if (stay->blocked)
			note_held(stay->history, stay->blocked, stay->held);
	}
	record_sleep(&tstat_isleep_kind, stay, &stack);
}

static void reduce_isleep(struct tstat_stack *key)
{
	enum tstat_held held = held_of(key->frames, key->len);

	key->len -= !!held;
	tstat_stack_to_key(key);
	if (held)
		add_held(key, held);
}

static void describe_isleep(struct tstat_callsite *callsite, const unsigned long *key,
			    unsigned int len, struct tstat_text *scratch)
{
	enum tstat_held held = held_of(key, len);

	tstat_describe_stack(callsite, key, len - !!held, scratch);
	callsite->fields[TSTAT_HELD] = tstat_held_names[held];
}

static const char *held_as_given(const struct tstat_event *event)
{
	return event->held;
}

static void forget_code(struct module *mod, bool going)
{
	tstat_held_forget();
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
	.probes = { &tstat_stay_probes },
	.reduce = reduce_isleep,
	.describe = describe_isleep,
	.blame = tstat_blame_as_given,
	.held = held_as_given,
	.stays = BIT(TSTAT_STAY_ISLEEP),
	.stay_ended = isleep_ended,
	.module_changed = forget_code,
};
