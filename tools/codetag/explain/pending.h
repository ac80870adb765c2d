/* SPDX-License-Identifier: GPL-2.0 */
/* why --pending: follows a hang from owner to owner. */
#ifndef CODETAG_PENDING_H
#define CODETAG_PENDING_H

#include "explain/formats.h"
#include "input/options.h"

/* Returns what a subcommand does. */
int why_pending(const struct options *opts, struct why_report *report);

#endif
