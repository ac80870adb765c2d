/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _LATENCY_SOURCES_REQUEST_H
#define _LATENCY_SOURCES_REQUEST_H

struct file;

long tstat_request_ioctl(struct file *file, unsigned int command, unsigned long arg);
/* Once none can come any more. */
void tstat_request_exit(void);

#endif /* _LATENCY_SOURCES_REQUEST_H */
