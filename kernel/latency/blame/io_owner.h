/* SPDX-License-Identifier: GPL-2.0 */
/* Who has caused a request of a disk. All needs preemption off. */
#ifndef _LATENCY_BLAME_IO_OWNER_H
#define _LATENCY_BLAME_IO_OWNER_H

#include "../core/kind.h"

struct bio;

/**
 * struct tstat_io_owner - all zeroes is the kernel
 * @actor: a task, or else a cgroup
 * @limit: as in struct tstat_completion
 * @pid: of that task, if it still lives. This and the next two are as in struct tstat_payer.
 * @tgid: see there
 * @born: see there
 * @cgroup: or NULL; RCU keeps it
 */
struct tstat_io_owner {
	u32 actor;
	u32 limit;
	pid_t pid;
	pid_t tgid;
	u64 born;
	struct cgroup *cgroup;
};

/* In the context that queues @bio, which may be NULL, for the disk whose actor is @disk. */
void tstat_find_io_owner(struct tstat_io_owner *owner, struct bio *bio, u32 disk);

/* These tell who dirties which file, and which one a task waits for. */
extern struct tstat_probes tstat_page_probes;
/* Under tstat_mutex. */
void tstat_keep_dirtiers(void);

#endif /* _LATENCY_BLAME_IO_OWNER_H */
