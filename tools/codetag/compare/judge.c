// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "compare/judge.h"

/* For all rows and limits together. Half the 5% that we promise, as some bounds are estimates. */
#define FALSE_ALARMS	0.025
/* A large row has this part of the time in all rows, or of the time that was recorded. */
#define LARGE_SHARE	(10 * PERCENT)
/* No statistics can judge a single event. A stall is one that is too long to need any. */
#define STALL_NS	NSEC_PER_SEC
#define STALL_FACTOR	10
/* A row that was rare in A is as good as new with this many times the events. */
#define FLOOD_FACTOR	10

#define NOTE "    "

int judge_add_limit(struct judge *judge, char *text)
{
	struct judge_limit *limit = &judge->limits[judge->nr_limits];
	char *equals = strchr(text, '=');
	const char *end;

	if (judge->nr_limits == COLUMNS_LIMIT)
		return fail("too many limits; there is room for %d", COLUMNS_LIMIT);
	end = equals ? scan_decimal(equals + 1, PERCENT, &limit->growth) : NULL;
	if (!end || !streq(end, "%"))
		return fail("bad --fail-over '%s'"
			    CURE("expected a column and a percentage, as in p99=20%%"),
			    text);
	*equals = '\0';
	if (column_parse(&limit->column, text))
		return -1;
	if (column_is_text(&limit->column))
		return fail("bad --fail-over: %s is not a number; try p99=20%%", text);
	judge->nr_limits++;
	return 0;
}

/* The age of a wait that began during the recording and has not ended, or else 0. */
static u64 unfinished_ns(const struct judge_side *side, const struct pending *wait)
{
	const struct snapshot *snap = side->view->snap;

	if (!wait->age_known || callsite_is_idle(&wait->at) ||
	    !view_matches(side->view, &wait->at) ||
	    (snap->is_interval && wait->age_ns > snap->duration_ns))
		return 0;
	return wait->age_ns;
}

/* Returns the longest event or wait. */
static u64 sum_side(struct arena *arena, struct judge_side *side)
{
	u64 longest = 0;

	for (size_t i = 0; i < side->view->count; i++) {
		const struct row *row = side->view->entries[i].row;

		tally_add(arena, &side->whole, &row->tally);
		if (callsite_is_idle(&row->at))
			continue;
		if (!kind_is_io(row->at.kind))
			side->busy_ns = add_sat(side->busy_ns, row->tally.total);
		longest = max_u64(longest, row->tally.max);
	}
	for (size_t i = 0; i < side->last->nr_pending; i++)
		longest = max_u64(longest, unfinished_ns(side, &side->last->pending[i]));
	return longest;
}

static bool is_large(const struct judge *judge, const struct row *row)
{
	u64 window_ns = snapshot_window(judge->after.view->snap, row);

	return !callsite_is_idle(&row->at) &&
	       (share_of(row->tally.total, judge->after.busy_ns) >= LARGE_SHARE ||
		share_of(row->tally.total, window_ns) >= LARGE_SHARE);
}

static bool has_stall(const struct judge *judge, const struct row *row)
{
	return !callsite_is_idle(&row->at) && row->tally.max >= judge->stall_ns;
}

/* A row that gets slow has fewer events, so one side with enough of them will do. */
static bool is_tested(const struct judge *judge, const struct pair *pair)
{
	u64 least = judge->min_count ? *judge->min_count : LEAST_EVENTS;

	return is_large(judge, pair->after) ||
	       max_u64(pair->before->tally.count, pair->after->tally.count) >= least;
}

/* A slower run is also longer, so this goes by events: the least rise in a well-filled row. */
static double find_exposure(const struct pair *pairs, size_t count)
{
	double least = INFINITY;

	for (const struct pair *pair = pairs; pair < pairs + count; pair++)
		if (pair->before && pair->after && pair->before->tally.count >= LEAST_EVENTS)
			least = fmin(least, (double)pair->after->tally.count /
					    (double)pair->before->tally.count);
	return isinf(least) ? 1 : fmax(least, 1);
}

void judge_prepare(struct judge *judge, const struct pair *pairs, size_t count)
{
	double nr_tests = 0;
	u64 longest = sum_side(&judge->arena, &judge->before);

	sum_side(&judge->arena, &judge->after);
	for (const struct pair *pair = pairs; pair < pairs + count; pair++) {
		if (pair->before && pair->after)
			nr_tests += is_tested(judge, pair) ? (double)judge->nr_limits : 0;
		else if (pair->after)
			nr_tests += is_large(judge, pair->after);
	}
	judge->pairs = pairs;
	judge->nr_pairs = count;
	judge->risk = FALSE_ALARMS / fmax(nr_tests, 1);
	judge->exposure = find_exposure(pairs, count);
	judge->stall_ns = max_u64(STALL_NS, round_sat((double)longest * STALL_FACTOR));
}

/* To pass, that is. A percentile also needs an event beyond it, or it is only the maximum. */
static bool has_enough_events(const struct judge *judge, const struct column *column,
			      const struct row *row)
{
	bool is_percentile = column->type == COLUMN_PERCENTILE;
	u64 count = is_percentile ? tally_bucketed(&row->tally) : row->tally.count;
	u64 tail = is_percentile ? WHOLE - column->percentile : 0;

	if (judge->min_count)
		return count >= *judge->min_count;
	return count >= max_u64(LEAST_EVENTS, tail ? (WHOLE + tail - 1) / tail : 0);
}

static bool is_over(const struct judge_limit *limit, double factor)
{
	return factor > 1 && round_sat((factor - 1) * WHOLE) > limit->growth;
}

static void note_stall(const struct judge *judge, const struct row *row, struct strbuf *notes)
{
	strbuf_printf(notes, NOTE "an event took %s; against A, %s is a stall\n",
		      format_duration(row->tally.max).text, format_duration(judge->stall_ns).text);
}

static enum verdict apply_limit(const struct judge *judge, const struct judge_limit *limit,
				const struct pair *pair, struct strbuf *notes)
{
	struct sample a = { judge->before.view->snap, pair->before, &judge->before.whole };
	struct sample b = { judge->after.view->snap, pair->after, &judge->after.whole };
	const struct column *column = &limit->column;
	u64 before = sample_value(&a, column), after = sample_value(&b, column);
	bool enough = has_enough_events(judge, column, a.row) &&
		      has_enough_events(judge, column, b.row) &&
		      growth_can_show(column, &a.row->tally, &b.row->tally, judge->risk);
	double least;

	if (!is_over(limit, (double)after / (double)(before ?: 1)))
		return enough ? PASSED : TOO_FEW;
	least = is_tested(judge, pair) ? least_growth(column, &a, &b, judge->risk) : 0;
	if (is_over(limit, least)) {
		strbuf_printf(notes, NOTE "%s: at least %s, allowing for chance\n",
			      column->name.text, format_growth(least).text);
		return REGRESSED;
	}
	if (has_stall(judge, b.row)) {
		note_stall(judge, b.row, notes);
		return REGRESSED;
	}
	return enough ? UNSURE : TOO_FEW;
}

static void note_size(const struct judge *judge, const struct row *row, struct strbuf *notes)
{
	strbuf_printf(notes, NOTE "%s in all, %s of the time in B's rows\n",
		      format_duration(row->tally.total).text,
		      format_share(share_of(row->tally.total, judge->after.busy_ns)).text);
}

static bool is_flood(const struct judge *judge, const struct pair *pair)
{
	return is_large(judge, pair->after) &&
	       pair->after->tally.total / FLOOD_FACTOR > pair->before->tally.total &&
	       least_count_growth(pair->before->tally.count, pair->after->tally.count,
				  judge->risk) >
	       FLOOD_FACTOR * judge->exposure;
}

static enum verdict verdict_of(struct judge *judge, const struct pair *pair, struct strbuf *line,
			       struct strbuf *notes)
{
	enum verdict worst = TOO_FEW;

	for (size_t i = 0; i < judge->nr_limits; i++) {
		struct judge_limit *limit = &judge->limits[i];
		enum verdict verdict = apply_limit(judge, limit, pair, notes);

		if (verdict == REGRESSED)
			strbuf_printf(line, " REGRESSED:%s", limit->column.name.text);
		if (verdict == UNSURE)
			strbuf_printf(line, " (%s may be chance)", limit->column.name.text);
		limit->nr_judged += verdict != TOO_FEW;
		if (verdict > worst)
			worst = verdict;
	}
	if (worst != TOO_FEW)
		return worst;
	if (!is_flood(judge, pair)) {
		strbuf_puts(line, " (too few events)");
		return TOO_FEW;
	}
	strbuf_puts(line, " REGRESSED:new");
	note_size(judge, pair->after, notes);
	return REGRESSED;
}

static bool has_kind(const struct judge_side *side, const char *kind)
{
	for (size_t i = 0; i < side->view->count; i++)
		if (streq(side->view->entries[i].row->at.kind, kind))
			return true;
	return false;
}

/* Another build inlines and names functions in its own way, and so replaces rows. */
static const struct row *find_predecessor(const struct judge *judge, const struct row *row)
{
	for (size_t i = 0; i < judge->nr_pairs; i++) {
		const struct row *gone = judge->pairs[i].before;

		if (!judge->pairs[i].after && streq(gone->at.kind, row->at.kind) &&
		    (double)gone->tally.total * judge->exposure >= (double)row->tally.total / 2 &&
		    tally_mean(&gone->tally) >= tally_mean(&row->tally) / 2)
			return gone;
	}
	return NULL;
}

static bool new_row_regressed(const struct judge *judge, const struct row *row,
			      struct strbuf *notes)
{
	const struct row *gone;

	if (has_stall(judge, row)) {
		note_stall(judge, row, notes);
		return true;
	}
	if (!is_large(judge, row) ||
	    least_count_growth(0, row->tally.count, judge->risk) <= judge->exposure)
		return false;
	note_size(judge, row, notes);
	gone = find_predecessor(judge, row);
	if (gone) {
		strbuf_puts(notes, NOTE "it may have replaced ");
		callsite_format(notes, &gone->at);
		strbuf_putc(notes, '\n');
	}
	return !gone;
}

static enum verdict judge_unpaired(const struct judge *judge, const struct row *row,
				   struct strbuf *line, struct strbuf *notes)
{
	/* Against nothing, every row would be new. */
	if (!row || !judge->before.view->count || !new_row_regressed(judge, row, notes))
		return UNPAIRED;
	strbuf_puts(line, " REGRESSED:new");
	if (!has_kind(&judge->before, row->at.kind))
		strbuf_printf(notes, NOTE "A has no %s rows; if that kind was off, select others\n",
			      row->at.kind);
	return REGRESSED;
}

bool judge_pair(struct judge *judge, const struct pair *pair, struct strbuf *line,
		struct strbuf *notes)
{
	enum verdict verdict = pair->before && pair->after ? verdict_of(judge, pair, line, notes) :
			       judge_unpaired(judge, pair->after, line, notes);

	judge->nr_rows[verdict]++;
	return verdict == REGRESSED;
}

/* The kernel lists sleeps also while their kind is off, and A then says nothing about them. */
bool judge_pending(struct judge *judge, const struct pending *wait)
{
	if (unfinished_ns(&judge->after, wait) < judge->stall_ns ||
	    !has_kind(&judge->before, wait->at.kind))
		return false;
	judge->nr_rows[REGRESSED]++;
	return true;
}

static int check_side(const struct judge_side *side, const char *name)
{
	if (side->view->count)
		return 0;
	if (side->view->snap->disabled)
		return fail("nothing was judged: %s was recorded with the master switch off"
			    CURE("run codetag enable, and record it again"), name);
	if (!selector_is_empty(&side->view->selector))
		return fail("nothing was judged: no row of %s matches the selectors"
			    CURE("check them, and that the kind was on"), name);
	return fail("nothing was judged: %s has no events"
		    CURE("record it while the workload runs"), name);
}

int judge_result(const struct judge *judge)
{
	if (judge->nr_rows[REGRESSED])
		return EXIT_REGRESSION;
	if (check_side(&judge->before, "A") || check_side(&judge->after, "B"))
		return -1;
	if (judge->nr_rows[UNPAIRED] == judge->nr_pairs)
		return fail("nothing was judged: A and B have no row in common"
			    CURE("record the same workload, with the same kinds on"));
	for (size_t i = 0; i < judge->nr_limits; i++)
		if (!judge->limits[i].nr_judged)
			return fail("%s was not judged: no row has enough events in both recordings"
				    CURE("record for longer, or lower --min-count"),
				    judge->limits[i].column.name.text);
	return 0;
}

void judge_release(struct judge *judge)
{
	arena_release(&judge->arena);
}
