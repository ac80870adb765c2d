// SPDX-License-Identifier: GPL-2.0
/*
 * Latencies follow no known distribution, so percentiles are compared by ranks
 * alone. Where the better of two bounds is taken, or their product, each gets
 * half of the risk.
 */
#include <math.h>

#include "compare/growth.h"

/* The buckets say only that an event lies between these. */
static double low_edge(const struct tally *tally, const struct bucket *bucket)
{
	return (double)clamp_u64(bucket_low(bucket->index), tally->min, tally->max);
}

static double high_edge(const struct tally *tally, const struct bucket *bucket)
{
	return (double)clamp_u64(bucket_high(bucket->index), tally->min, tally->max);
}

static double ratio(double after, double before)
{
	return after / fmax(before, 1);
}

/* An event of A and one of B, each by the number of events that are longer than it. */
struct ranks {
	u64 count_a, count_b;
	u64 above_a, above_b;
};

static double log_choose(double n, double k)
{
	return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1);
}

/*
 * The chance that B's event is the longer, if both sides have one distribution.
 * It is a hypergeometric tail, whose terms fall faster than a geometric series.
 */
static double chance_of_order(const struct ranks *ranks)
{
	double all_a = (double)ranks->count_a, all_b = (double)ranks->count_b;
	double from_a = (double)ranks->above_a, from_b = (double)ranks->above_b + 1;
	double fall = from_a * (all_b - from_b) / ((from_b + 1) * (all_a - from_a + 1));

	if (fall >= 1)
		return 1;
	return exp(log_choose(all_a, from_a) + log_choose(all_b, from_b) -
		   log_choose(all_a + all_b, from_a + from_b)) / (1 - fall);
}

/* Moves up in A and down in B. The side that goes first goes as far as it can. */
static struct ranks move_apart(struct ranks ranks, u64 steps, bool a_first)
{
	u64 room_b = ranks.count_b - 1 - ranks.above_b;
	u64 steps_a = min_u64(a_first ? steps : sub_sat(steps, room_b), ranks.above_a);

	ranks.above_a -= steps_a;
	ranks.above_b += min_u64(steps - steps_a, room_b);
	return ranks;
}

/* Moves no further than it takes to make chance unlikely. Returns whether that is possible. */
static bool separate(struct ranks *ranks, bool a_first, double risk)
{
	u64 low = 0, high = add_sat(ranks->count_a, ranks->count_b);

	while (low < high) {
		u64 steps = low + (high - low) / 2;
		struct ranks moved = move_apart(*ranks, steps, a_first);

		if (chance_of_order(&moved) <= risk)
			high = steps;
		else
			low = steps + 1;
	}
	*ranks = move_apart(*ranks, low, a_first);
	return chance_of_order(ranks) <= risk;
}

static const struct bucket *bucket_below(const struct tally *tally, u64 above)
{
	unsigned int i = tally->nr_buckets - 1;

	while (i && above >= tally->buckets[i].count)
		above -= tally->buckets[i--].count;
	return &tally->buckets[i];
}

static u64 events_above(u64 count, u64 percentile)
{
	u64 tail = WHOLE - percentile;

	return min_u64(count / WHOLE * tail + count % WHOLE * tail / WHOLE, count - 1);
}

/* Moving in A first needs the fewest slow events in B. Moving in B first ignores A's outliers. */
static double percentile_growth(const struct tally *a, const struct tally *b, u64 percentile,
				double risk)
{
	u64 count_a = tally_bucketed(a), count_b = tally_bucketed(b);
	double best = 0;

	for (int a_first = 0; a_first < 2 && count_a && count_b; a_first++) {
		struct ranks ranks = { count_a, count_b, events_above(count_a, percentile),
				       events_above(count_b, percentile) };

		if (separate(&ranks, a_first, risk / 2))
			best = fmax(best, ratio(low_edge(b, bucket_below(b, ranks.above_b)),
						high_edge(a, bucket_below(a, ranks.above_a))));
	}
	return best;
}

/* Squared standard deviations. It is Chernoff's bound, whose slack makes up for skew. */
static double deviations_squared(double risk)
{
	return -2 * log(risk);
}

/* The average of some quantity over a row's events. */
struct average {
	double value, variance, count;
};

/* Of the distance from the mean, and erring upwards: events without a bucket count as the max. */
static double moment(const struct tally *tally, double power)
{
	double mean = (double)tally_mean(tally);
	double sum = pow((double)tally->max - mean, power) * (double)tally->unbucketed;

	for (unsigned int i = 0; i < tally->nr_buckets; i++) {
		const struct bucket *bucket = &tally->buckets[i];

		sum += (pow(low_edge(tally, bucket) - mean, power) +
			pow(high_edge(tally, bucket) - mean, power)) / 2 * (double)bucket->count;
	}
	return sum / (double)tally->count;
}

static struct average average_duration(const struct tally *tally)
{
	return (struct average){ (double)tally_mean(tally), moment(tally, 2),
				 (double)tally->count };
}

static struct average average_square(const struct tally *tally)
{
	double variance = moment(tally, 2);

	return (struct average){ variance, fmax(moment(tally, 4) - variance * variance, 0),
				 (double)tally->count };
}

/* Fieller's bound on b / a, from the squares of their margins of error. */
static double least_ratio(double a, double margin_a, double b, double margin_b)
{
	double excess = b * b - margin_b;

	if (excess <= 0)
		return 0;
	return ratio(excess, a * b + sqrt(a * a * margin_b + margin_a * excess));
}

/*
 * The smaller sample may have missed a rare slow event, and then looks steadier
 * than it is. So the bound must also hold with the variances pooled, which
 * comes to swapping the counts.
 */
static double average_growth(struct average a, struct average b, double risk)
{
	double spread_a = deviations_squared(risk) * a.variance;
	double spread_b = deviations_squared(risk) * b.variance;

	if (fmin(a.count, b.count) < LEAST_EVENTS)
		return 0;
	return fmin(least_ratio(a.value, spread_a / a.count, b.value, spread_b / b.count),
		    least_ratio(a.value, spread_a / b.count, b.value, spread_b / a.count));
}

/* The median speaks where events are too few, or too wild, for their average. */
static double mean_growth(const struct tally *a, const struct tally *b, double risk)
{
	return fmax(average_growth(average_duration(a), average_duration(b), risk / 2),
		    percentile_growth(a, b, WHOLE / 2, risk / 2));
}

/* Wilson's bound on B's part of all events, as odds. */
double least_count_growth(u64 a, u64 b, double risk)
{
	double z2 = deviations_squared(risk), all = (double)a + (double)b;
	double margin = sqrt(z2 * ((double)a * (double)b / all + z2 / 4));

	return fmax((double)b + z2 / 2 - margin, 0) / ((double)a + z2 / 2 + margin);
}

/* The part of the change in the number of events that is sure, from 0 to 1. */
static double count_certainty(const struct tally *a, const struct tally *b, double risk)
{
	return least_count_growth(a->count, b->count, risk) * (double)a->count / (double)b->count;
}

/* Events that got longer are no chance, so only a rise in their number needs proof. */
static double total_growth(const struct tally *a, const struct tally *b, double risk)
{
	return mean_growth(a, b, risk / 2) *
	       fmin(ratio((double)b->count, (double)a->count),
		    fmax(least_count_growth(a->count, b->count, risk / 2), 1));
}

/* A share also grows when the other rows shrink. */
static double share_growth(const struct sample *a, const struct sample *b, double risk)
{
	return mean_growth(&a->row->tally, &b->row->tally, risk / 4) *
	       least_count_growth(a->row->tally.count, b->row->tally.count, risk / 4) *
	       average_growth(average_duration(b->whole), average_duration(a->whole), risk / 4) *
	       least_count_growth(b->whole->count, a->whole->count, risk / 4);
}

double least_growth(const struct column *column, const struct sample *a, const struct sample *b,
		    double risk)
{
	double seen = ratio((double)sample_value(b, column), (double)sample_value(a, column));
	const struct tally *before = &a->row->tally, *after = &b->row->tally;

	switch (column->type) {
	case COLUMN_COUNT:
	case COLUMN_RATE:
		return seen * count_certainty(before, after, risk);
	case COLUMN_INTERVAL:
		return seen * count_certainty(after, before, risk);
	case COLUMN_TOTAL:
		return fmin(seen, total_growth(before, after, risk));
	case COLUMN_SHARE:
		return fmin(seen, share_growth(a, b, risk));
	case COLUMN_MEAN:
		return fmin(seen, mean_growth(before, after, risk));
	case COLUMN_STDDEV:
		return fmin(seen, sqrt(average_growth(average_square(before), average_square(after),
						      risk)));
	case COLUMN_MIN:
		return percentile_growth(before, after, 0, risk);
	case COLUMN_MAX:
		return percentile_growth(before, after, WHOLE, risk);
	default:
		return percentile_growth(before, after, column->percentile, risk);
	}
}

bool growth_can_show(const struct column *column, const struct tally *a, const struct tally *b,
		     double risk)
{
	u64 count_a = tally_bucketed(a), count_b = tally_bucketed(b);
	struct ranks farthest = { count_a, count_b, 0, sub_sat(count_b, 1) };

	if (column->type == COLUMN_COUNT || column->type == COLUMN_RATE ||
	    column->type == COLUMN_INTERVAL)
		return true;
	if (column->type == COLUMN_STDDEV || column->type == COLUMN_SHARE)
		return min_u64(a->count, b->count) >= LEAST_EVENTS;
	/* A total halves the risk three times. */
	return count_a && count_b && chance_of_order(&farthest) <= risk / 8;
}

struct label format_growth(double factor)
{
	return factor >= 10 ? label_of("%.0fx", factor) : label_of("%+.1f%%", 100 * (factor - 1));
}
