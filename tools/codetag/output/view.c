// SPDX-License-Identifier: GPL-2.0
#include "input/load.h"
#include "model/blame.h"
#include "output/view.h"

#define HUMAN_WIDTH	7
#define RATE_WIDTH	7
#define SHARE_WIDTH	6

int view_init(struct view *view, const struct options *opts, const char *const *columns)
{
	*view = (struct view){
		.selector = opts->selector,
		.hide_idle = hides_idle(opts),
		.reverse = has_option(opts, OPT_REVERSE),
		.raw_ns = has_option(opts, OPT_NS),
	};
	if (column_parse(&view->sort, opts->sort))
		return -1;
	if (columns && !opts->columns.count)
		columns_add_all(&view->columns, columns);
	for (size_t i = 0; i < opts->columns.count; i++)
		if (columns_add(&view->columns, opts->columns.words[i]))
			return -1;
	for (size_t i = 0; i < opts->percentiles.count; i++) {
		const char *word = opts->percentiles.words[i];
		struct column column;

		if (column_parse(&column, word) || column.type != COLUMN_PERCENTILE)
			return fail("bad --percentile '%s'; expected a number from 0 to 100", word);
		if (columns_add(&view->columns, word))
			return -1;
	}
	return has_option(opts, OPT_SORT) ? columns_add(&view->columns, opts->sort) : 0;
}

bool view_matches(const struct view *view, const struct callsite *at)
{
	struct strbuf text = {};
	bool found;

	if (!selector_matches(&view->selector, at))
		return false;
	if (!view->search)
		return true;
	callsite_key(&text, at);
	found = strcasestr(text.data, view->search);
	strbuf_release(&text);
	return found;
}

/* Numbers fall and text rises. */
static int compare_entries(const void *left, const void *right, void *context)
{
	const struct view_entry *a = left, *b = right;
	const struct view *view = context;
	int order = compare_u64(b->sort_value, a->sort_value);

	if (view->sort.type == COLUMN_KIND)
		order = strcmp(a->row->at.kind, b->row->at.kind);
	order = order ?: callsite_compare(&a->row->at, &b->row->at) ?:
		strverscmp(or_empty(a->row->key), or_empty(b->row->key));
	return view->reverse ? -order : order;
}

static void sort_entries(const struct view *view, struct view_entry *entries, size_t count)
{
	for (size_t i = 0; i < count; i++)
		entries[i].sort_value = column_value(&view->sort, view->snap, entries[i].row,
						     view->total_ns);
	qsort_r(entries, count, sizeof(*entries), compare_entries, (void *)view);
}

static size_t column_width(const struct view *view, const struct column *column)
{
	u64 widest = 0;

	if (column->type == COLUMN_RATE)
		return RATE_WIDTH;
	if (column->type == COLUMN_SHARE)
		return SHARE_WIDTH;
	if (column->type != COLUMN_COUNT && !view->raw_ns)
		return HUMAN_WIDTH;
	for (size_t i = 0; i < view->count; i++)
		widest = max_u64(widest, column_value(column, view->snap, view->entries[i].row, 0));
	return strlen(format_count(widest).text);
}

void view_select(struct view *view, const struct snapshot *snap)
{
	view_release(view);
	view->snap = snap;
	view->entries = zalloc(snap->nr_rows * sizeof(*view->entries));
	view->kind_width = strlen("kind");
	for (size_t i = 0; i < snap->nr_rows; i++) {
		const struct row *row = snap->rows[i];

		if (!row->tally.count || !view_matches(view, &row->at))
			continue;
		if (view->hide_idle && callsite_is_idle(&row->at)) {
			view->nr_idle++;
			continue;
		}
		view->entries[view->count++].row = row;
		view->total_ns = add_sat(view->total_ns, row->tally.total);
		view->kind_width = max_u64(view->kind_width, strlen(row->at.kind));
	}
	sort_entries(view, view->entries, view->count);
	for (size_t i = 0; i < view->columns.count; i++) {
		const struct column *column = &view->columns.list[i];

		view->widths[i] = max_u64(column_width(view, column), strlen(column->name.text));
	}
}

void view_columns_for(struct view *view, size_t room, const char *const *order)
{
	static const char *const by_need[] = {
		"count", "total", "p99", "max", "mean", "rate", "share", "p50", "stddev", "p90",
		"min", "interval"
	};
	size_t fitting = max_u64(room / (HUMAN_WIDTH + 1), 1);
	struct column column;

	view->columns.count = 0;
	for (; *order; order++) {
		for (size_t i = 0; i < fitting && i < ARRAY_SIZE(by_need); i++)
			if (streq(*order, by_need[i]))
				columns_add(&view->columns, *order);
		if (!column_parse(&column, *order) && streq(column.name.text, view->sort.name.text))
			columns_add(&view->columns, *order);
	}
	if (!column_is_text(&view->sort))
		columns_add(&view->columns, view->sort.name.text);
}

void view_release(struct view *view)
{
	free(view->entries);
	view->entries = NULL;
	view->count = 0;
	view->nr_idle = 0;
	view->total_ns = 0;
}

struct view_entry *view_parts(const struct view *view, const struct row *row, size_t *count)
{
	struct view_entry *parts = zalloc(row->nr_parts * sizeof(*parts));

	*count = 0;
	for (size_t i = 0; i < row->nr_parts; i++)
		if (row->parts[i]->tally.count)
			parts[(*count)++].row = row->parts[i];
	sort_entries(view, parts, *count);
	return parts;
}

static void put_cell(struct strbuf *out, const char *text, size_t width)
{
	size_t len = strlen(text);

	strbuf_pad(out, ' ', sub_sat(width, len) + !!out->len);
	strbuf_add(out, text, len);
}

static void put_kind(struct strbuf *out, const struct view *view, const char *kind)
{
	strbuf_pad(out, ' ', !!out->len);
	strbuf_puts(out, kind);
	strbuf_pad(out, ' ', sub_sat(view->kind_width, strlen(kind)) + 1);
}

void view_format_header(struct strbuf *out, const struct view *view)
{
	for (size_t i = 0; i < view->columns.count; i++)
		put_cell(out, view->columns.list[i].name.text, view->widths[i]);
	put_kind(out, view, "kind");
}

void view_format_row(struct strbuf *out, const struct view *view, const struct row *row)
{
	for (size_t i = 0; i < view->columns.count; i++) {
		const struct column *column = &view->columns.list[i];
		u64 value = column_value(column, view->snap, row, view->total_ns);

		put_cell(out, column_format(column, value, view->raw_ns).text, view->widths[i]);
	}
	put_kind(out, view, row->key ? "part" : row->at.kind);
}

void format_part(struct strbuf *out, const struct row *part)
{
	if (!part_describe(out, part))
		strbuf_puts(out, part->key);
	if (part->comm)
		strbuf_printf(out, " tgid:%llu comm:%s", part->tgid, part->comm);
}

void format_marks(struct strbuf *out, const struct row *row)
{
	if (row->filter)
		strbuf_printf(out, " filter:%s", row->filter);
	if (row->tally.unbucketed)
		strbuf_printf(out, " unbucketed:%llu", row->tally.unbucketed);
	if (row->tally.saturated)
		strbuf_puts(out, " saturated:1");
}

int show_view(const struct options *opts, const char *const *columns,
	      void (*print)(const struct options *opts, struct view *view))
{
	struct source source = { .files = TABLE_FILES | live_optional(opts->proc, PROC_PENDING) };
	struct view view;
	int ret = view_init(&view, opts, columns) ?: source_load(&source, opts);

	if (!ret) {
		view.latest = &source.latest;
		view_select(&view, source.table);
		print(opts, &view);
	}
	view_release(&view);
	return source_finish(&source, ret);
}
