/* SPDX-License-Identifier: GPL-2.0 */
/* The system call that a task is in. Its registers lie on its stack, and stand still. */
#ifndef _LATENCY_HOST_SYSCALL_H
#define _LATENCY_HOST_SYSCALL_H

#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>
#include <asm/syscall.h>

/**
 * struct tstat_syscall - meaningless unless the task's stack shows that it is in one
 * @nr: its number
 * @args: its arguments, which user space chose
 */
struct tstat_syscall {
	long nr;
	unsigned long args[6];
};

/* The caller keeps @task's stack from being freed. */
static inline void tstat_read_syscall(struct tstat_syscall *call, struct task_struct *task)
{
	call->nr = syscall_get_nr(task, task_pt_regs(task));
	syscall_get_arguments(task, task_pt_regs(task), call->args);
}

#endif /* _LATENCY_HOST_SYSCALL_H */
