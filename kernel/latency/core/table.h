/* SPDX-License-Identifier: GPL-2.0 */
/* All rows, whether they are tags or keyed. */
#ifndef _LATENCY_CORE_TABLE_H
#define _LATENCY_CORE_TABLE_H

#include "row.h"

/* These two work in any context. */
struct tstat_kind *tstat_row_kind(const struct code_tag_row *row);
void tstat_row_describe(const struct code_tag_row *row, struct tstat_callsite *callsite,
			struct seq_buf *scratch);

void tstat_visit_rows(tstat_row_fn *fn, void *arg);

#endif /* _LATENCY_CORE_TABLE_H */
