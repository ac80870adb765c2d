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
	/* For a task that is not known, or for any in a split by blame and cgroup. */
	TSTAT_BLAME_CGROUP,
	TSTAT_BLAME_DISK,
	/* Never a culprit: the name of what was waited on. */
	TSTAT_BLAME_OBJECT,
	/* These two are for accounts alone. */
	TSTAT_BLAME_RT_LIMIT,
	TSTAT_BLAME_OTHER,
	TSTAT_NR_BLAME_TYPES
};

#define TSTAT_NAME_WORDS	4
#define TSTAT_NAME_SIZE		(TSTAT_NAME_WORDS * sizeof(u64))

/**
 * union tstat_name - what tells two culprits of one type apart; zero where unused
 * @text: a task's, an interrupt's or a disk's name
 * @function: a work function, as in stack.h
 * @cgroup: the id of the cgroup that is to blame
 * @words: all of it
 */
union tstat_name {
	char text[TSTAT_NAME_SIZE];
	unsigned long function;
	u64 cgroup;
	u64 words[TSTAT_NAME_WORDS];
};

/**
 * struct tstat_blame - a culprit; all zeroes is "unknown"
 * @type: what it is
 * @disk: the actor of the disk on which it held a task up, or 0
 * @object: the actor of the file, pipe, socket or futex that this task waited on, or 0
 * @cgroup: the id of a task's or a worker's cgroup
 * @name: see there
 */
struct tstat_blame {
	enum tstat_blame_type type;
	u32 disk;
	u32 object;
	u64 cgroup;
	union tstat_name name;
};

static __always_inline bool tstat_same_name(const union tstat_name *kept,
					    const union tstat_name *name)
{
	/* A work function's address is zeroed when its module leaves. */
	return data_race(kept->words[0]) == name->words[0] && kept->words[1] == name->words[1] &&
	       kept->words[2] == name->words[2] && kept->words[3] == name->words[3];
}

/* Word @i of both, which needs no copy on the stack, and so no canary. */
static __always_inline bool tstat_same_word(const union tstat_name *kept, const char *text,
					    unsigned int i)
{
	u64 word;

	/* A rename that is half done only makes them differ. */
	data_race(memcpy(&word, text + i * sizeof(word), sizeof(word)));
	return kept->words[i] == word;
}

static inline bool tstat_blames_a_task(const struct tstat_blame *blame)
{
	return blame->type == TSTAT_BLAME_TASK || blame->type == TSTAT_BLAME_WORK;
}

static inline bool tstat_blames_a_cgroup(enum tstat_blame_type type)
{
	return type == TSTAT_BLAME_QUOTA || type == TSTAT_BLAME_CGROUP;
}

static inline bool tstat_blame_has_cgroup(const struct tstat_blame *blame)
{
	return IS_ENABLED(CONFIG_CGROUPS) && tstat_blames_a_task(blame);
}

const struct tstat_blame *tstat_blame_as_given(const struct tstat_event *event,
					       struct tstat_blame *room);
void tstat_put_blame(struct seq_buf *out, enum tstat_blame_type type,
		     const union tstat_name *name, struct cgroup *cgroup, u32 depth);
void tstat_put_blame_text(struct seq_buf *out, const char *blame);

#endif /* _LATENCY_CORE_CULPRIT_H */
