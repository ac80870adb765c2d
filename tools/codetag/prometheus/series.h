/* SPDX-License-Identifier: GPL-2.0 */
/* Sums rows and parts into a bounded number of Prometheus histograms. */
#ifndef CODETAG_SERIES_H
#define CODETAG_SERIES_H

#include "output/view.h"
#include "prometheus/budget.h"

/* The bounds are 2^k - 1 ns, from 1.02 us to 137 s. Each ends a bucket, so counts are exact. */
#define FIRST_POWER	10
#define LAST_POWER	37
#define NR_BOUNDS	(LAST_POWER - FIRST_POWER + 1)

struct series_sums {
	u64 count, total_ns;
	u64 in_octave[NR_BOUNDS];
};

struct series {
	const char *labels;
	struct series_sums sums;
	bool continued;		/* it goes on from an export before */
	bool from_totals;	/* it starts from the kernel's totals */
	bool retired;		/* it is not printed, and only kept in the state */
};

/* A zeroed set is empty. */
struct series_set {
	struct series **series;
	size_t count;
	size_t nr_folded;	/* series that were over the limit, and went into "other" */
	struct budget budget;
	struct map by_labels;
	struct arena arena;
};

/* What the export before saw, and what it printed. Zeroed if there was none. */
struct series_state {
	struct snapshot snap;
	struct series_set set, held_up;
};

struct series_options {
	unsigned int labels;			/* from series_parse_labels() */
	bool task_names;			/* in the label "blame" */
	u64 limit;
	const struct series_state *state;	/* NULL if exports know nothing of each other */
};

int series_parse_labels(const struct word_list *words, unsigned int *labels);
/* The state that an export of @snap goes on from, or NULL. */
const struct series_state *series_state_for(const struct snapshot *snap,
					    const struct series_options *options);
/* The view must be of totals. */
void series_collect(struct series_set *set, const struct view *view,
		    const struct series_options *options);
/* Finds or makes one. */
struct series *series_get(struct series_set *set, const char *labels);
const struct series *series_find(const struct series_set *set, const char *labels);
/* Sorts @set by labels, and appends as retired what only @before has, which may be NULL. */
void series_finish(struct series_set *set, const struct series_set *before);
void series_release(struct series_set *set);

/* Appends name="text", after a comma unless it is the first. */
void put_label(struct strbuf *out, const char *name, const char *text);

#endif
