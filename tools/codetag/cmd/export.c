// SPDX-License-Identifier: GPL-2.0
#include <sys/stat.h>

#include "input/load.h"
#include "model/blame.h"
#include "output/to-json.h"
#include "output/user-sleeps.h"
#include "prometheus/exposition.h"
#include "prometheus/held-up.h"
#include "prometheus/state.h"
#include "util/text.h"

static struct word_list labels;
static u64 max_histograms = 1000;
static const char *state_path;
static bool has_prometheus_option, task_names;

static const struct option_spec own_options[] = {
	{ "labels", 'l', "more Prometheus labels: line,stack,task,cpu",
	  "LIST", VALUE_LIST, &labels, &has_prometheus_option },
	{ "task-names", 0, "for Prometheus: blame tasks by name, not by cgroup",
	  .given = &task_names },
	{ "max-histograms", 0, "for Prometheus; the rest is other (default 1000)",
	  "N", VALUE_NUMBER, &max_histograms, &has_prometheus_option },
	{ "state", 0, "keeps Prometheus's counters from falling",
	  "FILE", VALUE_INPUT, &state_path, &has_prometheus_option },
	{}
};

struct export {
	FILE *out;
	struct source source;
	struct view view;
	struct series_options series;
	struct export_state state;
	struct user_sleeps sleeps;
};

static int write_json(struct export *export)
{
	print_source_json(export->out, &export->source, &export->view, NULL);
	return 0;
}

static int write_prometheus(struct export *export)
{
	struct series_set set = {}, held_up = {};
	int ret;

	series_collect(&set, &export->view, &export->series);
	held_up_collect(&held_up, export->view.snap, &export->series);
	ret = export->series.state ? export_state_save(&export->state, &set, &held_up) : 0;
	if (!ret)
		print_prometheus(export->out, &export->view, &set, &held_up);
	if (!ret && set.nr_folded)
		warn("warning: %zu histogram%s over the limit of %llu went into other"
		     CURE("use selectors, a coarser split or --max-histograms"),
		     set.nr_folded, plural(set.nr_folded), max_histograms);
	series_release(&set);
	series_release(&held_up);
	return ret;
}

/* A spreadsheet runs a cell that starts like a formula, even a quoted one. */
static void put_csv_cell(FILE *out, const char *text, char end)
{
	struct strbuf cell = {};

	text_decode(&cell, or_empty(text), DECODE_PRINTABLE);
	if (cell.len) {
		char first = cell.data[strspn(cell.data, " ")];

		fputs(first && strchr("=+-@", first) ? "\"'" : "\"", out);
		for (size_t i = 0; i < cell.len; i++) {
			if (cell.data[i] == '"')
				fputc('"', out);
			fputc(cell.data[i], out);
		}
		fputc('"', out);
	}
	fputc(end, out);
	strbuf_release(&cell);
}

static void put_csv_text(FILE *out, const char *text)
{
	put_csv_cell(out, text, ',');
}

static void put_csv_row(FILE *out, const struct view *view, const struct row *row,
			const struct row *part)
{
	const struct callsite *at = &row->at;
	const char *const cells[] = {
		at->module, at->func, at->name, at->site, row->filter, part->key, part->comm
	};
	struct strbuf culprit = {};

	put_csv_text(out, at->kind);
	put_csv_text(out, at->file);
	fprintf(out, "%s,", at->file ? format_count(at->line).text : "");
	for (size_t i = 0; i < ARRAY_SIZE(cells); i++)
		put_csv_text(out, cells[i]);
	fprintf(out, "%s,%llu,", part->comm ? format_count(part->tgid).text : "",
		snapshot_window(view->snap, part));
	for (size_t i = 0; i < view->columns.count; i++)
		fprintf(out, "%llu,", column_value(&view->columns.list[i], view->snap, part, 0));
	fprintf(out, "%llu,%d,", part->tally.unbucketed, !!part->tally.saturated);
	put_csv_text(out, at->via);
	put_csv_text(out, kind_is_request(at->kind) ? label_of("uid:%llu", at->uid).text :
			  at->type ?: at->held ?: at->op);
	part_describe(&culprit, part);
	put_csv_cell(out, strbuf_text(&culprit), '\n');
	strbuf_release(&culprit);
}

static int write_csv(struct export *export)
{
	const struct view *view = &export->view;

	fputs("kind,file,line,module,func,name,site,filter,part,comm,tgid,window_ns,", export->out);
	for (size_t i = 0; i < view->columns.count; i++)
		fprintf(export->out, "%s,", column_field_name(&view->columns.list[i]).text);
	fputs("unbucketed,saturated,via,type,culprit\n", export->out);
	for (size_t i = 0; i < view->count; i++) {
		const struct row *row = view->entries[i].row;
		size_t count;
		struct view_entry *parts = view_parts(view, row, &count);

		put_csv_row(export->out, view, row, row);
		for (size_t j = 0; j < count; j++)
			put_csv_row(export->out, view, row, parts[j].row);
		free(parts);
	}
	return 0;
}

static void put_stack_reversed(struct strbuf *line, const char *stack)
{
	for (const char *end = strchr(stack, '\0'); end > stack;) {
		const char *separator = memrchr(stack, ';', end - stack);
		const char *start = separator ? separator + 1 : stack;

		strbuf_putc(line, ';');
		strbuf_add(line, start, end - start);
		end = separator ?: stack;
	}
}

static void put_frame(struct strbuf *line, const struct strbuf *text)
{
	strbuf_putc(line, ';');
	text_escape(line, text->data, text->len, ";");
}

/* A culprit is the innermost frame. */
static void print_folded(FILE *out, const struct row *row, const char *user_frames, u64 ns)
{
	struct strbuf line = {}, text = {};

	strbuf_puts(&line, row->at.kind);
	if (user_frames)
		strbuf_printf(&line, ";%.*s", (int)strlen(user_frames) - 1, user_frames);
	if (kind_is_sleep(row->at.kind) && row->at.site) {
		put_stack_reversed(&line, row->at.site);
		put_stack_reversed(&line, or_empty(row->at.via));
	} else {
		callsite_format(&text, &row->at);
		put_frame(&line, &text);
	}
	strbuf_reset(&text);
	if (part_describe(&text, row))
		put_frame(&line, &text);
	fprintf(out, "%s %llu\n", line.data, ns);
	strbuf_release(&line);
	strbuf_release(&text);
}

static void fold_row(struct export *export, const struct row *row)
{
	const struct user_sleep *sleep = user_sleeps_of(&export->sleeps, &row->at);
	u64 rest_ns = row->tally.total;

	for (; sleep && rest_ns; sleep = sleep->next) {
		if (row->key && !streq(or_empty(part_blame(row)), sleep->blame))
			continue;
		print_folded(export->out, row, sleep->frames, min_u64(sleep->ns, rest_ns));
		rest_ns = sub_sat(rest_ns, sleep->ns);
	}
	if (rest_ns || !row->tally.total)
		print_folded(export->out, row, NULL, rest_ns);
}

static void add_user_sleeps(struct source *source)
{
	user_sleeps_add(source->context, source);
}

/* Kinds overlap in time, so each gets a tower of its own. */
static int write_folded(struct export *export)
{
	user_sleeps_finish(&export->sleeps, &export->source);
	for (size_t i = 0; i < export->view.count; i++) {
		const struct row *row = export->view.entries[i].row;
		size_t nr_culprits = row_has_blame(row) ? row->nr_parts : 0;

		if (!nr_culprits)
			fold_row(export, row);
		for (size_t j = 0; j < nr_culprits; j++)
			fold_row(export, row->parts[j]);
	}
	return 0;
}

static const struct format {
	const char *name;
	int (*write)(struct export *export);
	unsigned int files;
} formats[] = {
	{ "json", write_json, TABLE_FILES | BIT(PROC_PENDING) },
	{ "csv", write_csv, TABLE_FILES },
	{ "prometheus", write_prometheus, TABLE_FILES | BIT(PROC_PENDING) },
	{ "folded", write_folded, TABLE_FILES },
};

/* Exports to one file follow each other, so they keep a state beside it unasked. */
static int open_state(struct export *export, const struct options *opts)
{
	struct stat st;
	bool to_file = opts->out != stdout && !fstat(fileno(opts->out), &st) && S_ISREG(st.st_mode);

	if (state_path && opts->input)
		return fail("--state and --input do not go together; leave one out");
	if (!state_path && (!to_file || opts->input))
		return 0;
	export->series.state = &export->state.before;
	export->source.on_line = (struct line_observer){ export_state_observe, &export->state };
	return export_state_open(&export->state, state_path ?: opts->output,
				 state_path ? "" : ".state");
}

static int prepare(struct export *export, const struct options *opts, const struct format *format)
{
	export->source.files = format->files;
	export->source.cumulative = format->write == write_prometheus;
	if (export->source.cumulative && wants_interval(opts))
		return fail("Prometheus takes totals and works out intervals itself"
			    CURE("leave out -d and COMMAND"));
	if (!export->source.cumulative && (has_prometheus_option || task_names))
		return fail("-l, --task-names, --max-histograms and --state are for Prometheus"
			    CURE("add --format prometheus"));
	if (export->source.cumulative && (opts->input || live_optional(opts->proc, PROC_LEDGER)))
		export->source.files |= BIT(PROC_LEDGER);
	export->source.shows_user_stacks =
		format->write == write_json || format->write == write_folded;
	if (format->write == write_folded) {
		export->source.files |= opts->input ? 0 : live_optional(opts->proc, PROC_OUTLIERS);
		export->source.on_snapshot = add_user_sleeps;
		export->source.context = &export->sleeps;
	}
	export->series.task_names = task_names;
	export->series.limit = max_histograms ?: U64_MAX;
	if (series_parse_labels(&labels, &export->series.labels) ||
	    (export->source.cumulative && open_state(export, opts)) ||
	    view_init(&export->view, opts, data_columns))
		return -1;
	export->view.hide_idle = false;
	return source_load(&export->source, opts);
}

static int run_export(struct options *opts)
{
	const struct format *format = formats;
	struct export export = { .out = opts->out, .sleeps.selector = &opts->selector };
	int ret;

	while (opts->format && !streq(format->name, opts->format))
		if (++format == formats + ARRAY_SIZE(formats))
			return fail("'%s' is not a format"
				    CURE("expected json, csv, prometheus or folded"),
				    opts->format);
	ret = prepare(&export, opts, format);
	if (!ret) {
		view_select(&export.view, export.source.table);
		ret = format->write(&export);
	}
	view_release(&export.view);
	user_sleeps_release(&export.sleeps);
	export_state_release(&export.state);
	return source_finish(&export.source, ret);
}

const struct command cmd_export = {
	.name = "export",
	.summary = "Write all rows as json (the default), csv, prometheus or folded",
	.options = SOURCE_OPTIONS | BIT(OPT_FORMAT) | BIT(OPT_PERCENTILE),
	.own_options = own_options,
	.run = run_export,
};
