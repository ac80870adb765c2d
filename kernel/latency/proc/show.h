/* SPDX-License-Identifier: GPL-2.0 */
/* Each appends one file after its version line; see abi.rst. None holds a lock meanwhile. */
#ifndef _LATENCY_PROC_SHOW_H
#define _LATENCY_PROC_SHOW_H

#include "../core/text.h"
#include "marks.h"

int tstat_show_stats(struct seq_buf *out);
int tstat_show_histograms(struct seq_buf *out);
int tstat_show_changes(struct seq_buf *out, struct tstat_marks **told);
int tstat_show_sites(struct seq_buf *out);
int tstat_show_pending(struct seq_buf *out);
int tstat_show_outliers(struct seq_buf *out);
int tstat_show_ledger(struct seq_buf *out);
int tstat_show_control(struct seq_buf *out);
int tstat_show_status(struct seq_buf *out);

#endif /* _LATENCY_PROC_SHOW_H */
