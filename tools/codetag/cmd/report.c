// SPDX-License-Identifier: GPL-2.0
#include <stdint.h>
#include <sys/ioctl.h>

#include "model/blame.h"
#include "output/culprits.h"
#include "output/print.h"

/* For the kind and the callsite. A wide terminal gives them a third. */
#define LEAST_ROOM	46
#define ELLIPSIS	"..."

static bool wide;

static const struct option_spec own_options[] = {
	{ "wide", 'w', "do not fit the table to the terminal", .given = &wide },
	{}
};

static const char *const default_columns[] = {
	"count", "rate", "interval", "total", "share", "mean", "stddev", "p50", "p99", "max", NULL
};

struct table {
	const struct options *opts;
	const struct view *view;
	struct strbuf line, marks;
	size_t width;		/* of the terminal, or SIZE_MAX */
	bool fitted;		/* something was left out for that */
};

/* The marks stay whole, since they say that the figures mislead. */
static void fit_line(struct table *table, const struct row *row, size_t start)
{
	size_t end = sub_sat(table->width, table->marks.len);
	struct strbuf *line = &table->line;

	if (line->len <= end)
		return;
	table->fitted = true;
	if (!row->key) {
		line->len = start;
		callsite_format_short(line, &row->at);
	}
	if (line->len > end && end > start + strlen(ELLIPSIS)) {
		line->len = end - strlen(ELLIPSIS);
		strbuf_puts(line, ELLIPSIS);
	}
}

static void print_row(struct table *table, const struct row *row)
{
	struct strbuf *line = &table->line;
	size_t start;

	strbuf_reset(line);
	strbuf_reset(&table->marks);
	format_marks(&table->marks, row);
	view_format_row(line, table->view, row);
	start = line->len;
	if (row->key) {
		strbuf_puts(line, "  ");
		format_part(line, row);
	} else {
		callsite_format(line, &row->at);
	}
	fit_line(table, row, start);
	strbuf_puts(line, strbuf_text(&table->marks));
	strbuf_putc(line, '\n');
	fwrite(line->data, 1, line->len, table->opts->out);
}

static void print_parts(struct table *table, const struct row *row)
{
	const struct options *opts = table->opts;
	size_t count;
	struct view_entry *parts = view_parts(table->view, row, &count);

	for (size_t i = 0; i < count && i < opts->parts; i++)
		print_row(table, parts[i].row);
	print_more_parts(opts->out, opts->parts, count);
	free(parts);
}

static size_t terminal_width(FILE *out)
{
	struct winsize size;

	if (wide || ioctl(fileno(out), TIOCGWINSZ, &size) || !size.ws_col)
		return SIZE_MAX;
	return size.ws_col;
}

/* Columns that the user named all stay. */
static void fit_columns(struct table *table, struct view *view)
{
	const struct options *opts = table->opts;
	size_t room = sub_sat(table->width, max_u64(LEAST_ROOM, table->width / 3));
	size_t nr_columns = view->columns.count;

	if (table->width == SIZE_MAX || opts->columns.count)
		return;
	view_columns_for(view, sub_sat(room, 8 * opts->percentiles.count), default_columns);
	for (size_t i = 0; i < opts->percentiles.count; i++)
		columns_add(&view->columns, opts->percentiles.words[i]);
	view_select(view, view->snap);
	table->fitted = view->columns.count < nr_columns;
}

static void print_table(const struct options *opts, struct view *view)
{
	struct table table = { .opts = opts, .view = view, .width = terminal_width(opts->out) };
	size_t shown = min_u64(view->count, opts->top ?: U64_MAX);

	fit_columns(&table, view);
	view_format_header(&table.line, view);
	fprintf(opts->out, "%scallsite\n", table.line.data);
	for (size_t i = 0; i < shown; i++) {
		const struct row *row = view->entries[i].row;

		print_row(&table, row);
		if (row_has_blame(row) && !has_option(opts, OPT_PARTS))
			print_culprits(opts->out, row, "#     ");
		else if (row->nr_parts && opts->parts)
			print_parts(&table, row);
	}
	if (table.fitted && shown)
		fputs("# Fitted to the terminal; --wide shows all.\n", opts->out);
	print_remarks(opts->out, view, shown);
	strbuf_release(&table.line);
	strbuf_release(&table.marks);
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
	.own_options = own_options,
	.shows_blame = true,
	.run = run_report,
};
