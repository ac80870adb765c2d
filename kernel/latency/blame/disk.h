/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Who is to blame for a wait for a disk: the owners of what it served meanwhile.
 *
 * A disk is an actor, by its name, so nothing here points to a device. Its log gives the time
 * up to each completion to the owner of that request. All needs preemption off.
 */
#ifndef _LATENCY_BLAME_DISK_H
#define _LATENCY_BLAME_DISK_H

#include <linux/percpu.h>
#include <linux/sched.h>

#include "cause.h"

/**
 * struct tstat_completion - the end of a request, and of the bios above it
 * @at: a stamp; 0 once the context that it came in has ended
 * @since: when the outermost of those was queued, or else let go by @limit
 * @disk: the one that served it
 * @slowest: that, or a stacked disk which had it for most of the time
 * @limit: the actor of the cgroup whose io.max held it back, on the disk of that; or 0
 * @pid: the task in whose context it came
 */
struct tstat_completion {
	u64 at;
	u64 since;
	u32 disk;
	u32 slowest;
	u32 limit;
	pid_t pid;
};

/**
 * struct tstat_io_hint - the I/O that a task began last, or was about to wait for
 * @mapping: of its file, or NULL; only ever compared
 * @switches: the task's voluntary ones until then
 * @disk: an actor, or 0
 * @dirtied: all that it did was to dirty a page, and @disk is 0
 */
struct tstat_io_hint {
	const void *mapping;
	u32 switches;
	u32 disk;
	bool dirtied;
};

/* Whether it is from right before the present or the latest sleep of @task. */
static inline bool tstat_hint_is_fresh(const struct tstat_io_hint *hint, struct task_struct *task)
{
	return READ_ONCE(hint->switches) + 1 == (u32)READ_ONCE(task->nvcsw);
}

/* As interrupt_context_level() has them. No request completes in an NMI. */
enum tstat_level { TSTAT_IN_TASK, TSTAT_IN_SOFTIRQ, TSTAT_IN_HARDIRQ, TSTAT_NR_LEVELS };

DECLARE_PER_CPU(struct tstat_completion [TSTAT_NR_LEVELS], tstat_completions);
extern bool tstat_disks_watched;

static __always_inline bool tstat_disks_are_watched(void)
{
	return READ_ONCE(tstat_disks_watched);
}

static __always_inline void tstat_completion_is_over(enum tstat_level level)
{
	raw_cpu_write(tstat_completions[level].at, 0);
}

/* For the block layer's probes. @owner is 0 for the kernel's own, and @limit as above. */
void tstat_disk_served(u32 disk, u32 owner, u32 limit, u64 since, u64 now);
void tstat_disk_passed_on(u32 disk, u32 limit, u64 since, u64 now);
u32 tstat_disk_held_back(u32 disk, struct cgroup *cgroup);
/* A path to an NVMe namespace has a name that no user knows. */
void tstat_disk_show_as(u32 hidden, u32 disk);
u32 tstat_disk_shown_for(u32 hidden);

/* The completion that the current context is in the middle of, or NULL. */
const struct tstat_completion *tstat_completion_here(u64 now);

/* Divide the sleep from @left to @now, or leave @shares empty. @self is the sleeper's actor. */
void tstat_share_wait(struct tstat_account *shares, const struct tstat_completion *ended, u32 self,
		      u64 left, u64 now);
void tstat_share_pause(struct tstat_account *shares, u32 disk, struct task_struct *task, u32 self,
		       u64 left, u64 now);
u32 tstat_largest_share(const struct tstat_account *shares);
void tstat_blame_disk_if_alone(struct tstat_portion *of, unsigned int count, u32 self);

/* Under tstat_mutex. */
int tstat_disks_start(void);
void tstat_disks_stop(void);
/* Once the actors are gone. */
void tstat_disks_exit(void);

#endif /* _LATENCY_BLAME_DISK_H */
