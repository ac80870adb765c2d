// SPDX-License-Identifier: GPL-2.0
#include "../blame/account.h"
#include "../core/mutex.h"
#include "../core/parts.h"
#include "../core/table.h"
#include "../record/reap.h"
#include "rules.h"

static_assert(2 * TSTAT_MAX_RULES < TSTAT_NR_SLOTS);

/* A commit fills the one that is not in force. New keyed rows read the other. */
static struct tstat_rules sets[2];
static const struct tstat_rules __rcu *in_force = RCU_INITIALIZER(&sets[0]);

struct commit {
	struct list_head *commands;
	/* Rows wait for a grace period, and then for a second pass. */
	bool unfinished;
	bool waited;
	bool reaps;
};

const struct tstat_rules *tstat_rules_in_force(void)
{
	return rcu_dereference_raw(in_force);
}

bool tstat_rules_have(const struct tstat_rules *rules, const struct tstat_rule *wanted)
{
	struct tstat_rule *rule;
	unsigned int i;

	for_each_rule(rule, i, rules)
		if (rule == wanted)
			return true;
	return false;
}

bool tstat_is_watcher(const struct tstat_rules *rules, u64 id)
{
	unsigned int i;

	for (i = 0; i < rules->watchers.count; i++)
		if (rules->watchers.ids[i] == id)
			return true;
	return false;
}

unsigned int tstat_count_probes(const struct tstat_rules *rules)
{
	unsigned int i, count = 0;
	struct tstat_rule *rule;

	for_each_rule(rule, i, rules)
		count += rule->action == TSTAT_PROBE;
	return count;
}

void tstat_rules_get(const struct tstat_rules *rules)
{
	struct tstat_rule *rule;
	unsigned int i;

	for_each_rule(rule, i, rules)
		kref_get(&rule->users);
}

void tstat_rules_put(const struct tstat_rules *rules)
{
	struct tstat_rule *rule;
	unsigned int i;

	for_each_rule(rule, i, rules)
		tstat_rule_put(rule);
}

static u32 default_settings(const struct tstat_kind *kind)
{
	return kind->flags & TSTAT_DEFAULT_ON && !kind->needs ? 0 : CODE_TAG_OFF;
}

/* A threshold that names a kind wants all of its events, and one for stalls leaves it be. */
static bool gives_way(const struct tstat_rule *rule, u32 settings, const struct tstat_kind *kind)
{
	const struct tstat_value *threshold = tstat_value_of(settings, TSTAT_THRESHOLD);

	return kind->held && rule->value.only_stalls && threshold && !threshold->only_stalls;
}

static u32 apply(u32 settings, const struct tstat_rule *rule)
{
	if (rule->action == TSTAT_ON || rule->action == TSTAT_PROBE)
		return rule->off ? settings | CODE_TAG_OFF : settings & ~CODE_TAG_OFF;
	return (settings & ~TSTAT_SLOT_MASK(rule->action)) |
	       (u32)rule->slot << TSTAT_SLOT_SHIFT(rule->action);
}

/* The rows themselves go by this one's rules. */
static u64 first_watcher(const struct tstat_rules *rules)
{
	return rules->watchers.count ? rules->watchers.ids[0] : 0;
}

/* What one watcher turns on is on for all, since that takes nothing from anybody. */
static bool is_for(const struct tstat_rule *rule, u64 watcher)
{
	return !rule->holder.id || rule->holder.id == watcher || rule->action == TSTAT_PROBE ||
	       (rule->action == TSTAT_ON && !rule->off);
}

/* The bits of a settings word that rules decide. */
static u32 settings_of(const struct tstat_rules *rules, const struct tstat_subject *subject,
		       u64 watcher)
{
	u32 settings = default_settings(subject->kind);
	struct tstat_rule *rule;
	unsigned int i;

	for_each_rule(rule, i, rules)
		if (is_for(rule, watcher) && tstat_reaches(rule, subject) &&
		    !gives_way(rule, settings, subject->kind))
			settings = apply(settings, rule);
	return settings;
}

static bool split_ends(u32 old_settings, u32 new_settings)
{
	const struct tstat_value *old = tstat_value_of(old_settings, TSTAT_SPLIT);
	const struct tstat_value *new = tstat_value_of(new_settings, TSTAT_SPLIT);

	return old && (!new || old->by != new->by || old->depth != new->depth);
}

/* A watcher that asks for no split can do with anybody's. */
static bool needs_own_tally(const struct code_tag_row *row, u64 watcher, u32 own, u32 shared)
{
	const struct tstat_shadow *shadow = tstat_shadow_find(row, watcher);

	if (shadow && READ_ONCE(shadow->tallies))
		return true;
	/* No source would feed it. */
	if (shared & CODE_TAG_OFF)
		return false;
	return (own ^ shared) & (CODE_TAG_OFF | TSTAT_SLOT_MASK(TSTAT_FILTER)) ||
	       split_ends(own, shared);
}

static u32 settings_of_row(const struct code_tag_row *row, const struct tstat_subject *subject)
{
	const struct tstat_rules *rules = tstat_rules_in_force();
	u32 shared = settings_of(rules, subject, first_watcher(rules)), own;
	unsigned int i;

	for (i = 0; i < rules->watchers.count; i++) {
		own = i ? settings_of(rules, subject, rules->watchers.ids[i]) : shared;
		if (needs_own_tally(row, rules->watchers.ids[i], own, shared) ||
		    tstat_catches_more(tstat_value_of(own, TSTAT_THRESHOLD),
				       tstat_value_of(shared, TSTAT_THRESHOLD)))
			return shared | TSTAT_SHADOWED;
	}
	return shared;
}

/* Off if all rows of @kind are, and with a filter if they all have that one. */
u32 tstat_common_settings(const struct tstat_rules *rules, const struct tstat_kind *kind)
{
	const struct tstat_subject any_row = { kind };
	u32 common = default_settings(kind);
	struct tstat_rule *rule;
	unsigned int i;

	for_each_rule(rule, i, rules) {
		if (!is_for(rule, first_watcher(rules)) || !tstat_reaches(rule, &any_row))
			continue;
		if (!tstat_picks_rows(&rule->selector))
			common = apply(common, rule);
		else if (rule->action == TSTAT_ON && !rule->off)
			common &= ~CODE_TAG_OFF;
		else if (rule->action == TSTAT_FILTER)
			common &= ~TSTAT_SLOT_MASK(TSTAT_FILTER);
	}
	/* A later watcher wants the events that the first one's filter leaves out. */
	if (rules->watchers.count > 1)
		common &= ~TSTAT_SLOT_MASK(TSTAT_FILTER);
	return common & (CODE_TAG_OFF | TSTAT_SLOT_MASK(TSTAT_FILTER));
}

/* On the stack, since the record path may need it. */
struct tag_room {
	struct tstat_callsite callsite;
	char path[256];
};

static struct tstat_subject subject_of(const struct code_tag_row *row, struct tag_room *room)
{
	struct seq_buf scratch;

	if (tstat_row_is_keyed(row))
		return (struct tstat_subject){ tstat_row_kind(row), .row = row };
	scratch = tstat_text_in(room->path, sizeof(room->path));
	tstat_row_describe(row, &room->callsite, &scratch);
	if (seq_buf_has_overflowed(&scratch))
		room->callsite.fields[TSTAT_FILE] =
			container_of(row, struct code_tag_site, row)->ct.filename;
	return (struct tstat_subject){ room->callsite.kind, .tag = &room->callsite };
}

u32 tstat_settings_of_new_row(const struct code_tag_row *row)
{
	struct tag_room room __uninitialized;
	struct tstat_subject subject = subject_of(row, &room);

	return settings_of_row(row, &subject);
}

/* Of @row as @watcher has asked for it. With @own_tally set, its events are in a shadow. */
u32 tstat_settings_for(const struct code_tag_row *row, u64 watcher, bool *own_tally)
{
	const struct tstat_rules *rules = tstat_rules_in_force();
	struct tag_room room __uninitialized;
	struct tstat_subject subject = subject_of(row, &room);
	u32 own = settings_of(rules, &subject, watcher);

	*own_tally = needs_own_tally(row, watcher, own,
				     settings_of(rules, &subject, first_watcher(rules)));
	return own;
}

/* For a shadow that nobody can reach yet. */
void tstat_settle_shadow(struct tstat_shadow *shadow)
{
	shadow->row.settings = tstat_settings_for(shadow->of, shadow->watcher, &shadow->tallies);
}

static bool is_reset(struct commit *commit, const struct tstat_subject *subject)
{
	struct tstat_rule *command;

	list_for_each_entry(command, commit->commands, link)
		if (command->action == TSTAT_RESET && tstat_selects(&command->selector, subject))
			return true;
	return false;
}

/* Gives a row or a shadow its new settings, but steers events off what is to be freed. */
static void change(struct commit *commit, struct code_tag_row *row, u32 settings)
{
	if (commit->waited && !tstat_value_of(row->settings, TSTAT_SPLIT))
		tstat_parts_fold(row);
	if (split_ends(row->settings, settings)) {
		settings &= ~TSTAT_SLOT_MASK(TSTAT_SPLIT);
		commit->unfinished = true;
	}
	tstat_set_settings(&row->settings, settings);
	cond_resched();
}

static void change_row(struct code_tag_row *row, void *arg)
{
	struct tag_room room __uninitialized;
	struct tstat_subject subject = subject_of(row, &room);
	u32 settings = settings_of_row(row, &subject);
	struct commit *commit = arg;

	if (!commit->waited && is_reset(commit, &subject)) {
		settings |= TSTAT_RESETTING;
		commit->unfinished = true;
		commit->reaps = true;
	}
	change(commit, row, settings);
}

static bool is_wanted(const struct tstat_shadow *shadow)
{
	const struct tstat_value *split = tstat_value_of(shadow->of->settings, TSTAT_SPLIT);

	if (shadow->watcher == TSTAT_SHARES)
		return split && split->by == TSTAT_BY_BLAME;
	return tstat_is_watcher(tstat_rules_in_force(), shadow->watcher);
}

static void change_shadow(struct code_tag_row *row, void *arg)
{
	struct tstat_shadow *shadow = container_of(row, struct tstat_shadow, row);
	struct commit *commit = arg;
	bool tallies;
	u32 settings;

	commit->unfinished |= !is_wanted(shadow);
	if (!is_wanted(shadow) || shadow->watcher == TSTAT_SHARES)
		return;
	settings = tstat_settings_for(shadow->of, shadow->watcher, &tallies);
	if (tallies && !shadow->tallies)
		row->since = tstat_new_generation();
	change(commit, row, settings);
	WRITE_ONCE(shadow->tallies, tallies);
}

/* Only after the grace period, since an event that was under way may have made one. */
static void doom_if_unwanted(struct code_tag_row *row, void *arg)
{
	struct commit *commit = arg;

	if (is_wanted(container_of(row, struct tstat_shadow, row)))
		return;
	tstat_row_doom(row, NULL);
	commit->reaps = true;
}

static void take_slot(struct tstat_rule *rule)
{
	if (rule->action == TSTAT_ON || rule->action >= TSTAT_NR_SETTINGS || rule->off)
		return;
	do {
		rule->slot++;
	} while (rcu_access_pointer(tstat_slots[rule->slot]));
	rule->value.only_stalls = rule->action == TSTAT_THRESHOLD &&
				  !rule->selector.globs[TSTAT_GLOB_KIND];
	tstat_thresholds[rule->slot] = rule->value.ns;
	rcu_assign_pointer(tstat_slots[rule->slot], &rule->value);
}

static bool makes_rows(void)
{
	struct tstat_kind *kind;

	for_each_kind(kind)
		if (tstat_kind_is_on(kind))
			return true;
	return tstat_accounts_are_kept();
}

/*
 * Puts a copy of @rules in force, and carries out the resets among @commands. This
 * cannot fail. If only on and off change, it disturbs no other CPU.
 */
void tstat_rules_commit(const struct tstat_rules *rules, struct list_head *commands)
{
	const struct tstat_rules *old = tstat_rules_in_force();
	struct tstat_rules *new = &sets[old == &sets[0]];
	struct commit commit = { .commands = commands };
	bool was_making_rows = makes_rows();
	struct tstat_kind *kind;
	struct tstat_rule *rule;
	unsigned int i;

	lockdep_assert_held(&tstat_mutex);
	*new = *rules;
	new->generation = old->generation + 1;
	tstat_rules_get(new);
	for_each_rule(rule, i, new)
		if (!tstat_rules_have(old, rule))
			take_slot(rule);
	for_each_rule(rule, i, old)
		commit.unfinished |= rule->slot && !tstat_rules_have(new, rule);

	rcu_assign_pointer(in_force, new);
	rcu_assign_pointer(tstat_watchers, &new->watchers);
	/* A row or shadow that is being made under the old rules has to be there for the visit. */
	if (was_making_rows || old->watchers.count)
		synchronize_rcu();
	tstat_visit_rows(change_row, &commit);
	tstat_visit_shadows(change_shadow, &commit);
	for_each_kind(kind)
		if (!(kind->flags & TSTAT_TAGGED))
			tstat_set_settings(&kind->common, tstat_common_settings(new, kind));

	/* Nor may a straggler of a kind that is off now meet the next commit. */
	if (commit.unfinished || (was_making_rows && !makes_rows()))
		synchronize_rcu();
	if (commit.unfinished)
		tstat_visit_shadows(doom_if_unwanted, &commit);
	if (commit.reaps)
		tstat_rows_reap();
	if (commit.unfinished) {
		commit.waited = true;
		tstat_visit_rows(change_row, &commit);
		tstat_visit_shadows(change_shadow, &commit);
	}

	for_each_rule(rule, i, old)
		if (rule->slot && !tstat_rules_have(new, rule))
			RCU_INIT_POINTER(tstat_slots[rule->slot], NULL);
	tstat_rules_put(old);
}
