/* SPDX-License-Identifier: GPL-2.0 */
/* Each callsite's longest outlier over many snapshots, as JSON for the HTML page. */
#ifndef CODETAG_PAGE_OUTLIERS_H
#define CODETAG_PAGE_OUTLIERS_H

#include "output/to-json.h"

/* A zeroed one is empty. */
struct longest {
	struct map by_callsite;
	struct kept_outlier **kept;
	size_t count;
	struct arena arena;
	struct strbuf key;
};

/* Takes in the outliers of @snap that ended at @since_ns or later. */
void longest_add(struct longest *longest, const struct snapshot *snap, u64 since_ns);
/* Gives @object the members "outlier" and "idle_outlier", if @at has had such. */
void longest_put(struct longest *longest, struct json_object *object, const struct callsite *at);
/* Leaves it empty. */
void longest_release(struct longest *longest);

#endif
