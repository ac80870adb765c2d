/* SPDX-License-Identifier: GPL-2.0 */
/* A task's registers and the top of its user stack, from which the tool unwinds. */
#ifndef _LATENCY_USER_COPY_H
#define _LATENCY_USER_COPY_H

#include <linux/sched.h>
#include <linux/seq_buf.h>
#include <linux/sizes.h>

#include "../host/user_regs.h"

#define TSTAT_MAX_PLACES	64

enum tstat_taken {
	TSTAT_TAKEN_WAITED,
	TSTAT_TAKEN_LET_GO,
	TSTAT_TAKEN_RAN,
	TSTAT_TAKEN_END,
	TSTAT_TAKEN_ASKED,
};

/**
 * struct tstat_user_copy - see above
 * @taken: at which moment
 * @pid: the task's, as are @tgid, @comm, @ip, @sp and @regs
 * @tgid: see there
 * @comm: see there
 * @ip: see there
 * @sp: see there
 * @regs: see there
 * @nr_places: how many of @places there are
 * @places: where the tick has found the task
 * @size: how many bytes of @words there are
 * @words: from @sp on
 */
struct tstat_user_copy {
	enum tstat_taken taken;
	pid_t pid;
	pid_t tgid;
	char comm[TASK_COMM_LEN];
	unsigned long ip;
	unsigned long sp;
	unsigned long regs[TSTAT_NR_USER_REGS];
	unsigned int nr_places;
	unsigned long places[TSTAT_MAX_PLACES];
	size_t size;
	unsigned long words[SZ_32K / sizeof(long)];
};

/* Whether it runs a program of the kernel's own architecture. */
bool tstat_has_user_stack(struct task_struct *task);
/* These two leave @taken and the places alone. The first works in any context but NMI. */
void tstat_copy_own_stack(struct tstat_user_copy *copy);
/* May sleep, but never waits for the task. Returns a reference to its memory, or NULL. */
struct mm_struct *tstat_copy_stack_of(struct tstat_user_copy *copy, struct task_struct *task);
void tstat_put_user_copy(struct seq_buf *out, u64 id, const struct tstat_user_copy *copy);

#endif /* _LATENCY_USER_COPY_H */
