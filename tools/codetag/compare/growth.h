/* SPDX-License-Identifier: GPL-2.0 */
/* How much of the change in a figure is more than chance: one-sided confidence intervals. */
#ifndef CODETAG_GROWTH_H
#define CODETAG_GROWTH_H

#include "model/columns.h"

/* Below this, even a mean is mostly chance. */
#define LEAST_EVENTS 30

/* A row in one recording. */
struct sample {
	const struct snapshot *snap;
	const struct row *row;
	const struct tally *whole;	/* what its share is of */
};

static inline u64 sample_value(const struct sample *sample, const struct column *column)
{
	return column_value(column, sample->snap, sample->row, sample->whole->total);
}

/*
 * The factor by which @column has at least grown from @a to @b. For events that
 * are independent, the chance that this overstates it is at most @risk.
 */
double least_growth(const struct column *column, const struct sample *a, const struct sample *b,
		    double risk);
/* The same for the frequency of events, of which there were @a and then @b. */
double least_count_growth(u64 a, u64 b, double risk);
/* Whether there are enough events to show any growth at all. */
bool growth_can_show(const struct column *column, const struct tally *a, const struct tally *b,
		     double risk);

/* As in +25.0% or 100x. */
struct label format_growth(double factor);

#endif
