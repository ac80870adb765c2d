/* SPDX-License-Identifier: GPL-2.0 */
/* why without a mode: who held up whom, on one screen or for one cgroup. */
#ifndef CODETAG_OVERVIEW_H
#define CODETAG_OVERVIEW_H

#include "explain/formats.h"
#include "input/options.h"

/* @cgroup may be NULL. Returns what a subcommand does. */
int why_overview(const struct options *opts, struct why_report *report, const char *cgroup);

#endif
