/* SPDX-License-Identifier: GPL-2.0 */
/* Reading and writing /proc/latency/control. */
#ifndef CODETAG_CONTROL_H
#define CODETAG_CONTROL_H

#include "util/lines.h"

/* A line of "control". The text lasts until the next line is read. */
struct listed_rule {
	const char *command;
	bool is_for_later;			/* it lacks its cgroup, module or places */
	u64 nr_sites;				/* U64_MAX if the line does not say */
	const char *held_pid, *held_comm;	/* NULL unless a process holds the rule */
};

/* Returns 1 with the next rule, 0 at the end, or -1. */
int control_next(struct lines *lines, struct listed_rule *rule);

/* Whether @matches is true of any rule. It is false too if the rules cannot be read. */
bool control_has_rule(const char *dir,
		      bool (*matches)(const struct listed_rule *rule, const void *context),
		      const void *context);

/* As strsep(), for the commands in one line. Quotes and a comment count as in the kernel. */
char *control_cut_command(char **line);

/* A failure carries the kernel's reason. */
int control_write(const char *dir, const char *commands);
/* Returns a descriptor for writing. */
int control_open(const char *dir);
/* The same, but the rules that are written to it last only until it is closed. */
int control_hold(const char *dir);
int control_write_to(int fd, const char *dir, const char *commands);
/* @action is "probe" or "unprobe". */
int control_write_probe(int fd, const char *dir, const char *action, const char *name, bool later);
bool control_is_writable(const char *dir);

#endif
