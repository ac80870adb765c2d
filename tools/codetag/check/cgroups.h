/* SPDX-License-Identifier: GPL-2.0 */
/* The cgroups of a check. They lie in the root, so no controller is enabled for them. */
#ifndef CODETAG_CHECK_CGROUPS_H
#define CODETAG_CHECK_CGROUPS_H

#include "util/lines.h"

#define LATE_CGROUP	"/codetag-check"
/* In one cgroup, all stalls together would come close to the least incident. */
#define PROGRAM_CGROUP	"/codetag-check-program"
#define CULPRIT_CGROUP	"/codetag-check-culprit"
#define QUOTA_CGROUP	"/codetag-check-quota"

/* Replaces those that a killed check has left. cgroups_need() tells of a failure. */
void cgroups_make(void);
void cgroups_remove(void);
/* Fails unless they have been made, and have @controller. That may be empty. */
int cgroups_need(const char *controller);

struct filename cgroup_file(const char *cgroup, const char *name);
int cgroup_write(const char *cgroup, const char *name, const char *text);
/* Whether the kernel's text, which starts at the host's root and may be NULL, names @cgroup. */
bool cgroup_is_named(const char *cgroup, const char *text);

#endif
