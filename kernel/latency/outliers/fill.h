/* SPDX-License-Identifier: GPL-2.0 */
/* One event over its threshold: how it is taken down, and how it reads. */
#ifndef _LATENCY_OUTLIERS_FILL_H
#define _LATENCY_OUTLIERS_FILL_H

#include <linux/codetag_request.h>

#include "../blame/history.h"
#include "../core/describe.h"
#include "../core/event.h"
#include "whereabouts.h"

struct tstat_outlier {
	u64 seq;
	u64 start;
	u64 ns;
	struct code_tag_row *row;
	const char *held;
	int cpu;
	int prio;
	pid_t pid;
	char comm[TASK_COMM_LEN];
	unsigned long end_ip;
	u64 device_ns;
	struct tstat_stack stack;
	bool has_holder;
	pid_t holder_pid;
	char holder_comm[TASK_COMM_LEN];
	struct tstat_stack holder_stack;
	bool has_blame;
	struct tstat_blame blame;
	u32 cgroup;
	struct tstat_account account;
	unsigned int nr_hops;
	struct tstat_hop hops[TSTAT_MAX_HOPS];
	struct tstat_whereabouts where;
	char label[CODE_TAG_TEXT_SIZE];
};

void tstat_outlier_fill(struct tstat_outlier *outlier, struct code_tag_row *row,
			const struct tstat_event *event, const struct tstat_blame *blame,
			const struct tstat_account *account);
bool tstat_outlier_names_cgroup(const struct tstat_outlier *outlier);
void tstat_put_outlier(struct seq_buf *out, const struct tstat_outlier *outlier);

#endif /* _LATENCY_OUTLIERS_FILL_H */
