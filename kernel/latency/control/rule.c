// SPDX-License-Identifier: GPL-2.0
#include <linux/codetag_request.h>
#include <linux/glob.h>
#include <linux/slab.h>
#include <linux/string.h>

#include "../core/describe.h"
#include "../core/keyed.h"
#include "../host/symbols.h"
#include "rule.h"

static void release(struct kref *users)
{
	struct tstat_rule *rule = container_of(users, struct tstat_rule, users);
	int which;

	for (which = 0; which < TSTAT_NR_GLOBS; which++)
		kfree(rule->selector.globs[which]);
	kfree(rule->value.path);
	kfree(rule->value.cpus);
	kfree(rule->target);
	kfree(rule);
}

void tstat_rule_put(struct tstat_rule *rule)
{
	kref_put(&rule->users, release);
}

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

/* A module's glob has "_" for "-", which a program's name may have. */
static bool module_matches(const char *glob, const char *module)
{
	char name[CODE_TAG_TEXT_SIZE];

	if (!glob || !module)
		return !glob;
	strscpy(name, module, sizeof(name));
	strreplace(name, '-', '_');
	return glob_match(glob, name);
}

static bool selects_tag(const struct tstat_selector *selector, const struct tstat_callsite *tag)
{
	const char *file = tag->fields[TSTAT_FILE] ?: tag->fields[TSTAT_SITE];
	char *const *globs = selector->globs;

	if (selector->last_line &&
	    (tag->line < selector->first_line || tag->line > selector->last_line))
		return false;
	return module_matches(globs[TSTAT_GLOB_MODULE], tag->fields[TSTAT_MODULE]) &&
	       text_matches(globs[TSTAT_GLOB_NAME], tag->fields[TSTAT_NAME]) &&
	       text_matches(globs[TSTAT_GLOB_FUNC], tag->fields[TSTAT_FUNC]) &&
	       (text_matches(globs[TSTAT_GLOB_FILE], kbasename(file)) ||
		text_matches(globs[TSTAT_GLOB_FILE], file));
}

/* Each of the two globs may match another frame. This runs on the record path too. */
static noinline bool selects_symbols(const struct tstat_selector *selector,
				     const struct code_tag_row *row)
{
	const char *func = selector->globs[TSTAT_GLOB_FUNC];
	const char *module = selector->globs[TSTAT_GLOB_MODULE];
	/* All that is left of a symbol in init text. */
	const struct tstat_callsite *kept = tstat_keyed_kept_name(row);
	bool func_found = text_matches(func, kept ? kept->fields[TSTAT_FUNC] : NULL);
	bool module_found = text_matches(module, kept ? kept->fields[TSTAT_MODULE] : NULL);
	struct tstat_symbol symbol;
	const unsigned long *key;
	unsigned int len;

	for (len = tstat_keyed_key(row, &key); len && !(func_found && module_found); len--, key++) {
		if (*key < TSTAT_LEAST_ADDRESS || !tstat_symbol_at(*key - 1, &symbol))
			continue;
		module_found |= text_matches(module, symbol.module);
		func_found |= text_matches(func, symbol.name);
		*strchrnul(symbol.name, '.') = '\0';
		func_found |= text_matches(func, symbol.name);
	}
	return func_found && module_found;
}

bool tstat_selects(const struct tstat_selector *selector, const struct tstat_subject *subject)
{
	char *const *globs = selector->globs;

	if (!(selector->kinds & BIT(subject->kind->index)))
		return false;
	if (subject->tag)
		return selects_tag(selector, subject->tag);
	if (subject->kind->flags & TSTAT_OF_PROGRAMS && tstat_picks_rows(selector))
		return globs[TSTAT_GLOB_KIND] && !subject->row;
	if (!(subject->kind->flags & TSTAT_TAGGED) &&
	    (selector->last_line || globs[TSTAT_GLOB_FILE] || globs[TSTAT_GLOB_NAME]))
		return false;
	if (!tstat_picks_symbols(selector))
		return true;
	/* Most stacks pass through some module, and a rule for its waits means just those. */
	if (!globs[TSTAT_GLOB_KIND] && !(subject->kind->flags & TSTAT_DEFAULT_ON))
		return false;
	return !subject->row || selects_symbols(selector, subject->row);
}

/* Of programs' rows, a probe turns on only those that come from probes. */
static bool can_be_probed(const struct tstat_subject *subject)
{
	if (!(subject->kind->flags & TSTAT_OF_PROGRAMS))
		return true;
	return subject->tag ? !subject->tag->fields[TSTAT_FILE] : !subject->row;
}

/* What is costly has to be asked for by its kind. */
bool tstat_reaches(const struct tstat_rule *rule, const struct tstat_subject *subject)
{
	const struct tstat_kind *kind = subject->kind;

	if (kind->needs || rule->action >= TSTAT_LEDGER)
		return false;
	if (rule->action == TSTAT_PROBE)
		return tstat_is_probed_by(kind, rule->target) && can_be_probed(subject);
	if (rule->action == TSTAT_ON && !rule->off && !rule->selector.globs[TSTAT_GLOB_KIND] &&
	    !(kind->flags & TSTAT_DEFAULT_ON))
		return false;
	return tstat_selects(&rule->selector, subject);
}
