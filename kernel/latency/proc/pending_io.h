/* SPDX-License-Identifier: GPL-2.0 */
/* The lines of /proc/latency/pending for requests in flight. */
#ifndef _LATENCY_PROC_PENDING_IO_H
#define _LATENCY_PROC_PENDING_IO_H

#include <linux/seq_buf.h>

/* @text is all of the line that follows the age. */
typedef void tstat_io_line_fn(u64 start, const struct seq_buf *text, void *arg);

/* Has each line made in @room, one for each disk, operation and owner. */
int tstat_visit_io_lines(struct seq_buf room, tstat_io_line_fn *fn, void *arg);

#endif /* _LATENCY_PROC_PENDING_IO_H */
