/* SPDX-License-Identifier: GPL-2.0 */
/* Breakpoints in a program's file, whose interface differs from kernel to kernel. */
#ifndef _LATENCY_HOST_UPROBE_H
#define _LATENCY_HOST_UPROBE_H

#include <linux/ptrace.h>
#include <linux/uprobes.h>

#include "files.h"

#ifdef TSTAT_HAVE_UPROBE_DATA
#define TSTAT_UPROBE_ARGS		struct pt_regs *regs, __u64 *data
#else
#define TSTAT_UPROBE_ARGS		struct pt_regs *regs
#endif

#ifdef TSTAT_HAVE_UPROBE_FILTER_CONTEXT
#define TSTAT_UPROBE_FILTER_ARGS	enum uprobe_filter_ctx context, struct mm_struct *mm
#else
#define TSTAT_UPROBE_FILTER_ARGS	struct mm_struct *mm
#endif

/* By how much the stack pointer is higher after a return than at the function's entry. */
#define TSTAT_RETURN_POPS	(IS_ENABLED(CONFIG_X86) ? sizeof(long) : 0)

struct tstat_uprobe {
	struct uprobe_consumer consumer;
#ifdef TSTAT_HAVE_UPROBE_NOSYNC
	struct uprobe *handle;
#else
	loff_t offset;
#endif
};

static inline int tstat_uprobe_set(struct tstat_uprobe *uprobe, struct inode *inode, loff_t offset,
				   loff_t semaphore)
{
#ifdef TSTAT_HAVE_UPROBE_NOSYNC
	uprobe->handle = uprobe_register(inode, offset, semaphore, &uprobe->consumer);
	return PTR_ERR_OR_ZERO(uprobe->handle);
#else
	uprobe->offset = offset;
	return uprobe_register_refctr(inode, offset, semaphore, &uprobe->consumer);
#endif
}

/* Its callbacks may run until tstat_uprobes_sync() has returned. */
static inline void tstat_uprobe_remove(struct tstat_uprobe *uprobe, struct inode *inode)
{
#ifdef TSTAT_HAVE_UPROBE_NOSYNC
	uprobe_unregister_nosync(uprobe->handle, &uprobe->consumer);
#else
	uprobe_unregister(inode, uprobe->offset, &uprobe->consumer);
#endif
}

static inline void tstat_uprobes_sync(void)
{
#ifdef TSTAT_HAVE_UPROBE_NOSYNC
	uprobe_unregister_sync();
#endif
}

#endif /* _LATENCY_HOST_UPROBE_H */
