/* SPDX-License-Identifier: GPL-2.0 */
/* why -- COMMAND, --pid and --cgroup. */
#ifndef CODETAG_WHY_TRACE_H
#define CODETAG_WHY_TRACE_H

#include "explain/formats.h"
#include "input/options.h"

/* COMMAND, unless it names a service. */
struct why_target {
	int pid;
	const char *cgroup;
	u64 buffer_kib;
};

/* Returns what a subcommand does. */
int why_trace(const struct options *opts, struct why_report *report,
	      const struct why_target *target);

#endif
