/* SPDX-License-Identifier: GPL-2.0 */
/* why --slow: the summed account of all the events of some rows that crossed their threshold. */
#ifndef CODETAG_SLOW_H
#define CODETAG_SLOW_H

#include "explain/formats.h"
#include "input/options.h"

/* Returns what a subcommand does. */
int why_slow(const struct options *opts, struct why_report *report);

#endif
