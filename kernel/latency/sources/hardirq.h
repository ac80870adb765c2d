/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _LATENCY_SOURCES_HARDIRQ_H
#define _LATENCY_SOURCES_HARDIRQ_H

/* The handler of a line that devices share through a chip runs theirs inside it. */
#define TSTAT_HANDLER_DEPTH	8

#endif /* _LATENCY_SOURCES_HARDIRQ_H */
