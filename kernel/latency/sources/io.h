/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _LATENCY_SOURCES_IO_H
#define _LATENCY_SOURCES_IO_H

#include "../core/callsite.h"
#include "in_flight.h"

void tstat_describe_io(struct tstat_callsite *callsite, const char *disk, enum tstat_io_op op,
		       struct seq_buf *scratch);
/* With preemption off. The cgroup is as in @flight, and so not for a copy. */
struct tstat_payer tstat_payer_of_io(const struct tstat_in_flight *flight);

#endif /* _LATENCY_SOURCES_IO_H */
