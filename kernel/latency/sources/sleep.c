// SPDX-License-Identifier: GPL-2.0
/*
 * sleep and isleep: from the switch that takes a blocked task off its CPU to its
 * waking. The stack is taken at the end, so that a sleeper holds no pointer to a row.
 */
#include "../blame/held.h"
#include "../core/describe.h"
#include "kinds.h"
#include "off_cpu.h"

static __always_inline void record_sleep(struct tstat_kind *kind, struct tstat_off_cpu *stay,
					 struct code_tag_row *row)
{
	tstat_off_cpu_record(stay, kind, row, stay->ready - stay->left, stay->ready, stay->blocked);
}

static void sleep_ended(struct tstat_off_cpu *stay)
{
	struct tstat_kind *kind = &tstat_sleep_kind;
	/* Filling it with a pattern first would cost a tenth of the whole event. */
	struct tstat_stack stack __uninitialized;

	if (!tstat_off_cpu_is_for(stay, kind, stay->left))
		return;
	tstat_walk_sleeper(&stack, stay->task);
	record_sleep(kind, stay, tstat_keyed_row(kind, stack.frames, stack.len));
}

/* The key of an isleep's row ends in its meaning, so that few events have to find that. */
static void add_meaning(struct tstat_stack *key, unsigned long meaning)
{
	if (key->len < TSTAT_STACK_DEPTH)
		key->len++;
	key->frames[key->len - 1] = meaning;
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

/* Returns the row for a sleep that @row's stack alone does not show to wait for work. */
static noinline struct code_tag_row *row_if_held(struct tstat_off_cpu *stay, struct code_tag_row *row,
						 struct tstat_stack *stack, unsigned long meaning)
{
	enum tstat_held held = meaning < TSTAT_NR_HELD ? meaning :
			       tstat_look_closer(meaning, stay->task, NULL, stay->blocked);

	if (!held)
		return row;
	stay->held = tstat_held_names[held];
	if (stay->blocked)
		note_held(stay->history, stay->blocked, stay->held);
	if (held == meaning)
		return row;
	add_meaning(stack, held);
	return tstat_keyed_row(&tstat_isleep_kind, stack->frames, stack->len);
}

static void isleep_ended(struct tstat_off_cpu *stay)
{
	struct tstat_kind *kind = &tstat_isleep_kind;
	struct tstat_stack stack __uninitialized;
	struct code_tag_row *row;
	unsigned long meaning;

	if (!tstat_off_cpu_is_for(stay, kind, stay->left))
		return;
	tstat_walk_sleeper(&stack, stay->task);
	row = tstat_keyed_row(kind, stack.frames, stack.len);
	meaning = likely(row != &kind->other) ? tstat_keyed_last_word(row) :
						tstat_meaning_of(&stack);
	stay->held = NULL;
	if (meaning != TSTAT_WAITS_FOR_WORK)
		row = row_if_held(stay, row, &stack, meaning);
	record_sleep(kind, stay, row);
}

static void reduce_isleep(struct tstat_stack *key)
{
	unsigned long last = key->len ? key->frames[key->len - 1] : 0;
	unsigned long meaning = last && last < TSTAT_NR_HELD ? key->frames[--key->len] :
							       tstat_meaning_of(key);

	tstat_stack_to_key(key);
	add_meaning(key, meaning);
}

static void describe_isleep(struct tstat_callsite *callsite, const unsigned long *key,
			    unsigned int len, struct seq_buf *scratch)
{
	unsigned long meaning = key[len - 1];

	tstat_describe_stack(callsite, key, len - 1, scratch);
	if (meaning < TSTAT_NR_HELD)
		callsite->fields[TSTAT_HELD] = tstat_held_names[meaning];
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
	.needs = TSTAT_NEEDS_SCHED,
	.probes = { &tstat_off_cpu_probes },
	.reduce = tstat_stack_to_key,
	.describe = tstat_describe_stack,
	.blame = tstat_blame_as_given,
	.off_cpu = BIT(TSTAT_OFF_CPU_SLEEP),
	.got_cpu = sleep_ended,
};

struct tstat_kind tstat_isleep_kind = {
	.name = "isleep",
	.needs = TSTAT_NEEDS_SCHED,
	.probes = { &tstat_off_cpu_probes },
	.reduce = reduce_isleep,
	.describe = describe_isleep,
	.blame = tstat_blame_as_given,
	.held = held_as_given,
	.off_cpu = BIT(TSTAT_OFF_CPU_ISLEEP),
	.got_cpu = isleep_ended,
	.module_changed = forget_code,
};
