/* SPDX-License-Identifier: GPL-2.0 */
/* why --outlier: tells the causes that the kernel stored with an outlier. */
#ifndef CODETAG_OUTLIER_H
#define CODETAG_OUTLIER_H

#include "input/options.h"
#include "model/reasons.h"

/* @which is a number, "last" or "longest". Returns what a subcommand does. */
int why_outlier(const struct options *opts, const struct reasons *reasons, const char *which);

#endif
