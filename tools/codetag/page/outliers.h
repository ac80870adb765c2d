/* SPDX-License-Identifier: GPL-2.0 */
/* The longest outliers of each callsite and cgroup, over many snapshots, as JSON for the page. */
#ifndef CODETAG_PAGE_OUTLIERS_H
#define CODETAG_PAGE_OUTLIERS_H

#include "model/reasons.h"
#include "output/to-json.h"

/* The longest outlier for each key. */
struct shelf {
	struct map by_key;
	struct kept_outlier **kept;
	size_t count;
};

struct longest {
	/* Set by the caller, who zeroes the rest. */
	const struct reasons *reasons;
	struct stack_finder *stacks;

	struct shelf of_callsites, of_victims;
	struct strbuf key;
};

/* Takes in the outliers of @snap that ended at @since_ns or later. */
void longest_add(struct longest *longest, const struct snapshot *snap, u64 since_ns);
/* Gives @object the members "outlier", "idle_outlier" and "more_outliers", if @at has had such. */
void longest_put(struct longest *longest, struct json_object *object, const struct callsite *at);
/* Leaves it empty. */
void longest_release(struct longest *longest);

#endif
