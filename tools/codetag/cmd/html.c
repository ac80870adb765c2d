// SPDX-License-Identifier: GPL-2.0
#include "input/load.h"
#include "model/thresholds.h"
#include "output/print.h"
#include "output/user-sleeps.h"
#include "output/user-stacks.h"
#include "page/ledger.h"
#include "page/outliers.h"

/* When the columns of the heat map run out, neighbours merge. So memory is bounded. */
#define MAX_SLICES 128

static const char page_html[] = {
#include "page.html.inc"
	0
};

static const char page_css[] = {
#include "page.css.inc"
	0
};

/* One script, in which each part uses those before it. */
static const char page_script[] = {
#include "page-format.js.inc"
#include "page-keys.js.inc"
#include "page-tables.js.inc"
#include "page-plots.js.inc"
#include "page-flame.js.inc"
#include "page-outliers.js.inc"
#include "page-ledger.js.inc"
#include "page.js.inc"
	0
};

/* A column of the heat map. Its axis is the time that was recorded, without jumps. */
struct time_slice {
	u64 end_ns, end_unix_ns;
};

struct cell {
	unsigned int slice, octave;
	u64 count;
};

/* When a row's longest event ended. */
struct peak {
	u64 duration_ns, at_ns, unix_ns;
	u64 after_unix_ns;	/* if only its interval is known, the start of that */
};

struct heat {
	struct cell *cells;	/* in the order of their slices */
	size_t count;
	struct peak peak;
};

struct page {
	struct source source;
	struct view view;
	u64 nr_intervals, intervals_per_slice;
	struct time_slice slices[MAX_SLICES];
	u64 recorded_ns;	/* before the interval that is being added */
	u64 start_ns, start_unix_ns;
	struct reasons reasons;
	struct longest longest;
	struct user_sleeps sleeps;
	struct page_ledger ledger;
	struct thresholds thresholds;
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
	*push(heat->cells, heat->count) = cell;
}

static struct peak peak_of(const struct page *page, const struct tally *change)
{
	const struct snapshot *sum = &page->source.change;
	u64 length_ns = sum->duration_ns - page->recorded_ns;
	struct peak peak = { .duration_ns = change->max };

	if (change->worst.comm && change->worst.ns >= change->max) {
		u64 ago_ns = min_u64(sub_sat(sum->now_ns, change->worst.time_ns), length_ns);

		peak.at_ns = sum->duration_ns - ago_ns;
		peak.unix_ns = snapshot_unix_ns(sum, change->worst.time_ns);
	} else {
		peak.at_ns = sum->duration_ns - length_ns / 2;
		peak.unix_ns = snapshot_unix_ns(sum, sum->now_ns);
		peak.after_unix_ns = peak.unix_ns - length_ns;
	}
	return peak;
}

static void add_change(void *context, struct row *sum, const struct tally *change)
{
	struct page *page = context;
	struct heat *heat = sum->extra;

	if (!heat) {
		heat = arena_alloc(&page->source.change.arena, sizeof(*heat));
		sum->extra = heat;
	}
	if (change->count && (!heat->peak.unix_ns || change->max > heat->peak.duration_ns))
		heat->peak = peak_of(page, change);
	for (unsigned int i = 0; i < change->nr_buckets; i++)
		add_cell(heat, (struct cell){
			.slice = current_slice(page),
			.octave = bucket_octave(change->buckets[i].index),
			.count = change->buckets[i].count,
		});
}

static void halve_slices(struct page *page)
{
	for (size_t i = 0; i < page->source.change.nr_rows; i++) {
		struct heat *heat = page->source.change.rows[i]->extra;
		struct heat halved = { .peak = heat->peak };

		for (size_t j = 0; j < heat->count; j++) {
			heat->cells[j].slice /= 2;
			add_cell(&halved, heat->cells[j]);
		}
		free(heat->cells);
		*heat = halved;
	}
	for (size_t i = 0; i < MAX_SLICES / 2; i++)
		page->slices[i] = page->slices[2 * i + 1];
	page->intervals_per_slice *= 2;
}

static void end_interval(struct page *page, u64 unix_ns)
{
	page->recorded_ns = page->source.change.duration_ns;
	page->slices[current_slice(page)] = (struct time_slice){ page->recorded_ns, unix_ns };
	page->nr_intervals++;
	if (current_slice(page) == MAX_SLICES)
		halve_slices(page);
}

static void add_snapshot(struct source *source)
{
	const struct snapshot *snap = &source->latest;
	u64 unix_ns = snapshot_unix_ns(snap, snap->now_ns), since_ns = 0;
	struct page *page = source->context;

	thresholds_note(&page->thresholds, snap, &page->view.selector);
	/* That file is long, and one look at it will do. */
	source->files &= ~BIT(PROC_SITES);
	/* A snapshot stands for all the time before it only until the next one comes. */
	if (!page->nr_intervals)
		longest_release(&page->longest);
	if (source->table->is_interval) {
		end_interval(page, unix_ns);
		since_ns = source->change.nr_reboots ? 0 : page->start_ns;
	} else {
		page->start_ns = snap->now_ns;
		page->start_unix_ns = unix_ns;
	}
	page->longest.stacks = source->stacks;
	longest_add(&page->longest, snap, since_ns);
	user_sleeps_add(&page->sleeps, source);
}

static void put_heading(const struct page *page, struct json_object *object)
{
	struct json_object *slices = put_array(object, "slices");
	struct json_object *means = put_array(object, "means_of_waiting");
	char *losses = NULL;
	size_t len;
	FILE *text = must(open_memstream(&losses, &len));

	for (u64 i = 0; i * page->intervals_per_slice < page->nr_intervals; i++) {
		struct json_object *slice = put_object(slices, NULL);

		put_number(slice, "end_ns", page->slices[i].end_ns);
		put_number(slice, "end_unix_ns", page->slices[i].end_unix_ns);
	}
	for (const char *const *glob = means_of_waiting; *glob; glob++)
		put_text(means, NULL, *glob);
	put_number(object, "start_unix_ns", page->start_unix_ns);
	put_number(object, "snapshots", page->source.nr_snapshots);
	put_number(object, "hide_idle", page->hide_idle);
	put_number(object, "has_thresholds", thresholds_were_set(&page->thresholds));
	put_number(object, "resets", page->view.snap->nr_resets);
	put_number(object, "around_command", page->view.snap->around_command);
	print_losses(text, page->view.snap);
	if (page->source.exit_status == EXIT_DAMAGED)
		fputs("# Part of the recording was damaged, and is left out.\n", text);
	fclose(text);
	put_text(object, "remarks", losses);
	free(losses);
}

static void put_peak(struct json_object *object, const struct peak *peak)
{
	put_number(object, "duration_ns", peak->duration_ns);
	put_number(object, "at_ns", peak->at_ns);
	put_number(object, "unix_ns", peak->unix_ns);
	if (peak->after_unix_ns)
		put_number(object, "after_unix_ns", peak->after_unix_ns);
}

static void put_user_sleeps(struct json_object *object, const struct user_sleep *sleep)
{
	struct json_object *array = sleep ? put_array(object, "user_sleeps") : NULL;

	for (; sleep; sleep = sleep->next) {
		char *frames = must(strdup(sleep->frames)), *rest;
		struct json_object *entry = put_object(array, NULL);
		struct json_object *list = put_array(entry, "frames");

		for (char *frame = frames; (frame = strtok_r(frame, ";", &rest)); frame = NULL)
			put_text(list, NULL, frame);
		put_number(entry, "ns", sleep->ns);
		free(frames);
	}
}

/* By pid. The waits themselves have all frames, and these only the program's own. */
static void put_hung_tasks(struct json_object *object, const struct page *page)
{
	const struct snapshot *snap = &page->source.latest;

	for (size_t i = 0; i < snap->nr_pending; i++) {
		const struct pending *wait = &snap->pending[i];
		const u64 pids[] = { wait->pid, wait->owner };

		if (!pending_is_hung_task(wait) || !view_matches(&page->view, &wait->at))
			continue;
		for (size_t j = 0; j < ARRAY_SIZE(pids) && pids[j]; j++)
			put_user_stack_text(put_object(object, format_count(pids[j]).text),
					    find_task_stack(page->source.stacks, snap, pids[j]));
	}
}

static void extend_json(void *context, struct json_object *object, const struct row *row)
{
	const struct heat *heat = row ? row->extra : NULL;
	struct page *page = context;
	struct json_object *cells;

	if (!row) {
		put_heading(page, object);
		put_hung_tasks(put_object(object, "hung_tasks"), page);
		page_ledger_put(&page->ledger, object);
		return;
	}
	put_text(object, "threshold", row->threshold);
	page_ledger_put_place(&page->ledger, object, &row->at);
	longest_put(&page->longest, object, &row->at);
	put_user_sleeps(object, user_sleeps_of(&page->sleeps, &row->at));
	if (heat)
		put_peak(put_object(object, "peak"), &heat->peak);
	cells = put_array(object, "heat");
	for (size_t i = 0; heat && i < heat->count; i++) {
		struct json_object *cell = put_array(cells, NULL);

		put_number(cell, NULL, heat->cells[i].slice);
		put_number(cell, NULL, heat->cells[i].octave);
		put_number(cell, NULL, heat->cells[i].count);
	}
}

static void print_page(FILE *out, struct page *page)
{
	const struct json_extender extender = { extend_json, page };

	fprintf(out, "%s<style>\n%s</style>\n<script id=\"data\" type=\"application/json\">\n",
		page_html, page_css);
	print_source_json(out, &page->source, &page->view, &extender);
	fprintf(out, "</script>\n<script>\n%s</script>\n", page_script);
}

static int run_html(struct options *opts)
{
	struct page page = {
		.source = {
			.files = TABLE_FILES | BIT(PROC_PENDING) | BIT(PROC_OUTLIERS) |
				 live_optional(opts->proc, PROC_SITES),
			.sampled = true,
			.shows_user_stacks = true,
			.on_snapshot = add_snapshot,
			.on_change = { add_change, &page },
			.context = &page,
		},
		.intervals_per_slice = 1,
		.longest.reasons = &page.reasons,
		.sleeps.selector = &opts->selector,
		.ledger = { opts, &page.reasons },
	};
	int ret;

	if (opts->nr_operands && (has_option(opts, OPT_INPUT) || wants_interval(opts)))
		return fail("a recording does not go with --input, --duration or a COMMAND"
			    CURE("leave one out"));
	if (opts->nr_operands) {
		opts->input = opts->operands[0];
		opts->given |= BIT(OPT_INPUT);
	}
	holdups_watch(&page.ledger.holdups, &page.source);
	if (!opts->input && !live_optional(opts->proc, PROC_LEDGER))
		page.source.files &= ~BIT(PROC_LEDGER);
	ret = reasons_read_built_in(&page.reasons) ?: view_init(&page.view, opts, data_columns) ?:
	      source_load(&page.source, opts);
	if (!ret) {
		user_sleeps_finish(&page.sleeps, &page.source);
		holdups_finish(&page.ledger.holdups, &page.source);
		/* The page has a switch for them. */
		page.hide_idle = page.view.hide_idle;
		page.view.hide_idle = false;
		view_select(&page.view, page.source.table);
		print_page(opts->out, &page);
	}
	for (size_t i = 0; i < page.source.change.nr_rows; i++)
		free(((struct heat *)page.source.change.rows[i]->extra)->cells);
	longest_release(&page.longest);
	user_sleeps_release(&page.sleeps);
	page_ledger_release(&page.ledger);
	reasons_release(&page.reasons);
	view_release(&page.view);
	return source_finish(&page.source, ret);
}

const struct command cmd_html = {
	.name = "html",
	.summary = "Make one web page with incidents, a table, plots and a flame graph",
	.operands = "[RECORDING]",
	.max_operands = 1,
	.options = SOURCE_OPTIONS | BIT(OPT_INTERVAL) | BIT(OPT_ALL),
	.shows_blame = true,
	.run = run_html,
};
