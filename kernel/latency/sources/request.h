/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _LATENCY_SOURCES_REQUEST_H
#define _LATENCY_SOURCES_REQUEST_H

#include "../core/callsite.h"

struct file;

long tstat_request_ioctl(struct file *file, unsigned int command, unsigned long arg);
/* For a probe, which has timed one of the current task from stamp @start on. May sleep. */
void tstat_record_request(const struct tstat_callsite *callsite, u64 hash, u64 start);
/* Once none can come any more. */
void tstat_request_exit(void);

#endif /* _LATENCY_SOURCES_REQUEST_H */
