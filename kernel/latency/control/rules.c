// SPDX-License-Identifier: GPL-2.0
/* The rules in force: which rows they reach, and how they get into them. */
#include <linux/glob.h>
#include <linux/limits.h>
#include <linux/rcupdate.h>
#include <linux/string.h>

#include "parts.h"
#include "rules.h"

#define IDLE_KINDS	(BIT(CODE_TAG_IWAIT) | BIT(CODE_TAG_ISLEEP))

struct tstat_rules tstat_rules;
struct tstat_rule *tstat_slots[U8_MAX + 1] __read_mostly;

static_assert(2 * TSTAT_MAX_RULES < ARRAY_SIZE(tstat_slots));

struct commit {
	struct list_head *commands;
	u64 generation;
	/* Rows wait for a grace period, and then for finish_change(). */
	bool unfinished;
};

bool tstat_same_selector(const struct tstat_selector *a, const struct tstat_selector *b)
{
	int which;

	for (which = 0; which < TSTAT_NR_GLOBS; which++) {
		const char *x = a->globs[which], *y = b->globs[which];

		if (x && y ? strcmp(x, y) : x != y)
			return false;
	}
	return a->first_line == b->first_line && a->last_line == b->last_line;
}

static bool text_matches(const char *glob, const char *text)
{
	return !glob || (text && glob_match(glob, text));
}

static bool file_matches(const char *glob, const char *file)
{
	static char path[PATH_MAX];

	lockdep_assert_held(&tstat_mutex);
	if (!glob || glob_match(glob, kbasename(file)))
		return true;
	strscpy(path, file);
	tstat_tidy_path(path);
	return glob_match(glob, path);
}

/* @site is NULL for the rows of a keyed kind, here and below. */
bool tstat_selects(const struct tstat_selector *selector, enum code_tag_kind kind,
		   const struct code_tag_site *site)
{
	char *const *globs = selector->globs;

	if (!(selector->kinds & BIT(kind)))
		return false;
	if (!site)
		return !selector->last_line && !globs[TSTAT_GLOB_FILE] && !globs[TSTAT_GLOB_FUNC] &&
		       !globs[TSTAT_GLOB_MODULE] && !globs[TSTAT_GLOB_NAME];

	if (selector->last_line &&
	    (site->ct.lineno < selector->first_line || site->ct.lineno > selector->last_line))
		return false;
	return text_matches(globs[TSTAT_GLOB_MODULE], site->ct.modname) &&
	       text_matches(globs[TSTAT_GLOB_NAME], tstat_site_name(site)) &&
	       text_matches(globs[TSTAT_GLOB_FUNC], site->ct.function) &&
	       file_matches(globs[TSTAT_GLOB_FILE], site->ct.filename);
}

/* What is costly or would flood has to be asked for by its kind. */
bool tstat_reaches(const struct tstat_rule *rule, enum code_tag_kind kind,
		   const struct code_tag_site *site)
{
	if (!rule->off && !rule->selector.globs[TSTAT_GLOB_KIND]) {
		if (rule->action == TSTAT_ON && BIT(kind) & TSTAT_KEYED_KINDS)
			return false;
		if (rule->action == TSTAT_THRESHOLD && BIT(kind) & IDLE_KINDS)
			return false;
	}
	return !tstat_kind_missing_option(kind) && tstat_selects(&rule->selector, kind, site);
}

/* The bits of a settings word that rules decide. */
u32 tstat_settings_under(const struct tstat_rules *rules, enum code_tag_kind kind,
			 const struct code_tag_site *site)
{
	u32 settings = site ? 0 : CODE_TAG_OFF;
	unsigned int i;

	for (i = 0; i < rules->count; i++) {
		const struct tstat_rule *rule = rules->list[i];

		if (!tstat_reaches(rule, kind, site))
			continue;
		if (rule->action == TSTAT_ON) {
			settings = rule->off ? settings | CODE_TAG_OFF : settings & ~CODE_TAG_OFF;
		} else {
			settings &= ~TSTAT_SLOT_MASK(rule->action);
			settings |= (u32)rule->slot << TSTAT_SLOT_SHIFT(rule->action);
		}
	}
	return settings;
}

static void set_settings(u32 *word, u32 ruled)
{
	u32 settings = (*word & TSTAT_IDENTITY) | ruled;

	if (*word == settings)
		return;
	/* Pairs with the acquires in tstat_record_site() and record.c. */
	smp_store_release(word, settings);
}

void tstat_rules_adopt(struct code_tag_site *site)
{
	set_settings(&site->row.settings,
		     tstat_settings_under(&tstat_rules, tstat_row_kind(&site->row), site));
}

static bool is_reset(struct commit *commit, enum code_tag_kind kind,
		     const struct code_tag_site *site)
{
	struct tstat_rule *command;

	list_for_each_entry(command, commit->commands, link)
		if (command->action == TSTAT_RESET && tstat_selects(&command->selector, kind, site))
			return true;
	return false;
}

static bool split_ends(u32 old_settings, u32 new_settings)
{
	const struct tstat_rule *old = tstat_rule_of(old_settings, TSTAT_SPLIT);
	const struct tstat_rule *new = tstat_rule_of(new_settings, TSTAT_SPLIT);

	return old && (!new || old->by != new->by || old->depth != new->depth);
}

/* Gives rows their new settings, but steers events off what is to be freed. */
static void begin_change(struct commit *commit, u32 *word, enum code_tag_kind kind,
			 const struct code_tag_site *site)
{
	u32 settings = tstat_settings_under(&tstat_rules, kind, site);

	if (split_ends(*word, settings)) {
		settings &= ~TSTAT_SLOT_MASK(TSTAT_SPLIT);
		commit->unfinished = true;
	}
	if (is_reset(commit, kind, site)) {
		settings |= TSTAT_RESETTING;
		commit->unfinished = true;
	}
	set_settings(word, settings);
}

static void begin_site_change(struct code_tag_row *row, void *commit)
{
	begin_change(commit, &row->settings, tstat_row_kind(row), tstat_row_site(row));
}

static void end_split(struct code_tag_row *row, void *unused)
{
	if (!tstat_rule_of(tstat_row_settings(row), TSTAT_SPLIT))
		tstat_parts_fold(row);
}

static void finish_site_change(struct code_tag_row *row, void *arg)
{
	struct commit *commit = arg;

	if (row->settings & TSTAT_RESETTING) {
		tstat_row_clear(row);
		row->since = commit->generation;
	}
	end_split(row, NULL);
	tstat_rules_adopt(tstat_row_site(row));
}

static void finish_change(struct commit *commit)
{
	enum code_tag_kind kind;

	commit->generation = tstat_new_generation();
	tstat_visit_sites(finish_site_change, commit);

	for_each_keyed_kind(kind) {
		if (tstat_kind_settings[kind] & TSTAT_RESETTING)
			tstat_keyed_reset(kind, commit->generation);
		tstat_visit_keyed(kind, end_split, NULL);
		set_settings(&tstat_kind_settings[kind],
			     tstat_settings_under(&tstat_rules, kind, NULL));
	}
}

static bool holds(const struct tstat_rules *rules, const struct tstat_rule *rule)
{
	unsigned int i;

	for (i = 0; i < rules->count; i++)
		if (rules->list[i] == rule)
			return true;
	return false;
}

static void take_slot(struct tstat_rule *rule)
{
	if (rule->action == TSTAT_ON || rule->off)
		return;
	do {
		rule->slot++;
	} while (tstat_slots[rule->slot]);
	tstat_slots[rule->slot] = rule;
}

/*
 * Puts @rules in force and carries out the resets among @commands. The new rules
 * are taken off that list, and the replaced ones put on it, for the caller to
 * free. This cannot fail. If only on and off change, it disturbs no other CPU.
 */
void tstat_rules_commit(const struct tstat_rules *rules, struct list_head *commands)
{
	struct commit commit = { .commands = commands };
	struct tstat_rule *rule, *next;
	enum code_tag_kind kind;
	unsigned int i;

	list_for_each_entry_safe(rule, next, commands, link) {
		if (holds(rules, rule)) {
			list_del(&rule->link);
			take_slot(rule);
		}
	}
	for (i = 0; i < tstat_rules.count; i++) {
		rule = tstat_rules.list[i];
		if (!holds(rules, rule)) {
			list_add(&rule->link, commands);
			commit.unfinished |= rule->slot;
		}
	}
	tstat_rules = *rules;

	tstat_visit_sites(begin_site_change, &commit);
	for_each_keyed_kind(kind)
		begin_change(&commit, &tstat_kind_settings[kind], kind, NULL);
	if (!commit.unfinished)
		return;

	synchronize_rcu();
	finish_change(&commit);
	list_for_each_entry(rule, commands, link)
		if (rule->slot)
			tstat_slots[rule->slot] = NULL;
}
