/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The other tasks that stalled during an outlier. A path that ends at a device does not
 * say who kept it busy, but that task tends to be among these.
 */
#ifndef CODETAG_MEANWHILE_H
#define CODETAG_MEANWHILE_H

#include "explain/formats.h"
#include "model/snapshot.h"

#define MEANWHILE_REMEMBERED	1024
#define MEANWHILE_SHOWN		3

struct stall {
	u64 start_ns, duration_ns, pid;
	u64 overlap_ns;
	struct strbuf comm, words;
};

/* Zero it, and set @report. */
struct meanwhile {
	const struct why_report *report;
	struct strbuf boot_id;
	struct stall recent[MEANWHILE_REMEMBERED];	/* a ring, of that boot */
	size_t nr_seen;
	bool chosen_in_this_boot;
	struct stall shown[MEANWHILE_SHOWN];		/* the largest overlap first */
};

/*
 * Give it each snapshot in turn, with the outlier that is chosen so far or NULL, and
 * whether that is one of @snap's.
 */
void meanwhile_add(struct meanwhile *meanwhile, const struct snapshot *snap,
		   const struct outlier *chosen, bool newly_chosen);
void meanwhile_print(FILE *out, const struct meanwhile *meanwhile, const struct outlier *chosen);
void meanwhile_release(struct meanwhile *meanwhile);

#endif
