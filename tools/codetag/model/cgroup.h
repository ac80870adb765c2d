/* SPDX-License-Identifier: GPL-2.0 */
/* The paths of cgroups, as the kernel prints them and as people type them. */
#ifndef CODETAG_CGROUP_H
#define CODETAG_CGROUP_H

#include "util/util.h"

/* The length of the parent of the first @len bytes of @path, or 0 if that is the root. */
size_t cgroup_parent_len(const char *path, size_t len);
/*
 * Whether @path is the cgroup that the user has @typed, or lies below it. That is a path, or the
 * name of a systemd unit, in which ".service" may be left out. NULL stands for all.
 */
bool cgroup_matches(const char *typed, const char *path);

#endif
