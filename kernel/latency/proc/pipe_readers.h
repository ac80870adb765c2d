/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the processes that should drain some full pipes and sockets, in one pass for all. */
#ifndef _LATENCY_PROC_PIPE_READERS_H
#define _LATENCY_PROC_PIPE_READERS_H

#include <linux/sched.h>
#include <linux/xarray.h>

void tstat_want_reader(struct xarray *readers, unsigned long channel, pid_t writer);
/* For each task in turn. */
void tstat_offer_reader(struct xarray *readers, struct task_struct *task);
pid_t tstat_reader_of(struct xarray *readers, unsigned long channel);
void tstat_readers_free(struct xarray *readers);

#endif /* _LATENCY_PROC_PIPE_READERS_H */
