/* SPDX-License-Identifier: GPL-2.0 */
/* The outputs of "codetag flow". */
#ifndef CODETAG_FLOW_PRINT_H
#define CODETAG_FLOW_PRINT_H

#include "flow/flow.h"

void print_flow_trees(FILE *out, const struct flow *flow, bool raw_ns);
void print_flow_summary(FILE *out, const struct flow *flow, bool raw_ns);
/* Chrome's trace event format, which Perfetto opens. */
void print_flow_json(FILE *out, const struct flow *flow, u64 nr_lost);

#endif
