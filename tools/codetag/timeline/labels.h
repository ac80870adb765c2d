/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's events come when they are over, and give names to what a track already has. */
#ifndef CODETAG_LABELS_H
#define CODETAG_LABELS_H

#include "timeline/machine.h"

/* The kinds that label_track() has a use for, with a NULL at the end. */
extern const char *const labelling_kinds[];

/* @blame may be NULL. */
void label_track(struct machine *machine, struct task *task, const struct callsite *site,
		 const struct name *blame, u64 start_ns, u64 end_ns);
void label_unknown(struct task *task, u64 start_ns, u64 end_ns);

#endif
