// SPDX-License-Identifier: GPL-2.0
#include "input/source.h"
#include "output/pairing.h"
#include "output/print.h"

/* Below this, even a mean is mostly chance. */
#define LEAST_EVENTS 30

static const char *const default_columns[] = { "count", "mean", "p99", NULL };

static struct word_list fail_over;
static u64 min_count;
static bool has_min_count;

static const struct option_spec own_options[] = {
	{ "fail-over", 0, "exit 1 if a column grew by more, as in p99=20%",
	  "LIMITS", VALUE_LIST, &fail_over },
	{ "min-count", 0, "judge only rows with N events on both sides",
	  "N", VALUE_NUMBER, &min_count, &has_min_count },
	{}
};

struct limit {
	struct column column;
	u64 growth;		/* as a share of the old value */
};

struct diff {
	const struct options *opts;
	struct view before, after;
	struct limit limits[COLUMNS_LIMIT];
	size_t nr_limits, nr_judged, nr_too_few, nr_regressed;
};

static int add_limit(struct diff *diff, char *text)
{
	struct limit *limit = &diff->limits[diff->nr_limits];
	char *equals = strchr(text, '=');
	const char *end;

	if (diff->nr_limits++ == COLUMNS_LIMIT)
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
	return columns_add(&diff->after.columns, text);
}

static u64 value_of(const struct view *view, const struct column *column, const struct row *row)
{
	return column_value(column, view->snap, row, view->total_ns);
}

/* A percentile also needs an event beyond it, or it is only the maximum. */
static bool has_enough_events(const struct diff *diff, const struct column *column,
			      const struct row *row)
{
	bool is_percentile = column->type == COLUMN_PERCENTILE;
	u64 count = is_percentile ? tally_bucketed(&row->tally) : row->tally.count;
	u64 tail = is_percentile ? WHOLE - column->percentile : 0;

	if (has_min_count)
		return count >= min_count;
	return count >= max_u64(LEAST_EVENTS, tail ? (WHOLE + tail - 1) / tail : 0);
}

/* Appends the verdict. */
static void judge(struct diff *diff, const struct pair *pair, struct strbuf *line)
{
	bool judged = false, regressed = false;

	for (size_t i = 0; i < diff->nr_limits; i++) {
		const struct column *column = &diff->limits[i].column;
		u64 before = value_of(&diff->before, column, pair->before);
		u64 after = value_of(&diff->after, column, pair->after);

		if (!has_enough_events(diff, column, pair->before) ||
		    !has_enough_events(diff, column, pair->after))
			continue;
		judged = true;
		if (after > before &&
		    (!before || share_of(after - before, before) > diff->limits[i].growth)) {
			strbuf_printf(line, " REGRESSED:%s", column->name.text);
			regressed = true;
		}
	}
	if (diff->nr_limits && !judged) {
		strbuf_puts(line, " (too few events)");
		diff->nr_too_few++;
	}
	diff->nr_judged += judged;
	diff->nr_regressed += regressed;
}

static struct label format_change(u64 before, u64 after)
{
	double ratio = (double)after / (double)(before ?: 1);
	struct label label = { "-" };

	if (before && ratio >= 10)
		snprintf(label.text, sizeof(label.text), "%.0fx", ratio);
	else if (before)
		snprintf(label.text, sizeof(label.text), "%+.1f%%", 100 * (ratio - 1));
	return label;
}

static void put_column(struct strbuf *line, const struct diff *diff, const struct column *column,
		       const struct pair *pair)
{
	u64 before = pair->before ? value_of(&diff->before, column, pair->before) : 0;
	u64 after = pair->after ? value_of(&diff->after, column, pair->after) : 0;
	bool raw_ns = diff->after.raw_ns;

	strbuf_printf(line, "%9s %9s %7s ",
		      pair->before ? column_format(column, before, raw_ns).text : "-",
		      pair->after ? column_format(column, after, raw_ns).text : "-",
		      format_change(pair->after ? before : 0, after).text);
}

static void put_callsite(struct strbuf *line, const struct pair *pair)
{
	const struct row *row = pair->latest;
	const struct callsite *old = pair->before ? &pair->before->at : NULL;

	strbuf_printf(line, "%-5s ", row->at.kind);
	callsite_format(line, &row->at);
	format_marks(line, row);
	if (!old || !pair->after)
		strbuf_printf(line, " (only in %s)", old ? "A" : "B");
	else if (callsite_compare(old, &row->at) && old->file)
		strbuf_printf(line, " (was %s:%llu)", old->file, old->line);
	else if (callsite_compare(old, &row->at))
		strbuf_printf(line, " (was %s)", old->site);
}

/* The time that a row has gained or lost, at its new number of events. */
static double weight(const struct pair *pair)
{
	double change;

	if (!pair->before || !pair->after)
		return -1;
	change = (double)tally_mean(&pair->after->tally) - (double)tally_mean(&pair->before->tally);
	return (change < 0 ? -change : change) * (double)pair->after->tally.count;
}

static int compare_pairs(const void *left, const void *right)
{
	const struct pair *a = left, *b = right;

	return (weight(a) < weight(b)) - (weight(a) > weight(b)) ?:
	       callsite_compare(&a->latest->at, &b->latest->at);
}

static void print_pairs(struct diff *diff, const struct pair *pairs, size_t count)
{
	const struct columns *columns = &diff->after.columns;
	u64 top = diff->opts->top ?: U64_MAX;
	FILE *out = diff->opts->out;
	struct strbuf line = {};

	for (size_t i = 0; i < columns->count; i++)
		fprintf(out, "%7s:A %7s:B %7s ", columns->list[i].name.text,
			columns->list[i].name.text, "change");
	fputs("kind  callsite\n", out);
	for (size_t i = 0; i < count; i++) {
		size_t nr_regressed = diff->nr_regressed;

		strbuf_reset(&line);
		for (size_t j = 0; j < columns->count; j++)
			put_column(&line, diff, &columns->list[j], &pairs[i]);
		put_callsite(&line, &pairs[i]);
		if (pairs[i].before && pairs[i].after)
			judge(diff, &pairs[i], &line);
		if (i < top || diff->nr_regressed > nr_regressed)
			fprintf(out, "%s\n", line.data);
	}
	if (count > top)
		fprintf(out, "# The first %llu of %zu rows, and any that regressed.\n", top, count);
	strbuf_release(&line);
}

static void print_side(FILE *out, const char *name, const struct view *view)
{
	fprintf(out, "# %s:\n", name);
	print_remarks(out, view, view->count);
}

static void compare(struct diff *diff)
{
	FILE *out = diff->opts->out;
	size_t count;
	struct pair *pairs = pair_rows(&diff->before, &diff->after, &count);

	sort(pairs, count, sizeof(*pairs), compare_pairs);
	print_pairs(diff, pairs, count);
	free(pairs);
	print_side(out, "A", &diff->before);
	print_side(out, "B", &diff->after);
	if (diff->nr_limits)
		fprintf(out, "# Regressed: %zu of %zu judged. Too few events to tell: %zu.\n",
			diff->nr_regressed, diff->nr_judged, diff->nr_too_few);
	if (diff->nr_limits && !diff->nr_judged)
		warn("warning: no row has enough events in both recordings"
		     CURE("record for longer, or lower --min-count"));
}

static int load_side(struct source *source, struct view *view, const struct options *opts,
		     const char *path)
{
	struct options side = *opts;

	side.input = path;
	if (source_load(source, &side))
		return -1;
	view_select(view, source->table);
	return 0;
}

static int run_diff(struct options *opts)
{
	struct source before = {}, after = {};
	struct diff diff = { .opts = opts };
	int ret = view_init(&diff.before, opts, NULL) ?:
		  view_init(&diff.after, opts, default_columns);

	for (size_t i = 0; !ret && i < fail_over.count; i++)
		ret = add_limit(&diff, fail_over.words[i]);
	ret = ret ?: load_side(&before, &diff.before, opts, opts->operands[0]) ?:
	      load_side(&after, &diff.after, opts, opts->operands[1]);
	if (!ret)
		compare(&diff);
	if (diff.nr_regressed)
		ret = EXIT_REGRESSION;
	view_release(&diff.before);
	view_release(&diff.after);
	return source_finish(&before, source_finish(&after, ret));
}

const struct command cmd_diff = {
	.name = "diff",
	.summary = "Compare two recordings, and fail on a regression",
	.operands = "A B",
	.min_operands = 2,
	.max_operands = 2,
	.options = BIT(OPT_LAST) | BIT(OPT_ALL) | BIT(OPT_TOP) | BIT(OPT_COLUMNS) |
		   BIT(OPT_PERCENTILE) | BIT(OPT_NS) | BIT(OPT_OUTPUT),
	.own_options = own_options,
	.run = run_diff,
};
