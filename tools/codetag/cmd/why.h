/* SPDX-License-Identifier: GPL-2.0 */
/* The three questions of "why". Each returns what a subcommand does. */
#ifndef CODETAG_WHY_H
#define CODETAG_WHY_H

#include "input/options.h"
#include "model/reasons.h"

/* COMMAND, unless it names a service. */
struct why_target {
	int pid;
	const char *cgroup;
	u64 buffer_kib;
};

int why_trace(const struct options *opts, const struct causes *causes,
	      const struct why_target *target);
/* @which is a number, "last" or "longest". */
int why_outlier(const struct options *opts, const struct causes *causes, const char *which);
int why_pending(const struct options *opts, const struct causes *causes);

#endif
