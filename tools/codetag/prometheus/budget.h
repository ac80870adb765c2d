/* SPDX-License-Identifier: GPL-2.0 */
/* Decides which of Prometheus's histograms or counters get a place within the limit. */
#ifndef CODETAG_BUDGET_H
#define CODETAG_BUDGET_H

#include "util/arena.h"
#include "util/map.h"

/* One that asks for a place. */
struct candidate {
	const char *labels;
	const char *kind;
	bool is_idle, is_part;
	bool has_place;		/* in the export before */
	u64 total_ns, since_ns;
	u64 change_ns;		/* since the export before */
	u64 load;		/* a moving average, in nanoseconds a second */

	u64 merit, rank;
	bool admitted;
};

/* A zeroed budget has no candidates. */
struct budget {
	struct candidate **candidates;
	size_t count;
	struct map by_labels;
	struct arena arena;
};

/* Finds or makes one. */
struct candidate *budget_get(struct budget *budget, const char *labels);
const struct candidate *budget_find(const struct budget *budget, const char *labels);
/* Sets the loads from those of @before, @elapsed_ns ago. Without it, the totals took that long. */
void budget_weigh(struct budget *budget, const struct budget *before, u64 elapsed_ns);
/* Admits the busiest, or else the oldest. Returns how many got no place. */
size_t budget_admit(struct budget *budget, u64 limit, bool by_load);
void budget_release(struct budget *budget);

#endif
