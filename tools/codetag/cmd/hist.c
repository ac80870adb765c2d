// SPDX-License-Identifier: GPL-2.0
#include "model/blame.h"
#include "output/print.h"

#define DEFAULT_TOP 10

static bool fine;

static const struct option_spec own_options[] = {
	{ "fine", 0, "a line for each bucket, not each power of two", .given = &fine },
	{}
};

static void print_row(const struct options *opts, const struct view *view, const struct row *row)
{
	print_row_detail(opts->out, view->snap, row, fine);
	fputc('\n', opts->out);
}

static void print_histograms(const struct options *opts, struct view *view)
{
	u64 top = has_option(opts, OPT_TOP) ? opts->top : DEFAULT_TOP;
	size_t shown = min_u64(view->count, top ?: U64_MAX);

	for (size_t i = 0; i < shown; i++) {
		const struct row *row = view->entries[i].row;
		struct view_entry *parts;
		size_t count;

		print_row(opts, view, row);
		if (row_has_blame(row) && !has_option(opts, OPT_PARTS))
			continue;
		parts = view_parts(view, row, &count);
		for (size_t j = 0; j < count && j < opts->parts; j++)
			print_row(opts, view, parts[j].row);
		if (opts->parts)
			print_more_parts(opts->out, opts->parts, count);
		free(parts);
	}
	print_remarks(opts->out, view, shown);
}

static int run_hist(struct options *opts)
{
	return show_view(opts, NULL, print_histograms);
}

const struct command cmd_hist = {
	.name = "hist",
	.summary = "Draw the histograms of the first 10 rows",
	.options = SOURCE_OPTIONS | BIT(OPT_ALL) | BIT(OPT_SORT) | BIT(OPT_REVERSE) | BIT(OPT_TOP) |
		   BIT(OPT_PARTS),
	.own_options = own_options,
	.shows_blame = true,
	.run = run_hist,
};
