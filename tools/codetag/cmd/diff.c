// SPDX-License-Identifier: GPL-2.0
#include "compare/judge.h"
#include "input/load.h"
#include "model/blame-sums.h"
#include "output/print.h"

static const char *const default_columns[] = { "count", "mean", "p99", NULL };

static struct word_list fail_over;
static u64 min_count;
static bool has_min_count;

static const struct option_spec own_options[] = {
	{ "fail-over", 0, "exit 1 if a column grew by more, as in p99=20%",
	  "LIMITS", VALUE_LIST, &fail_over },
	{ "min-count", 0, "a row needs N events on both sides to pass",
	  "N", VALUE_NUMBER, &min_count, &has_min_count },
	{}
};

struct diff {
	const struct options *opts;
	struct view before, after;
	struct judge judge;
};

static void put_column(struct strbuf *line, const struct diff *diff, const struct column *column,
		       const struct pair *pair)
{
	const struct view *a = &diff->before, *b = &diff->after;
	u64 before = pair->before ? column_value(column, a->snap, pair->before, a->total_ns) : 0;
	u64 after = pair->after ? column_value(column, b->snap, pair->after, b->total_ns) : 0;

	strbuf_printf(line, "%9s %9s %7s ",
		      pair->before ? column_format(column, before, b->raw_ns).text : "-",
		      pair->after ? column_format(column, after, b->raw_ns).text : "-",
		      pair->after && before ? format_growth((double)after / (double)before).text :
					      "-");
}

static void put_callsite(struct strbuf *line, const struct pair *pair)
{
	const struct row *row = pair->latest;
	const struct callsite *old = pair->before ? &pair->before->at : NULL;

	callsite_format(line, &row->at);
	format_marks(line, row);
	if (!old || !pair->after)
		strbuf_printf(line, " (only in %s)", old ? "A" : "B");
	else if (callsite_compare(old, &row->at) && old->file)
		strbuf_printf(line, " (was %s:%llu)", old->file, old->line);
	else if (callsite_compare(old, &row->at))
		strbuf_printf(line, " (was %s)", old->site);
}

static struct blame_sums culprits_of(struct arena *arena, const struct row *row)
{
	struct blame_sums culprits = {};

	if (row)
		blame_sums_add(arena, &culprits, row);
	blame_sums_rank(&culprits);
	return culprits;
}

static struct label culprit_share(const struct blame_sums *culprits, const struct row *row,
				  const char *words)
{
	if (!row || !culprits->count)
		return (struct label){ "-" };
	return format_share(share_of(blame_sums_time_of(culprits, words), row->tally.total));
}

/* Those of B, or else of A, each with its share of the row on both sides. */
static void print_blame_sums(FILE *out, const struct pair *pair)
{
	struct arena arena = {};
	struct blame_sums before = culprits_of(&arena, pair->before);
	struct blame_sums after = culprits_of(&arena, pair->after);
	const struct blame_sums *shown = after.count ? &after : &before;

	for (size_t i = 0; i < shown->count && i < CULPRITS_SHOWN; i++) {
		const char *words = shown->list[i].words;

		fprintf(out, "    A %6s  B %6s  %s\n",
			culprit_share(&before, pair->before, words).text,
			culprit_share(&after, pair->after, words).text, words);
	}
	arena_release(&arena);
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
	int kind_width = (int)max_u64(strlen("sleep"),
				      max_u64(diff->before.kind_width, diff->after.kind_width));
	const struct columns *columns = &diff->after.columns;
	u64 top = diff->opts->top ?: U64_MAX;
	struct strbuf line = {}, notes = {};
	FILE *out = diff->opts->out;

	for (size_t i = 0; i < columns->count; i++)
		fprintf(out, "%7s:A %7s:B %7s ", columns->list[i].name.text,
			columns->list[i].name.text, "change");
	fprintf(out, "%-*s callsite\n", kind_width, "kind");
	for (size_t i = 0; i < count; i++) {
		bool regressed;

		strbuf_reset(&line);
		strbuf_reset(&notes);
		for (size_t j = 0; j < columns->count; j++)
			put_column(&line, diff, &columns->list[j], &pairs[i]);
		strbuf_printf(&line, "%-*s ", kind_width, pairs[i].latest->at.kind);
		put_callsite(&line, &pairs[i]);
		regressed = fail_over.count && judge_pair(&diff->judge, &pairs[i], &line, &notes);
		if (i >= top && !regressed)
			continue;
		fprintf(out, "%s\n%s", line.data, strbuf_text(&notes));
		print_blame_sums(out, &pairs[i]);
	}
	if (count > top)
		fprintf(out, "# The first %llu of %zu rows, and any that regressed.\n", top, count);
	strbuf_release(&line);
	strbuf_release(&notes);
}

/* A wait that never ends is in no row. */
static void print_hangs(FILE *out, struct judge *judge)
{
	const struct snapshot *last = judge->after.last;
	struct strbuf line = {};

	for (size_t i = 0; i < last->nr_pending; i++) {
		if (!judge_pending(judge, &last->pending[i]))
			continue;
		if (!line.len)
			fputs("\nStill waiting at the end of B:\n" PENDING_HEADER "\n", out);
		strbuf_reset(&line);
		format_pending(&line, &last->pending[i], false);
		fprintf(out, "%s REGRESSED:hang\n", line.data);
	}
	strbuf_release(&line);
}

static void print_verdicts(FILE *out, const size_t nr[NR_VERDICTS])
{
	fprintf(out, "# Regressed: %zu of %zu judged. Too few events to tell: %zu.\n",
		nr[REGRESSED], nr[PASSED] + nr[UNSURE] + nr[REGRESSED], nr[TOO_FEW]);
	if (nr[UNSURE])
		fprintf(out,
			"# Over a limit, but perhaps by chance: %zu. More events would tell.\n",
			nr[UNSURE]);
	if (nr[UNPAIRED])
		fprintf(out, "# Not judged, as only A or only B has them: %zu.\n", nr[UNPAIRED]);
}

static void print_side(FILE *out, const char *name, const struct view *view)
{
	fprintf(out, "# %s:\n", name);
	print_remarks(out, view, view->count);
}

static int compare(struct diff *diff)
{
	FILE *out = diff->opts->out;
	size_t count;
	struct pair *pairs = pair_rows(&diff->before, &diff->after, &count);

	sort(pairs, count, sizeof(*pairs), compare_pairs);
	judge_prepare(&diff->judge, pairs, count);
	print_pairs(diff, pairs, count);
	free(pairs);
	if (fail_over.count)
		print_hangs(out, &diff->judge);
	print_side(out, "A", &diff->before);
	print_side(out, "B", &diff->after);
	if (!fail_over.count)
		return 0;
	print_verdicts(out, diff->judge.nr_rows);
	return judge_result(&diff->judge);
}

static int check_sides(const struct options *opts)
{
	size_t nr_since = opts->since.count, nr_until = opts->until.count;

	if (opts->nr_operands && has_option(opts, OPT_INPUT))
		return fail("a recording does not go with --input; leave one out");
	if (nr_since > 2 || nr_until > 2 || (nr_until && nr_since / 2 != nr_until / 2))
		return fail("for two windows, give --since twice, and --until twice or not at all");
	if (opts->nr_operands < 2 && nr_since < 2)
		return fail("an operand is missing"
			    CURE("expected codetag diff A B, or two windows with --since twice"));
	return 0;
}

/* Without an --until, the first window ends where the second begins. */
static struct options options_of_a(const struct options *opts)
{
	struct options side = *opts;

	side.input = opts->operands[0] ?: opts->input;
	side.since.last_ns = opts->since.first_ns;
	side.until.last_ns = opts->until.first_ns;
	if (opts->since.count == 2 && !opts->until.count)
		side.until = opts->since;
	return side;
}

static int run_diff(struct options *opts)
{
	struct options a = options_of_a(opts), b = *opts;
	struct source before = {}, after = {};
	struct diff diff = {
		.opts = opts,
		.judge.before = { &diff.before, &before.latest },
		.judge.after = { &diff.after, &after.latest },
		.judge.min_count = has_min_count ? &min_count : NULL,
	};
	int ret = check_sides(opts) ?: view_init(&diff.before, opts, NULL) ?:
		  view_init(&diff.after, opts, default_columns);

	for (size_t i = 0; !ret && i < fail_over.count; i++)
		ret = judge_add_limit(&diff.judge, fail_over.words[i]) ?:
		      columns_add(&diff.after.columns, fail_over.words[i]);
	b.input = opts->operands[1] ?: a.input;
	ret = ret ?: source_load(&before, &a) ?: source_load(&after, &b);
	if (!ret) {
		view_select(&diff.before, before.table);
		view_select(&diff.after, after.table);
		ret = compare(&diff);
	}
	judge_release(&diff.judge);
	view_release(&diff.before);
	view_release(&diff.after);
	return source_finish(&before, source_finish(&after, ret));
}

const struct command cmd_diff = {
	.name = "diff",
	.summary = "Compare two recordings or two windows, and fail on a regression",
	.operands = "[A [B]]",
	.max_operands = 2,
	.options = BIT(OPT_INPUT) | BIT(OPT_LAST) | BIT(OPT_ALL) | BIT(OPT_TOP) |
		   BIT(OPT_COLUMNS) | BIT(OPT_PERCENTILE) | BIT(OPT_NS) | BIT(OPT_OUTPUT),
	.own_options = own_options,
	.run = run_diff,
};
