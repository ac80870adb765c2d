/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _LATENCY_PROC_USER_STACKS_H
#define _LATENCY_PROC_USER_STACKS_H

#include <linux/seq_buf.h>

/* What a reader has asked for; all zeroes is nothing. */
struct tstat_question {
	u64 id;
	pid_t pid;
};

int tstat_parse_question(struct tstat_question *question, char *text);
int tstat_show_user_stack(struct seq_buf *out, const struct tstat_question *question);

#endif /* _LATENCY_PROC_USER_STACKS_H */
