/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _LATENCY_CONTROL_PARSE_H
#define _LATENCY_CONTROL_PARSE_H

#include "rule.h"

int tstat_parse(char *input, size_t len, bool at_start, struct list_head *commands,
		struct seq_buf *error);
void tstat_put_rule(struct seq_buf *out, const struct tstat_rule *rule);
void tstat_put_value(struct seq_buf *out, const struct tstat_rule *rule, char separator);

#endif /* _LATENCY_CONTROL_PARSE_H */
