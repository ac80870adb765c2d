// SPDX-License-Identifier: GPL-2.0
/*
 * sleep and isleep: from the switch that takes a blocked task off its CPU to its
 * waking. The stack is taken at the end, so that a sleeper holds no pointer to a row.
 */
#include "../blame/held.h"
#include "../blame/sighting.h"
#include "../core/describe.h"
#include "../objects/object.h"
#include "../record/postpone.h"
#include "kinds.h"
#include "off_cpu_account.h"

/* From here on, it is worth finding out what a sleep was on. */
#define LONG_NS		(10 * NSEC_PER_MSEC)
/* For this long after such a sleep that was held up, shorter ones are of the same stall. */
#define STALL_NS	(100 * NSEC_PER_MSEC)
/* Where all of many threads sleep that long, a CPU finds only so many names in a window. */
#define NAMING_WINDOW		(HZ / 10)
#define NAMES_PER_WINDOW	100

struct naming_budget {
	unsigned long since;
	unsigned int spent;
};

static DEFINE_PER_CPU(struct naming_budget, naming_budgets);

/* The key of an isleep's row ends in its meaning, so that few events have to find that. */
static void add_meaning(struct tstat_stack *key, unsigned long meaning)
{
	if (key->len < TSTAT_STACK_DEPTH)
		key->len++;
	key->frames[key->len - 1] = meaning;
}

static void note_held(struct tstat_history *history, struct tstat_past *past, enum tstat_held why)
{
	tstat_history_begin(history);
	past->held = why;
	tstat_history_add_held(history, past);
	/* Whoever idles with a lock is to blame, and not the one that ends its idling. */
	if (past->waker && history->idle_waker.pid)
		past->blame = history->idle_waker;
	tstat_history_end(history);
}

/* NULL if there is none yet, unless the runqueue is @unlocked. */
static __always_inline struct code_tag_row *row_of(struct tstat_kind *kind,
						   const struct tstat_stack *stack, bool unlocked)
{
	return tstat_keyed_find(kind, stack->frames, stack->len) ?:
	       unlocked ? tstat_keyed_add(kind, stack->frames, stack->len) : NULL;
}

/* Returns the row for a sleep that @row's stack alone does not settle, and sets @meaning. */
static noinline struct code_tag_row *look_closer(struct tstat_off_cpu *stay,
						 struct code_tag_row *row,
						 struct tstat_stack *stack, unsigned long *meaning,
						 bool unlocked)
{
	unsigned int len = min_t(unsigned int, stack->len, TSTAT_STACK_DEPTH - 1);
	struct tstat_syscall call __uninitialized;

	tstat_read_syscall(&call, stay->task);
	/* Only the task itself can read the memory that settles this. */
	if (!unlocked && *meaning == TSTAT_IN_FUTEX && tstat_may_be_timedlock(&call))
		return NULL;
	*meaning = tstat_look_closer(*meaning, stay->task, &call, stay->blocked);
	if (*meaning == TSTAT_WAITS_FOR_WORK)
		return row;
	add_meaning(stack, *meaning);
	row = row_of(&tstat_isleep_kind, stack, unlocked);
	stack->len = row ? stack->len : len;
	return row;
}

static bool has_naming_budget(void)
{
	struct naming_budget *budget = raw_cpu_ptr(&naming_budgets);

	if (jiffies - budget->since >= NAMING_WINDOW)
		*budget = (struct naming_budget){ jiffies };
	return budget->spent < NAMES_PER_WINDOW;
}

/* Nobody asks what a wait for work was on, unless it is an outlier or on the path of one. */
static noinline bool wants_object(const struct tstat_off_cpu *stay, const struct code_tag_row *row,
				  bool held)
{
	u32 settings = tstat_load_settings(&row->settings);
	const struct tstat_value *threshold = tstat_value_of(settings, TSTAT_THRESHOLD);
	u64 ns = stay->ready - stay->left;

	/* A stall for memory has nothing to do with the call that it comes in. */
	if (!stay->blocked || stay->task->flags & PF_KTHREAD ||
	    stay->state->activity == TSTAT_RECLAIM || tstat_is_memory_penalty(stay))
		return false;
	if (threshold && ns > threshold->ns && (held || !threshold->only_stalls))
		return true;
	if (ns >= LONG_NS && tstat_tracing())
		return true;
	if (!has_naming_budget())
		return false;
	if (ns < LONG_NS)
		return held && stay->left < stay->history->long_until + STALL_NS;
	return held || tstat_timeline_has_open_span(&stay->history->timeline);
}

/* The task has not left the scheduler yet, so its call and its descriptors are as they were. */
static noinline void note_object(const struct tstat_off_cpu *stay, enum tstat_held held)
{
	u32 *blame = &stay->blocked->blame.actor, object;
	char name[TSTAT_OBJECT_SIZE] __uninitialized;
	struct tstat_syscall call;

	raw_cpu_inc(naming_budgets.spent);
	if (held && stay->ready - stay->left >= LONG_NS)
		stay->history->long_until = stay->ready;
	tstat_read_syscall(&call, stay->task);
	if (!tstat_name_object(name, &(struct tstat_waiter){
		stay->task, &call, held, *blame != TSTAT_BLAME_TIMER
	}))
		return;
	object = tstat_find_object_actor(name);
	if (!object)
		return;
	WRITE_ONCE(*blame, tstat_find_actor_on_object(*blame, object));
	if (tstat_accounts_are_kept())
		tstat_account_object(stay->task, stay->state, object);
}

/*
 * Returns false if that would take a new row or a name, and the runqueue is not @unlocked.
 * Unless the sleep is @wanted, its row is only found for the accounts.
 */
static __always_inline bool record_sleep(struct tstat_kind *kind, struct tstat_off_cpu *stay,
					 struct tstat_stack *stack, bool wanted, bool unlocked)
{
	struct code_tag_row *row = row_of(kind, stack, unlocked);
	unsigned long meaning = TSTAT_HELD_OTHER, closer;
	bool named;

	if (unlikely(!row))
		return false;
	if (kind == &tstat_isleep_kind) {
		meaning = unlocked && row == &kind->other ? tstat_meaning_of(stack) :
							    tstat_keyed_last_word(row);
		if (unlikely(meaning >= TSTAT_NR_HELD) ||
		    (tstat_sleeps_in_request(stay->state) && meaning == TSTAT_WAITS_FOR_WORK)) {
			closer = meaning;
			row = look_closer(stay, row, stack, &closer, unlocked);
			if (!row)
				return false;
			meaning = closer;
		}
	}
	named = stay->ready - stay->left >= TSTAT_BRIEF_NS &&
		wants_object(stay, row, meaning != TSTAT_WAITS_FOR_WORK);
	if (named && !unlocked)
		return false;
	if (kind == &tstat_isleep_kind) {
		stay->held = tstat_held_names[meaning];
		if (stay->blocked && meaning != TSTAT_WAITS_FOR_WORK)
			note_held(stay->history, stay->blocked, meaning);
	}
	if (stay->unaccounted && kind == &tstat_isleep_kind)
		tstat_account_for_isleep(stay, row);
	else if (stay->unaccounted)
		tstat_account_for_sleep(stay, row);
	if (named)
		note_object(stay, meaning);
	if (tstat_may_be_sighted(stay->state, stay->ready - stay->left) && stay->blocked)
		tstat_sight_sleeper(stay->task, stay->state, stay->blocked, row->id);
	if (unlikely(!wanted))
		return true;
	tstat_mark_past(stay->blocked, kind, row);
	tstat_off_cpu_record(stay, kind, row, stay->ready - stay->left, stay->ready,
			     stay->blocked ? stay->blocked->blame.actor : TSTAT_NOBODY);
	return true;
}

static noinline void record_new_sleep(struct tstat_kind *kind, struct tstat_off_cpu *stay,
				      struct tstat_stack *stack, bool wanted)
{
	record_sleep(kind, stay, stack, wanted, true);
}

/* The task has its CPU by now, and has not yet left the scheduler. */
static void resume_sleep(struct tstat_postponed *postponed)
{
	const struct tstat_event *event = &postponed->event;
	struct tstat_off_cpu stay = {
		.task = current,
		.state = tstat_sched_state_find(current),
		.stack = &postponed->stack,
		.left = event->end - event->ns,
		.ready = event->end,
		.unaccounted = tstat_accounts_are_kept(),
	};

	if (event->task != current || !tstat_stamp_is_current(postponed->kind, stay.left))
		return;
	stay.history = event->culprit ? tstat_history_of(stay.state) : NULL;
	if (stay.history && stay.history->blocked.used)
		stay.blocked = tstat_pasts_end(&stay.history->blocked) - 1;
	record_new_sleep(postponed->kind, &stay, &postponed->stack, postponed->wanted);
}

static noinline void postpone_sleep(struct tstat_kind *kind, struct tstat_off_cpu *stay,
				    struct tstat_stack *stack, bool wanted)
{
	struct tstat_event event = tstat_off_cpu_event(stay, stay->ready - stay->left, stay->ready);
	struct tstat_postponed *postponed;

	event.culprit = stay->blocked ? tstat_blame_of(stay->blocked->blame.actor) : NULL;
	postponed = tstat_postpone(kind, &event, resume_sleep);
	if (!postponed) {
		record_new_sleep(kind, stay, stack, wanted);
		return;
	}
	postponed->stack = *stack;
	postponed->wanted = wanted;
	stay->unaccounted = false;
}

static __always_inline void end_sleep(struct tstat_kind *kind, struct tstat_off_cpu *stay)
{
	/* Filling it with a pattern first would cost a tenth of the whole event. */
	struct tstat_stack stack __uninitialized;
	bool wanted = tstat_off_cpu_is_for(stay, kind, stay->left);

	if (unlikely(!wanted) && !(stay->unaccounted && tstat_stamp_is_current(kind, stay->left)))
		return;
	tstat_walk_sleeper(&stack, stay->task);
	if (unlikely(!record_sleep(kind, stay, &stack, wanted, false)))
		postpone_sleep(kind, stay, &stack, wanted);
}

static void sleep_ended(struct tstat_off_cpu *stay)
{
	end_sleep(&tstat_sleep_kind, stay);
}

static void isleep_ended(struct tstat_off_cpu *stay)
{
	end_sleep(&tstat_isleep_kind, stay);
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
	.flags = TSTAT_FEEDS_LEDGER | TSTAT_IS_A_WAIT,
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
	.flags = TSTAT_FEEDS_LEDGER | TSTAT_IS_A_WAIT,
	.probes = { &tstat_off_cpu_probes },
	.reduce = reduce_isleep,
	.describe = describe_isleep,
	.blame = tstat_blame_as_given,
	.held = held_as_given,
	.off_cpu = BIT(TSTAT_OFF_CPU_ISLEEP),
	.got_cpu = isleep_ended,
	.module_changed = forget_code,
};
