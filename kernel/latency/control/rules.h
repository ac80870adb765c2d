/* SPDX-License-Identifier: GPL-2.0 */
/* Commands and rules: what parse.c makes of a write, and what rules.c keeps. */
#ifndef _KERNEL_LATENCY_RULES_H
#define _KERNEL_LATENCY_RULES_H

#include <linux/cpumask.h>
#include <linux/list.h>

#include "latency.h"

/* A write may replace every rule, and old and new must fit the 255 slots at once. */
#define TSTAT_MAX_RULES		120
#define TSTAT_OWN_CGROUP	U32_MAX

enum tstat_glob {
	TSTAT_GLOB_FILE,
	TSTAT_GLOB_FUNC,
	TSTAT_GLOB_MODULE,
	TSTAT_GLOB_NAME,
	TSTAT_GLOB_KIND,
	TSTAT_NR_GLOBS
};

/**
 * struct tstat_selector - which rows a command reaches
 * @globs: each NULL unless it was given
 * @first_line: 0 unless lines were given
 * @last_line: inclusive
 * @kinds: a bit for each kind that the kind glob matches, or for all
 */
struct tstat_selector {
	char *globs[TSTAT_NR_GLOBS];
	u32 first_line;
	u32 last_line;
	unsigned long kinds;
};

/* These follow enum tstat_setting, whose values are the actions that are stored. */
enum tstat_action {
	TSTAT_FORGET = TSTAT_NR_SETTINGS,
	TSTAT_RESET,
	/* These take no selector. */
	TSTAT_ENABLE,
	TSTAT_DISABLE,
	TSTAT_DEFAULTS,
	TSTAT_LIMIT,
};

enum tstat_by {
	TSTAT_BY_CPU,
	TSTAT_BY_TASK,
	TSTAT_BY_CGROUP,
};

/**
 * struct tstat_rule - a command; those with a setting are kept as rules
 * @link: in the list of a write's commands, until the rule is in force
 * @selector: the rows that it reaches
 * @action: an enum tstat_setting or an enum tstat_action
 * @off: it turns its setting off
 * @slot: its index in tstat_slots, if the record path needs it
 * @by: what a split or filter goes by
 * @ns: a threshold
 * @bytes: a memory limit
 * @depth: of a split by cgroup, or TSTAT_OWN_CGROUP
 * @pid: of a filter
 * @path: of a filter; it starts with a slash, and ends in one only as the root
 * @cpus: of a filter
 */
struct tstat_rule {
	struct list_head link;
	struct tstat_selector selector;
	unsigned int action;
	bool off;
	u8 slot;
	enum tstat_by by;
	u64 ns;
	u64 bytes;
	u32 depth;
	pid_t pid;
	char *path;
	struct cpumask *cpus;
};

struct tstat_rules {
	unsigned int count;
	struct tstat_rule *list[TSTAT_MAX_RULES];
};

/* In force, oldest first. */
extern struct tstat_rules tstat_rules;
/* A slot is emptied only a grace period after the last row let go of it. */
extern struct tstat_rule *tstat_slots[U8_MAX + 1];

/* The rule behind a row's threshold, split or filter, or NULL if that is off. */
static __always_inline const struct tstat_rule *tstat_rule_of(u32 settings,
							      enum tstat_setting setting)
{
	return tstat_slots[(u8)(settings >> TSTAT_SLOT_SHIFT(setting))];
}

/* parse.c */
int tstat_parse(char *input, size_t len, struct list_head *commands, struct tstat_text *error);
void tstat_put_rule(struct tstat_text *out, const struct tstat_rule *rule);
void tstat_put_value(struct tstat_text *out, const struct tstat_rule *rule, char separator);
void tstat_rule_free(struct tstat_rule *rule);

/* rules.c */
bool tstat_same_selector(const struct tstat_selector *a, const struct tstat_selector *b);
bool tstat_selects(const struct tstat_selector *selector, enum code_tag_kind kind,
		   const struct code_tag_site *site);
bool tstat_reaches(const struct tstat_rule *rule, enum code_tag_kind kind,
		   const struct code_tag_site *site);
u32 tstat_settings_under(const struct tstat_rules *rules, enum code_tag_kind kind,
			 const struct code_tag_site *site);
void tstat_rules_adopt(struct code_tag_site *site);
void tstat_rules_commit(const struct tstat_rules *rules, struct list_head *commands);

#endif /* _KERNEL_LATENCY_RULES_H */
