/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's events come when they are over, and give names to what a track already has. */
#ifndef CODETAG_LABELS_H
#define CODETAG_LABELS_H

#include "timeline/machine.h"

/* An event of codetag:latency_wait or latency_wait_on. All pointers but @site may be NULL. */
struct latency {
	const struct traced_site *site;
	const struct name *blame, *on, *disk;
	const struct name *self;	/* the task as the owner of a request, if that is known */
	const struct disk_shares *shares;
	u64 start_ns, end_ns;
};

void label_track(struct machine *machine, struct task *task, const struct latency *latency);
void label_unknown(struct task *task, u64 start_ns, u64 end_ns);

#endif
