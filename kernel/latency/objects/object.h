/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Names what a task waits on: a file, a pipe, a socket's peer or a futex. A name is right or
 * absent. None of this takes a lock, so it works in an interrupt, with preemption off.
 */
#ifndef _LATENCY_OBJECTS_OBJECT_H
#define _LATENCY_OBJECTS_OBJECT_H

#include "../blame/held.h"
#include "../blame/history.h"

/**
 * struct tstat_waiter - a task in a sleep, or right after one
 * @task: the caller keeps its files and its memory from going away
 * @call: its system call
 * @held: why an interruptible sleep is held up
 * @woken: the sleep is over, and no timer ended it
 */
struct tstat_waiter {
	struct task_struct *task;
	const struct tstat_syscall *call;
	enum tstat_held held;
	bool woken;
};

/* Returns false if the name is not known. It is unescaped. */
bool tstat_name_object(char name[TSTAT_OBJECT_SIZE], const struct tstat_waiter *waiter);
/* The hint of a task that waits for I/O, if that is about this wait; else NULL. */
const struct tstat_io_hint *tstat_awaited_io(struct task_struct *task);

#endif /* _LATENCY_OBJECTS_OBJECT_H */
