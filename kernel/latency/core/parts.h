/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KERNEL_LATENCY_PARTS_H
#define _KERNEL_LATENCY_PARTS_H

#include "chain.h"
#include "latency.h"

struct tstat_event;
struct tstat_rule;

/**
 * struct tstat_part - one CPU's, task's or cgroup's share of a row
 * @node: in its chain
 * @key: the CPU, the pid or the cgroup's id
 * @born: the task's start time, since pids are reused
 * @since: when the part was made
 * @tally: its events
 * @row: what it is a part of
 * @tgid: the task's process
 * @comm: the task's name at its latest event, in words that each load whole
 * @cgroup: a reference, held only until a task context has looked up @path
 * @path: the cgroup's, which outlives it
 */
struct tstat_part {
	struct tstat_node node;
	u64 key;
	u64 born;
	u64 since;
	struct latency_tally tally;
	struct code_tag_row *row;
	pid_t tgid;
	unsigned long comm[TASK_COMM_LEN / sizeof(long)];
	struct cgroup *cgroup;
	char *path;
};

typedef void tstat_part_fn(struct tstat_part *part, void *arg);

int tstat_parts_start(void);
struct latency_tally *tstat_part_tally(struct code_tag_row *row, const struct tstat_rule *split,
				       const struct tstat_event *event);
void tstat_parts_make_room(void);
void tstat_visit_parts(struct code_tag_row *row, tstat_part_fn *fn, void *arg);
void tstat_parts_fold(struct code_tag_row *row);

#endif /* _KERNEL_LATENCY_PARTS_H */
