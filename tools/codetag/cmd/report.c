// SPDX-License-Identifier: GPL-2.0
#include "output/print.h"

static const char *const default_columns[] = {
	"count", "rate", "interval", "total", "share", "mean", "stddev", "p50", "p99", "max", NULL
};

static void print_row(FILE *out, const struct view *view, const struct row *row,
		      struct strbuf *line)
{
	strbuf_reset(line);
	view_format_row(line, view, row);
	if (row->key) {
		strbuf_puts(line, "  ");
		format_part(line, row);
	} else {
		callsite_format(line, &row->at);
	}
	format_marks(line, row);
	strbuf_putc(line, '\n');
	fwrite(line->data, 1, line->len, out);
}

static void print_parts(const struct options *opts, const struct view *view,
			const struct row *row, struct strbuf *line)
{
	size_t count;
	struct view_entry *parts = view_parts(view, row, &count);

	for (size_t i = 0; i < count && i < opts->parts; i++)
		print_row(opts->out, view, parts[i].row, line);
	print_more_parts(opts->out, opts->parts, count);
	free(parts);
}

static void print_table(const struct options *opts, const struct view *view)
{
	size_t shown = min_u64(view->count, opts->top ?: U64_MAX);
	struct strbuf line = {};

	view_format_header(&line, view);
	fprintf(opts->out, "%scallsite\n", line.data);
	for (size_t i = 0; i < shown; i++) {
		const struct row *row = view->entries[i].row;

		print_row(opts->out, view, row, &line);
		if (row->nr_parts && opts->parts)
			print_parts(opts, view, row, &line);
	}
	print_remarks(opts->out, view, shown);
	strbuf_release(&line);
}

static int run_report(struct options *opts)
{
	return show_view(opts, default_columns, print_table);
}

const struct command cmd_report = {
	.name = "report",
	.summary = "Print a table of latencies by callsite (the default)",
	.options = SOURCE_OPTIONS | BIT(OPT_ALL) | BIT(OPT_SORT) | BIT(OPT_REVERSE) | BIT(OPT_TOP) |
		   BIT(OPT_COLUMNS) | BIT(OPT_PERCENTILE) | BIT(OPT_PARTS) | BIT(OPT_NS),
	.run = run_report,
};
