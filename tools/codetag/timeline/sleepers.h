/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A sleep that began before a trace, or outlasts it, has no event. These tell a
 * machine what the event would have, from @proc's "pending" and from /proc/PID.
 */
#ifndef CODETAG_SLEEPERS_H
#define CODETAG_SLEEPERS_H

#include "timeline/machine.h"

/* Before the first event. */
int sleepers_describe_all(struct machine *machine, const char *proc);
/* Near the end: those that are followed, and the owners of what anybody waits for. */
int sleepers_describe_followed(struct machine *machine, const char *proc);

#endif
