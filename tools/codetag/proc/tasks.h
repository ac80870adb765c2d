/* SPDX-License-Identifier: GPL-2.0 */
/* The threads that exist already, of which a trace tells nothing until they move. */
#ifndef CODETAG_TASKS_H
#define CODETAG_TASKS_H

#include "util/util.h"

#define COMM_SIZE 16

struct task_status {
	int pid, tgid;
	char state;		/* as in ps */
	char comm[COMM_SIZE];	/* not escaped */
	char wchan[128];	/* the function that it sleeps in, or empty */
};

typedef void task_visitor(void *context, const struct task_status *status);

/* Whether the pids in /proc are those of traces and of /proc/latency. */
bool tasks_have_host_pids(void);

/* These read only files that answer whatever lock the task holds. */
bool task_status_read(int pid, struct task_status *status);
void tasks_visit_all(task_visitor *visit, void *context);
/* @folder is in the cgroup2 file system. Its descendants count. Gives only the pid. */
void tasks_visit_cgroup(const char *folder, void (*visit)(void *context, int pid), void *context);

/* Reads the start of /proc/PID/NAME as a string, and returns its length. */
size_t task_read_file(int pid, const char *name, char *text, size_t size);

#endif
