/* SPDX-License-Identifier: GPL-2.0 */
/* Who is to blame for a delay: a value, which points to nothing that could go away. */
#ifndef _LATENCY_CORE_CULPRIT_H
#define _LATENCY_CORE_CULPRIT_H

#include <linux/types.h>

#include "event.h"

enum tstat_blame_type {
	TSTAT_BLAME_UNKNOWN,
	TSTAT_BLAME_TASK,
	TSTAT_BLAME_WORK,
	TSTAT_BLAME_IRQ,
	TSTAT_BLAME_SOFTIRQ,
	TSTAT_BLAME_TIMER,
	TSTAT_BLAME_QUOTA,
	TSTAT_BLAME_IDLE,
	/* Stands in for a task or a work function, in a split by blame and cgroup. */
	TSTAT_BLAME_CGROUP,
};

#define TSTAT_NAME_WORDS	4

/**
 * union tstat_name - what tells two culprits of one type apart; zero where unused
 * @text: a task's or an interrupt's name
 * @function: a work function, as in stack.h
 * @cgroup: the id of the cgroup that is to blame
 * @words: all of it
 */
union tstat_name {
	char text[TSTAT_NAME_WORDS * sizeof(u64)];
	unsigned long function;
	u64 cgroup;
	u64 words[TSTAT_NAME_WORDS];
};

/**
 * struct tstat_blame - a culprit; all zeroes is "unknown"
 * @type: what it is
 * @pid: of a task or a worker
 * @cgroup: the id of that one's cgroup
 * @name: see there
 */
struct tstat_blame {
	enum tstat_blame_type type;
	pid_t pid;
	u64 cgroup;
	union tstat_name name;
};

static inline bool tstat_blames_a_task(const struct tstat_blame *blame)
{
	return blame->type == TSTAT_BLAME_TASK || blame->type == TSTAT_BLAME_WORK;
}

static inline bool tstat_blame_has_cgroup(const struct tstat_blame *blame)
{
	return IS_ENABLED(CONFIG_CGROUPS) && tstat_blames_a_task(blame);
}

/* @work is its work function, or 0. */
static __always_inline void tstat_blame_task(struct tstat_blame *blame, struct task_struct *task,
					     unsigned long work)
{
	blame->type = work ? TSTAT_BLAME_WORK : TSTAT_BLAME_TASK;
	blame->pid = task->pid;
	blame->cgroup = IS_ENABLED(CONFIG_CGROUPS) ? cgroup_id(tstat_cgroup_of(task)) : 0;
	if (work) {
		blame->name = (union tstat_name){ .words = { work } };
		return;
	}
	/* The rest of the name's buffer ends it, whatever a rename is doing. */
	data_race(memcpy(blame->name.text, task->comm, TASK_COMM_LEN));
	memset(blame->name.text + TASK_COMM_LEN, 0, sizeof(blame->name) - TASK_COMM_LEN);
}

const struct tstat_blame *tstat_blame_as_given(const struct tstat_event *event,
					       struct tstat_blame *room);
void tstat_put_blame(struct seq_buf *out, enum tstat_blame_type type,
		     const union tstat_name *name, struct cgroup *cgroup, u32 depth);
void tstat_put_blame_text(struct seq_buf *out, const char *blame);

#endif /* _LATENCY_CORE_CULPRIT_H */
