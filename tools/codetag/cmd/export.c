// SPDX-License-Identifier: GPL-2.0
#include "output/prometheus.h"
#include "output/to-json.h"
#include "util/text.h"

struct export {
	FILE *out;
	struct source source;
	struct view view;
	unsigned int labels;
};

static void write_json(const struct export *export)
{
	print_source_json(export->out, &export->source, &export->view, NULL);
}

static void write_prometheus(const struct export *export)
{
	print_prometheus(export->out, &export->view, export->labels);
}

/* A spreadsheet runs a cell that starts like a formula, even a quoted one. */
static void put_csv_text(FILE *out, const char *text)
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
	fputc(',', out);
	strbuf_release(&cell);
}

static void put_csv_row(FILE *out, const struct view *view, const struct row *row,
			const struct row *part)
{
	const struct callsite *at = &row->at;
	const char *const cells[] = {
		at->module, at->func, at->name, at->site, row->filter, part->key, part->comm
	};

	put_csv_text(out, at->kind);
	put_csv_text(out, at->file);
	fprintf(out, "%s,", at->file ? format_count(at->line).text : "");
	for (size_t i = 0; i < ARRAY_SIZE(cells); i++)
		put_csv_text(out, cells[i]);
	fprintf(out, "%s,%llu,", part->comm ? format_count(part->tgid).text : "",
		snapshot_window(view->snap, part));
	for (size_t i = 0; i < view->columns.count; i++)
		fprintf(out, "%llu,", column_value(&view->columns.list[i], view->snap, part, 0));
	fprintf(out, "%llu,%d\n", part->tally.unbucketed, !!part->tally.saturated);
}

static void write_csv(const struct export *export)
{
	const struct view *view = &export->view;

	fputs("kind,file,line,module,func,name,site,filter,part,comm,tgid,window_ns,", export->out);
	for (size_t i = 0; i < view->columns.count; i++)
		fprintf(export->out, "%s,", column_field_name(&view->columns.list[i]).text);
	fputs("unbucketed,saturated\n", export->out);
	for (size_t i = 0; i < view->count; i++) {
		const struct row *row = view->entries[i].row;
		size_t count;
		struct view_entry *parts = view_parts(view, row, &count);

		put_csv_row(export->out, view, row, row);
		for (size_t j = 0; j < count; j++)
			put_csv_row(export->out, view, row, parts[j].row);
		free(parts);
	}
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

/* Kinds overlap in time, so each gets a tower of its own. */
static void write_folded(const struct export *export)
{
	struct strbuf line = {}, text = {};

	for (size_t i = 0; i < export->view.count; i++) {
		const struct row *row = export->view.entries[i].row;

		strbuf_reset(&line);
		strbuf_puts(&line, row->at.kind);
		if (kind_is_sleep(row->at.kind) && row->at.site) {
			put_stack_reversed(&line, row->at.site);
		} else {
			strbuf_reset(&text);
			callsite_format(&text, &row->at);
			strbuf_putc(&line, ';');
			text_escape(&line, text.data, text.len, ";");
		}
		fprintf(export->out, "%s %llu\n", line.data, row->tally.total);
	}
	strbuf_release(&line);
	strbuf_release(&text);
}

static const struct format {
	const char *name;
	void (*write)(const struct export *export);
	unsigned int files;
} formats[] = {
	{ "json", write_json, TABLE_FILES | BIT(PROC_PENDING) },
	{ "csv", write_csv, TABLE_FILES },
	{ "prometheus", write_prometheus, TABLE_FILES | BIT(PROC_PENDING) },
	{ "folded", write_folded, TABLE_FILES },
};

static int prepare(struct export *export, const struct options *opts, const struct format *format)
{
	export->source.files = format->files;
	export->source.cumulative = format->write == write_prometheus;
	if (export->source.cumulative && wants_interval(opts))
		return fail("Prometheus takes totals and works out intervals itself"
			    CURE("leave out -d and COMMAND"));
	if (!export->source.cumulative && opts->labels.count)
		return fail("--labels is for Prometheus; add --format prometheus");
	if (prometheus_parse_labels(&opts->labels, &export->labels) ||
	    view_init(&export->view, opts, data_columns))
		return -1;
	export->view.hide_idle = false;
	return source_load(&export->source, opts);
}

static int run_export(struct options *opts)
{
	const struct format *format = formats;
	struct export export = { .out = opts->out };
	int ret;

	while (opts->format && !streq(format->name, opts->format))
		if (++format == formats + ARRAY_SIZE(formats))
			return fail("'%s' is not a format"
				    CURE("expected json, csv, prometheus or folded"),
				    opts->format);
	ret = prepare(&export, opts, format);
	if (!ret) {
		view_select(&export.view, export.source.table);
		format->write(&export);
	}
	view_release(&export.view);
	return source_finish(&export.source, ret);
}

const struct command cmd_export = {
	.name = "export",
	.summary = "Write all rows as json (the default), csv, prometheus or folded",
	.options = SOURCE_OPTIONS | BIT(OPT_FORMAT) | BIT(OPT_LABELS) | BIT(OPT_PERCENTILE),
	.run = run_export,
};
