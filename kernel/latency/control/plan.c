// SPDX-License-Identifier: GPL-2.0
/* Carries out commands whole or not at all: whatever can fail comes before the first change. */
#include <linux/latency_pool.h>

#include "../blame/account.h"
#include "../blame/effort.h"
#include "../blame/ledger.h"
#include "../blame/samples.h"
#include "../blame/sighting.h"
#include "../core/counters.h"
#include "../core/evict.h"
#include "../core/keyed.h"
#include "../core/mutex.h"
#include "../outliers/store.h"
#include "../record/sweep.h"
#include "../sources/off_cpu.h"
#include "parse.h"
#include "plan.h"
#include "watchers.h"

#define NEEDS_USER_STACKS	\
	(TSTAT_USER_ABI ? tstat_blame_needs() : "CONFIG_X86_64 or CONFIG_ARM64")

/**
 * struct plan - the state that a write leads to
 * @rules: the rules
 * @enabled: the master switch
 * @limit: the command that sets the memory cap, if any
 * @resets: how many reset commands there are
 * @resets_all: one of them has no selector
 * @error: why it is refused
 */
struct plan {
	struct tstat_rules rules;
	bool enabled;
	const struct tstat_rule *limit;
	unsigned int resets;
	bool resets_all;
	struct seq_buf *error;
};

static int refuse_kind(struct plan *plan, const char *word, const char *needs)
{
	tstat_refuse(plan->error, word, "a kernel built with ");
	seq_buf_puts(plan->error, needs);
	return -EINVAL;
}

/* A glob that also matches kinds that this kernel has is taken to mean those. */
static int check_kinds(struct plan *plan, const struct tstat_selector *selector)
{
	const char *needs = NULL;
	struct tstat_kind *kind;

	for_each_kind(kind) {
		if (!(selector->kinds & BIT(kind->index)))
			continue;
		if (!kind->needs)
			return 0;
		needs = kind->needs;
	}
	return refuse_kind(plan, selector->globs[TSTAT_GLOB_KIND], needs);
}

static struct tstat_kind *probed_kind(const struct tstat_rule *rule)
{
	struct tstat_kind *kind;

	for_each_kind(kind)
		if (tstat_is_probed_by(kind, rule->target))
			break;
	return kind;
}

static bool displaces(const struct tstat_rule *command, const struct tstat_rule *rule)
{
	if (command->holder.id != rule->holder.id)
		return false;
	if (command->target || rule->target)
		return command->target && rule->target && !strcmp(command->target, rule->target);
	return (command->action == TSTAT_FORGET || command->action == rule->action) &&
	       tstat_same_selector(&rule->selector, &command->selector);
}

/* Drops the rules that @command replaces or forgets, or else those of holder @id. */
static bool drop_rules(struct tstat_rules *rules, const struct tstat_rule *command, u64 id)
{
	unsigned int i, kept = 0;
	struct tstat_rule *rule;

	for_each_rule(rule, i, rules)
		if (command ? !displaces(command, rule) : rule->holder.id != id)
			rules->list[kept++] = rule;
	swap(rules->count, kept);
	return rules->count != kept;
}

static int refuse_one_more(struct plan *plan, const struct tstat_rule *rule, const char *what,
			   int limit, const char *cure)
{
	seq_buf_printf(plan->error,
		       "too many %s: expected at most the limit of %d, so %s one before '",
		       what, limit, cure);
	tstat_put_rule(plan->error, rule);
	seq_buf_puts(plan->error, "'");
	return -EINVAL;
}

static int plan_rule(struct plan *plan, struct tstat_rule *rule)
{
	if (rule->action == TSTAT_ON && !rule->off && check_kinds(plan, &rule->selector))
		return -EINVAL;
	if (rule->target && probed_kind(rule)->needs)
		return refuse_kind(plan, "probe", probed_kind(rule)->needs);
	if (rule->action == TSTAT_LEDGER && !rule->off && tstat_blame_needs())
		return refuse_kind(plan, "ledger", tstat_blame_needs());
	if (rule->action == TSTAT_USER_STACKS && !rule->off && NEEDS_USER_STACKS)
		return refuse_kind(plan, "user_stacks", NEEDS_USER_STACKS);

	drop_rules(&plan->rules, rule, 0);
	if (rule->target && tstat_count_probes(&plan->rules) == TSTAT_MAX_TARGETS)
		return refuse_one_more(plan, rule, "probes", TSTAT_MAX_TARGETS, "unprobe");
	if (plan->rules.count == TSTAT_MAX_RULES)
		return refuse_one_more(plan, rule, "rules", TSTAT_MAX_RULES, "forget");
	plan->rules.list[plan->rules.count++] = rule;
	return 0;
}

static int plan_command(struct plan *plan, struct tstat_rule *command)
{
	static const struct tstat_selector everything;

	switch (command->action) {
	case TSTAT_FORGET:
		drop_rules(&plan->rules, command, 0);
		return 0;
	case TSTAT_UNPROBE:
		return drop_rules(&plan->rules, command, 0) ? 0 :
		       tstat_refuse(plan->error, command->target, "a function that is probed");
	case TSTAT_RESET:
		plan->resets++;
		plan->resets_all |= tstat_same_selector(&command->selector, &everything);
		return 0;
	case TSTAT_ENABLE:
	case TSTAT_DISABLE:
		plan->enabled = command->action == TSTAT_ENABLE;
		return 0;
	case TSTAT_DEFAULTS:
		plan->rules.count = 0;
		return 0;
	case TSTAT_LIMIT:
		plan->limit = command;
		return 0;
	case TSTAT_HOLD:
		return 0;
	default:
		return plan_rule(plan, command);
	}
}

static unsigned long kinds_to_attach(const struct plan *plan)
{
	unsigned long kinds = 0;
	struct tstat_kind *kind;

	for_each_kind(kind)
		if (!kind->needs && (kind->flags & TSTAT_DEFAULT_ON ||
				     !(tstat_common_settings(&plan->rules, kind) & CODE_TAG_OFF)))
			kinds |= BIT(kind->index);
	return plan->enabled ? kinds : 0;
}

/**
 * struct needs - what has to be in place for a plan
 * @kinds: a bit for each kind whose probes are attached
 * @blame: the probes for that
 * @accounts: they are kept, which takes those
 * @ledger: it is on, which takes accounts
 * @user_stacks: likewise
 */
struct needs {
	unsigned long kinds;
	bool blame;
	bool accounts;
	bool ledger;
	bool user_stacks;
};

static void add_needs(struct needs *needs, const struct tstat_rule *rule,
		      const struct tstat_kind *kind)
{
	bool has_blame = kind->blame && !(kind->flags & TSTAT_BLAME_IS_FREE);

	needs->accounts |= (has_blame || kind->flags & TSTAT_OF_PROGRAMS) &&
			   rule->action == TSTAT_THRESHOLD;
	needs->blame |= has_blame && rule->value.by >= TSTAT_BY_BLAME;
	/* Only its waker tells whether a wait for a futex was held up. */
	needs->blame |= rule->holder.id && rule->action == TSTAT_ON && kind->off_cpu && kind->held;
}

static struct needs needs_of(const struct plan *plan)
{
	struct needs needs = { kinds_to_attach(plan) };
	bool thresholds = false, stays = false;
	struct tstat_kind *kind;
	struct tstat_rule *rule;
	unsigned int i;

	if (!plan->enabled || tstat_blame_needs())
		return needs;
	for_each_rule(rule, i, &plan->rules) {
		/* As with a kind, one holder cannot turn it off for the others. */
		if (rule->action == TSTAT_LEDGER && !(rule->off && rule->holder.id))
			needs.ledger = !rule->off;
		if (rule->action == TSTAT_USER_STACKS && !(rule->off && rule->holder.id))
			needs.user_stacks = !rule->off;
		for_each_kind(kind) {
			if (!(needs.kinds & BIT(kind->index)))
				continue;
			stays |= kind->off_cpu;
			if (rule->off || !tstat_reaches(rule, &(struct tstat_subject){ kind }))
				continue;
			thresholds |= rule->action == TSTAT_THRESHOLD;
			add_needs(&needs, rule, kind);
		}
	}

	needs.accounts |= needs.ledger || (thresholds && (stays || needs.user_stacks));
	needs.blame |= needs.accounts;
	/* The stacks of a wait are taken where its sleep ends, whatever its kind. */
	for_each_kind(kind)
		if ((needs.ledger || (needs.user_stacks && needs.accounts && kind->off_cpu)) &&
		    kind->flags & TSTAT_FEEDS_LEDGER && !kind->needs)
			needs.kinds |= BIT(kind->index);
	return needs;
}

static int start_pools(const struct plan *plan, const struct needs *needs)
{
	struct tstat_kind *kind;
	struct tstat_rule *rule;
	unsigned int i;
	int err = needs->blame ? tstat_sweep_start() : 0;

	if (needs->accounts)
		err = err ?: tstat_samples_start();
	if (needs->user_stacks)
		err = err ?: tstat_user_store_start();
	for_each_kind(kind) {
		if (needs->kinds & BIT(kind->index) &&
		    !(kind->flags & (TSTAT_TAGGED | TSTAT_OF_PROGRAMS)))
			err = err ?: tstat_keyed_start();
		if (needs->kinds & BIT(kind->index) && kind->keep_actors)
			err = err ?: tstat_sweep_start();
	}
	for_each_rule(rule, i, &plan->rules) {
		if (rule->action == TSTAT_SPLIT && !rule->off)
			err = err ?: tstat_evict_start();
		if (rule->value.by == TSTAT_BY_BLAME || plan->rules.watchers.count > 1)
			err = err ?: tstat_shadows_start();
		if (rule->action == TSTAT_THRESHOLD && !rule->off)
			err = err ?: tstat_sweep_start() ?: tstat_outliers_start();
	}
	return err;
}

/* Of the probes among the first @count of @rules that @others lacks. */
static void remove_targets(const struct tstat_rules *rules, unsigned int count,
			   const struct tstat_rules *others)
{
	while (count--)
		if (rules->list[count]->target && !tstat_rules_have(others, rules->list[count]))
			probed_kind(rules->list[count])->remove_target(rules->list[count]->target);
}

static int attach(struct plan *plan, unsigned long kinds, bool blame)
{
	const struct tstat_rules *old = tstat_rules_in_force();
	struct tstat_rule *rule;
	unsigned int i;
	int err = 0;

	for_each_rule(rule, i, &plan->rules) {
		if (rule->target && !tstat_rules_have(old, rule))
			err = probed_kind(rule)->add_target(rule->target, plan->error);
		if (err)
			break;
	}
	err = err ?: tstat_kinds_attach(kinds, blame, plan->error);
	if (err)
		remove_targets(&plan->rules, i, old);
	return err;
}

/* Of the kinds that have any of @flags; with @of_waits, also of those that have a blame. */
static u64 least_threshold(const struct plan *plan, unsigned int flags, bool of_waits)
{
	struct tstat_kind *kind;
	struct tstat_rule *rule;
	u64 least = U64_MAX;
	unsigned int i;

	for_each_rule(rule, i, &plan->rules)
		for_each_kind(kind)
			if (rule->action == TSTAT_THRESHOLD && !rule->off &&
			    rule->selector.kinds & BIT(kind->index) &&
			    (kind->flags & flags || (of_waits && kind->blame)))
				least = min(least, rule->value.ns);
	return least;
}

/* Once the rules are in force. */
static void tell_sources(const struct plan *plan, const struct needs *needs)
{
	u64 least = least_threshold(plan, TSTAT_ENCLOSES, true);
	struct tstat_kind *kind;

	tstat_effort_set_threshold(least);
	WRITE_ONCE(tstat_long_wait_ns, needs->user_stacks ? least : U64_MAX);
	WRITE_ONCE(tstat_long_request_ns, least_threshold(plan, TSTAT_OF_PROGRAMS, false));
	if (!needs->user_stacks)
		tstat_user_store_stop();
	for_each_kind(kind)
		if (kind->switched)
			kind->switched(needs->kinds & BIT(kind->index));
}

static int execute(struct plan *plan, struct list_head *commands)
{
	const struct tstat_rules *old = tstat_rules_in_force();
	struct needs needs = needs_of(plan);
	int err = start_pools(plan, &needs) ?: attach(plan, needs.kinds, needs.blame);

	if (err)
		return err;

	if (!plan->enabled && static_key_enabled(&code_tag_time_stats_key))
		static_branch_disable(&code_tag_time_stats_key);
	remove_targets(old, old->count, &plan->rules);
	tstat_ledger_switch(needs.ledger);
	tstat_accounts_switch(needs.accounts);
	tstat_kinds_detach(needs.kinds, needs.blame);
	tstat_rules_commit(&plan->rules, commands);
	tell_sources(plan, &needs);
	if (plan->resets_all)
		tstat_ledger_reset();
	if (!needs.blame)
		tstat_sweep_all();

	if (plan->limit)
		latency_memory_set_limit(plan->limit->bytes);
	else if (plan->resets)
		latency_pool_refill();
	tstat_count_many(TSTAT_RESETS, plan->resets);
	if (plan->enabled && !static_key_enabled(&code_tag_time_stats_key))
		static_branch_enable(&code_tag_time_stats_key);
	return 0;
}

/* First drops the rules of @leaving_holder, unless that is 0. */
int tstat_carry_out(struct list_head *commands, u64 leaving_holder, struct seq_buf *error)
{
	/* Too big for the stack, and under the lock like the rules themselves. */
	static struct plan plan;
	struct tstat_rule *command;
	int err = 0;

	lockdep_assert_held(&tstat_mutex);
	memset(&plan, 0, sizeof(plan));
	plan.rules = *tstat_rules_in_force();
	plan.enabled = static_key_enabled(&code_tag_time_stats_key);
	plan.error = error;

	if (leaving_holder && !drop_rules(&plan.rules, NULL, leaving_holder))
		return 0;
	list_for_each_entry(command, commands, link)
		err = err ?: plan_command(&plan, command);
	tstat_list_watchers(&plan.rules);
	return err ?: execute(&plan, commands);
}
