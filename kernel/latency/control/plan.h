/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _LATENCY_CONTROL_PLAN_H
#define _LATENCY_CONTROL_PLAN_H

#include "rule.h"

int tstat_carry_out(struct list_head *commands, u64 leaving_holder, struct seq_buf *error);

#endif /* _LATENCY_CONTROL_PLAN_H */
