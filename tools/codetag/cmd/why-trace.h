/* SPDX-License-Identifier: GPL-2.0 */
/* why -- COMMAND, --pid and --cgroup. */
#ifndef CODETAG_WHY_TRACE_H
#define CODETAG_WHY_TRACE_H

#include "input/options.h"
#include "model/reasons.h"

/* COMMAND, unless it names a service. */
struct why_target {
	int pid;
	const char *cgroup;
	u64 buffer_kib;
};

/* Returns what a subcommand does. */
int why_trace(const struct options *opts, const struct reasons *reasons,
	      const struct why_target *target);

#endif
