// SPDX-License-Identifier: GPL-2.0
#include "output/print.h"
#include "output/to-json.h"

/* When the columns of the heat map run out, neighbours merge. So memory is bounded. */
#define MAX_SLICES 128

static const char page_html[] = {
#include "page.html.inc"
};

static const char page_css[] = {
#include "page.css.inc"
};

static const char page_js[] = {
#include "page.js.inc"
};

struct cell {
	unsigned int slice, octave;
	u64 count;
};

/* A row's cells, in the order of their slices. */
struct heat {
	struct cell *cells;
	size_t count;
};

struct page {
	struct source source;
	struct view view;
	u64 nr_intervals, intervals_per_slice;
	u64 slice_end_ns[MAX_SLICES];
	u64 start_unix_ns;
	bool hide_idle;
};

static unsigned int current_slice(const struct page *page)
{
	return page->nr_intervals / page->intervals_per_slice;
}

/* Returns false if @cell needs a place of its own. */
static bool merge_cell(struct heat *heat, struct cell cell)
{
	for (size_t i = heat->count; i-- && heat->cells[i].slice == cell.slice;) {
		if (heat->cells[i].octave == cell.octave) {
			heat->cells[i].count = add_sat(heat->cells[i].count, cell.count);
			return true;
		}
	}
	return false;
}

static void add_cell(struct heat *heat, struct cell cell)
{
	if (merge_cell(heat, cell))
		return;
	heat->cells = grow(heat->cells, heat->count, sizeof(cell));
	heat->cells[heat->count++] = cell;
}

static void add_change(void *context, struct row *sum, const struct tally *change)
{
	struct page *page = context;

	if (!sum->extra)
		sum->extra = arena_alloc(&page->source.change.arena, sizeof(struct heat));
	for (unsigned int i = 0; i < change->nr_buckets; i++)
		add_cell(sum->extra, (struct cell){
			.slice = current_slice(page),
			.octave = bucket_octave(change->buckets[i].index),
			.count = change->buckets[i].count,
		});
}

static void halve_slices(struct page *page)
{
	for (size_t i = 0; i < page->source.change.nr_rows; i++) {
		struct heat *heat = page->source.change.rows[i]->extra, halved = {};

		for (size_t j = 0; j < heat->count; j++) {
			heat->cells[j].slice /= 2;
			add_cell(&halved, heat->cells[j]);
		}
		free(heat->cells);
		*heat = halved;
	}
	for (size_t i = 0; i < MAX_SLICES / 2; i++)
		page->slice_end_ns[i] = page->slice_end_ns[2 * i + 1];
	page->intervals_per_slice *= 2;
}

static void end_interval(struct source *source)
{
	struct page *page = source->context;

	if (!source->table->is_interval) {
		page->start_unix_ns = snapshot_unix_ns(&source->latest, source->latest.now_ns);
		return;
	}
	page->slice_end_ns[current_slice(page)] = source->change.duration_ns;
	page->nr_intervals++;
	if (current_slice(page) == MAX_SLICES)
		halve_slices(page);
}

static void put_heading(const struct page *page, struct json_object *object)
{
	struct json_object *ends = put_array(object, "slice_end_ns");
	char *losses = NULL;
	size_t len;
	FILE *text = must(open_memstream(&losses, &len));

	for (u64 i = 0; i * page->intervals_per_slice < page->nr_intervals; i++)
		append_number(ends, page->slice_end_ns[i]);
	put_number(object, "start_unix_ns", page->start_unix_ns);
	put_number(object, "snapshots", page->source.nr_snapshots);
	put_number(object, "hide_idle", page->hide_idle);
	print_losses(text, page->view.snap);
	if (page->source.exit_status == EXIT_DAMAGED)
		fputs("# Part of the recording was damaged, and is left out.\n", text);
	fclose(text);
	put_text(object, "remarks", losses);
	free(losses);
}

static void extend_json(void *context, struct json_object *object, const struct row *row)
{
	const struct heat *heat = row ? row->extra : NULL;
	struct json_object *cells;

	if (!row) {
		put_heading(context, object);
		return;
	}
	cells = put_array(object, "heat");
	for (size_t i = 0; heat && i < heat->count; i++) {
		struct json_object *cell = put_array(cells, NULL);

		append_number(cell, heat->cells[i].slice);
		append_number(cell, heat->cells[i].octave);
		append_number(cell, heat->cells[i].count);
	}
}

static void print_page(FILE *out, struct page *page)
{
	const struct json_extender extender = { extend_json, page };

	fprintf(out, "%s<style>\n%s</style>\n<script id=\"data\" type=\"application/json\">\n",
		page_html, page_css);
	print_source_json(out, &page->source, &page->view, &extender);
	fprintf(out, "</script>\n<script>\n%s</script>\n", page_js);
}

static int run_html(struct options *opts)
{
	struct page page = {
		.source = {
			.files = TABLE_FILES | BIT(PROC_PENDING),
			.sampled = true,
			.on_snapshot = end_interval,
			.on_change = { add_change, &page },
			.context = &page,
		},
		.intervals_per_slice = 1,
	};
	int ret;

	if (opts->nr_operands && (opts->input || wants_interval(opts)))
		return fail("a recording does not go with --input, --duration or a COMMAND"
			    CURE("leave one out"));
	if (opts->nr_operands)
		opts->input = opts->operands[0];
	ret = view_init(&page.view, opts, data_columns) ?: source_load(&page.source, opts);
	if (!ret) {
		/* The page has a switch for them. */
		page.hide_idle = page.view.hide_idle;
		page.view.hide_idle = false;
		view_select(&page.view, page.source.table);
		print_page(opts->out, &page);
	}
	for (size_t i = 0; i < page.source.change.nr_rows; i++)
		free(((struct heat *)page.source.change.rows[i]->extra)->cells);
	view_release(&page.view);
	return source_finish(&page.source, ret);
}

const struct command cmd_html = {
	.name = "html",
	.summary = "Make one web page with a table, a heat map and a flame graph",
	.operands = "[RECORDING]",
	.max_operands = 1,
	.options = SOURCE_OPTIONS | BIT(OPT_INTERVAL) | BIT(OPT_ALL),
	.run = run_html,
};
