/* SPDX-License-Identifier: GPL-2.0 */
/* why --pending: follows a hang from owner to owner. */
#ifndef CODETAG_PENDING_H
#define CODETAG_PENDING_H

#include "input/options.h"
#include "model/reasons.h"

/* Returns what a subcommand does. */
int why_pending(const struct options *opts, const struct reasons *reasons);

#endif
