/* SPDX-License-Identifier: GPL-2.0 */
/* why --outlier: tells the account and the causes that the kernel stored with an outlier. */
#ifndef CODETAG_OUTLIER_H
#define CODETAG_OUTLIER_H

#include "explain/formats.h"
#include "input/options.h"

/* @which is a number, "last" or "longest". @cgroup may be NULL. Returns what a subcommand does. */
int why_outlier(const struct options *opts, struct why_report *report, const char *which,
		const char *cgroup);

#endif
