// SPDX-License-Identifier: GPL-2.0
/* The kernel's files, and then everything that is done with what they held. */
#include "compare/pairing.h"
#include "fuzz.h"
#include "output/print.h"
#include "output/to-json.h"
#include "prometheus/exposition.h"
#include "prometheus/held-up.h"

static void print_twice_for_prometheus(const struct view *totals, unsigned int choice)
{
	struct series_options options = { .labels = choice, .limit = 3 };
	struct series_state state = { .snap = *totals->snap };
	struct series_set set = {}, held_up = {};

	series_collect(&state.set, totals, &options);
	options.state = &state;
	series_collect(&set, totals, &options);
	held_up_collect(&held_up, totals->snap, &options);
	print_prometheus(stdout, totals, &set, &held_up);
	series_release(&held_up);
	series_release(&state.set);
	series_release(&set);
}

static void print_everything(const struct source *source)
{
	struct view view = {}, totals = {};
	size_t count;

	columns_add_all(&view.columns, data_columns);
	view_select(&view, source->table);
	view_select(&totals, &source->latest);
	for (size_t i = 0; i < view.count; i++)
		print_row_detail(stdout, view.snap, view.entries[i].row, i % 2);
	for (size_t i = 0; i < source->latest.nr_outliers; i++)
		print_outlier(stdout, &source->latest, &source->latest.outliers[i], NULL, NULL);
	print_remarks(stdout, &view, 1);
	print_source_json(stdout, source, &view, NULL);
	print_twice_for_prometheus(&totals, view.count);
	free(pair_rows(&totals, &view, &count));
	view_release(&view);
	view_release(&totals);
}

/* The last line of "status" ends a snapshot. */
int fuzz_one(const char *data, size_t size)
{
	struct snapshot next = {};
	struct parser parser = { .snap = &next };
	struct source source = {};
	struct lines lines;

	lines_from_memory(&lines, data, size);
	while (lines_next(&lines) > 0 && !parse_line(&parser, &lines)) {
		if (after_prefix(lines.text, "last_error") && !parse_finish(&parser, TABLE_FILES)) {
			source_advance(&source, &next);
			parser = (struct parser){ .snap = &next };
		}
	}
	if (source.table)
		print_everything(&source);
	lines_close(&lines);
	snapshot_release(&next);
	return source_finish(&source, 0);
}
