/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _LATENCY_PROC_PENDING_H
#define _LATENCY_PROC_PENDING_H

#include "../core/text.h"

int tstat_show_pending(struct seq_buf *out);

#endif /* _LATENCY_PROC_PENDING_H */
