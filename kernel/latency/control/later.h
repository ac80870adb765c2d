/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _LATENCY_CONTROL_LATER_H
#define _LATENCY_CONTROL_LATER_H

#include "rule.h"

/* When the cgroup or the module that a rule names has to exist. */
enum tstat_when {
	TSTAT_NOW,
	TSTAT_LATER,
	/* Its path starts at the true root, and nothing is looked up. */
	TSTAT_AFTER_START,
};

int tstat_find_cgroup(struct tstat_rule *rule, enum tstat_when when, struct seq_buf *error);
int tstat_find_target(const struct tstat_rule *rule, struct seq_buf *error);
bool tstat_is_for_later(const struct tstat_rule *rule);

#endif /* _LATENCY_CONTROL_LATER_H */
