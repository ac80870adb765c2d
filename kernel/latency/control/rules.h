/* SPDX-License-Identifier: GPL-2.0 */
/* The rules in force, and how they get into the rows. */
#ifndef _LATENCY_CONTROL_RULES_H
#define _LATENCY_CONTROL_RULES_H

#include "../core/shadow.h"
#include "rule.h"

/**
 * struct tstat_rules - a set of rules
 * @count: how many
 * @list: oldest first
 * @watchers: their holders
 * @generation: of those in force, the number of commits so far
 */
struct tstat_rules {
	unsigned int count;
	struct tstat_rule *list[TSTAT_MAX_RULES];
	struct tstat_watchers watchers;
	u64 generation;
};

#define for_each_rule(rule, i, rules)	\
	for (i = 0; i < (rules)->count && (rule = (rules)->list[i]); i++)

/* For the holder of tstat_mutex, or with preemption off. */
const struct tstat_rules *tstat_rules_in_force(void);

bool tstat_rules_have(const struct tstat_rules *rules, const struct tstat_rule *rule);
bool tstat_is_watcher(const struct tstat_rules *rules, u64 id);
unsigned int tstat_count_probes(const struct tstat_rules *rules);
void tstat_rules_get(const struct tstat_rules *rules);
void tstat_rules_put(const struct tstat_rules *rules);
u32 tstat_common_settings(const struct tstat_rules *rules, const struct tstat_kind *kind);
u32 tstat_settings_of_new_row(const struct code_tag_row *row);
u32 tstat_settings_for(const struct code_tag_row *row, u64 watcher, bool *own_tally);
void tstat_settle_shadow(struct tstat_shadow *shadow);
void tstat_rules_commit(const struct tstat_rules *rules, struct list_head *commands);

#endif /* _LATENCY_CONTROL_RULES_H */
