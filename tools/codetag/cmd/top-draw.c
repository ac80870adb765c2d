// SPDX-License-Identifier: GPL-2.0
#include <curses.h>

#include "cmd/top.h"
#include "explain/verdicts.h"
#include "model/blame.h"
#include "output/culprits.h"
#include "output/print.h"

#define MAX_STUCK_LINES	4
#define CALLSITE_ROOM	38
#define MAX_SERVICES	100
#define MAX_CAUSES	3

const char *const top_columns[] = {
	"count", "rate", "total", "share", "min", "mean", "stddev", "p50", "p90", "p99", "max", NULL
};

static const char help_text[] =
	"Up, Down, j, k    move; PgUp, PgDn, Home and End work too\n"
	"Enter             the row's histogram, worst event, parts and stacks\n"
	"<, >              sort by the column to the left or to the right\n"
	"r                 reverse the order\n"
	"/                 filter by selectors (module xfs kind wait) or by any text\n"
	"i                 show or hide idle waits\n"
	"w                 cover the latest interval, the time since start, or all\n"
	"l                 the ledger: who is held up, by what and by whom\n"
	"p                 all waits in progress\n"
	"Space             pause\n"
	"Esc               back to the table\n"
	"q                 back, or quit\n";

static void draw_line(int y, int attributes, const char *text, size_t len)
{
	attrset(attributes);
	mvhline(y, 0, ' ' | attributes, COLS);
	mvaddnstr(y, 0, text, (int)min_u64(len, COLS));
	attrset(A_NORMAL);
}

static __printf(3, 4) void draw_text(int y, int attributes, const char *format, ...)
{
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	draw_line(y, attributes, text, strlen(text));
}

static const struct snapshot *window_of(const struct top *top)
{
	if (top->window == WINDOW_ALL || !top->recent.is_interval)
		return &top->source.latest;
	return top->window == WINDOW_LATEST ? &top->recent : &top->source.change;
}

static bool is_picked(const struct top *top, const struct row *row)
{
	struct strbuf key = {};
	bool same;

	callsite_key(&key, &row->at);
	same = streq(key.data, strbuf_text(&top->picked));
	strbuf_release(&key);
	return same;
}

/* The cursor stays on its row as the order changes. */
static void select_rows(struct top *top)
{
	struct snapshot *snap = (struct snapshot *)window_of(top);

	symbols_resolve_rows(top->source.symbols, snap);
	view_columns_for(&top->view, sub_sat(COLS, CALLSITE_ROOM), top_columns);
	view_select(&top->view, snap);
	for (size_t i = 0; top->picked.len && i < top->view.count; i++) {
		if (is_picked(top, top->view.entries[i].row)) {
			top->cursor = i;
			break;
		}
	}
	top->cursor = min_u64(top->cursor, sub_sat(top->view.count, 1));
}

static u64 total_lost(const struct snapshot *snap)
{
	u64 lost = 0;

	for (size_t i = 0; i < snap->nr_counters; i++)
		if (after_prefix(snap->counters[i].name, "lost_"))
			lost = add_sat(lost, snap->counters[i].value);
	return lost;
}

static void format_selection(struct strbuf *line, const struct top *top)
{
	const struct view *view = &top->view;

	if (top->screen == SCREEN_LEDGER)
		strbuf_puts(line, ", who held up whom");
	else
		strbuf_printf(line, ", %zu row%s by %s%s", view->count, plural(view->count),
			      view->sort.name.text, view->reverse ? " reversed" : "");
}

static void draw_title(const struct top *top)
{
	const struct view *view = &top->view;
	const struct snapshot *snap = view->snap;
	u64 lost = total_lost(snap), filtered = snapshot_counter(snap, "filtered");
	struct strbuf line = {};

	if (snap->is_interval)
		strbuf_printf(&line, "%s %s", snap == &top->recent ? "Last" : "Since start:",
			      format_duration(snap->duration_ns).text);
	else
		format_since(&line, snap);
	format_selection(&line, top);
	if (snap->disabled)
		strbuf_puts(&line, ", DISABLED");
	if (top->paused)
		strbuf_puts(&line, ", PAUSED");
	if (lost)
		strbuf_printf(&line, ", %llu lost", lost);
	if (filtered)
		strbuf_printf(&line, ", %llu filtered", filtered);
	if (view->nr_idle && top->screen != SCREEN_LEDGER)
		strbuf_printf(&line, ", %zu idle hidden", view->nr_idle);
	if (*top->filter && top->screen != SCREEN_LEDGER)
		strbuf_printf(&line, ", /%s", top->filter);
	draw_line(0, A_BOLD, line.data, line.len);
	strbuf_release(&line);
}

/* Draws the oldest waits above line @bottom, and returns the first line that they take. */
static int draw_stuck(const struct top *top, int bottom)
{
	const struct snapshot *snap = &top->source.latest;
	size_t room = min_u64(MAX_STUCK_LINES, LINES / 6), count = 0;
	const struct pending *oldest[MAX_STUCK_LINES];
	struct strbuf line = {};

	for (size_t i = 0; i < snap->nr_pending; i++)
		if (pending_is_held_up(&snap->pending[i]) && count++ < room)
			oldest[count - 1] = &snap->pending[i];
	room = min_u64(room, count);
	if (!room)
		return bottom;
	bottom -= (int)room + 1;
	draw_text(bottom, A_REVERSE, "%s (%zu waiting now)", PENDING_HEADER, count);
	for (size_t i = 0; i < room; i++) {
		strbuf_reset(&line);
		format_pending(&line, oldest[i], true);
		draw_line(bottom + 1 + (int)i, A_NORMAL, line.data, line.len);
	}
	strbuf_release(&line);
	return bottom;
}

/* A row's culprits take a line under it. */
static size_t lines_of(const struct view *view, size_t index)
{
	return 1 + row_has_blame(view->entries[index].row);
}

/* The first row of a screen that ends with row @last. */
static size_t first_row_before(const struct view *view, size_t last, size_t height)
{
	size_t first = last, used = lines_of(view, last);

	while (first && used + lines_of(view, first - 1) <= height)
		used += lines_of(view, --first);
	return first;
}

static void draw_table(struct top *top)
{
	size_t height = max_u64(sub_sat(draw_stuck(top, LINES - 1), 2), 1), y = 0;
	const struct view *view = &top->view;
	struct strbuf line = {};

	view_format_header(&line, view);
	draw_text(1, A_REVERSE, "%scallsite", line.data);
	if (view->count)
		top->first_row = clamp_u64(min_u64(top->first_row,
						   first_row_before(view, view->count - 1, height)),
					   first_row_before(view, top->cursor, height),
					   top->cursor);
	else
		draw_text(2, A_NORMAL, "No events in this window. w widens it.");
	for (size_t i = top->first_row; i < view->count && y < height; i++) {
		const struct row *row = view->entries[i].row;

		strbuf_reset(&line);
		view_format_row(&line, view, row);
		callsite_format_short(&line, &row->at);
		format_marks(&line, row);
		draw_line(2 + (int)y++, i == top->cursor ? A_REVERSE | A_BOLD : A_NORMAL, line.data,
			  line.len);
		if (y < height && row_has_blame(row)) {
			strbuf_reset(&line);
			format_culprits(&line, row);
			draw_text(2 + (int)y++, A_NORMAL, "        %s", strbuf_text(&line));
		}
	}
	strbuf_release(&line);
}

static const struct row *find_picked(const struct top *top, const struct snapshot *snap)
{
	for (size_t i = 0; i < snap->nr_rows; i++)
		if (snap->rows[i]->tally.count && is_picked(top, snap->rows[i]))
			return snap->rows[i];
	return NULL;
}

static void print_outliers_of(FILE *out, struct top *top, const struct row *row)
{
	struct snapshot *snap = &top->source.latest;
	size_t count = 0;

	for (size_t i = snap->nr_outliers; i--;) {
		if (snap->outliers[i].id != row->id)
			continue;
		fputs(count++ ? "" : "\nOutliers, latest first:\n", out);
		symbols_resolve(top->source.symbols, &snap->outliers[i].at);
		print_outlier(out, snap, &snap->outliers[i], top->source.symbols, NULL);
	}
	if (!count && row->threshold)
		fputs("\nNo outliers: none of the latest is of this row.\n", out);
	else if (!count && !kind_is_sleep(row->at.kind) && !kind_is_io(row->at.kind))
		fputs("\nNo stacks: they need a threshold. See codetag threshold.\n", out);
}

static void print_parts_of(FILE *out, const struct view *view, const struct row *row)
{
	struct strbuf line = {};
	size_t count;
	struct view_entry *parts = view_parts(view, row, &count);

	view_format_header(&line, view);
	if (count)
		fprintf(out, "\n%s\n", line.data);
	for (size_t i = 0; i < count; i++) {
		strbuf_reset(&line);
		view_format_row(&line, view, parts[i].row);
		format_part(&line, parts[i].row);
		fprintf(out, "%s\n", line.data);
	}
	free(parts);
	strbuf_release(&line);
}

static void print_detail(FILE *out, struct top *top)
{
	const struct row *row = find_picked(top, top->view.snap), *ever;

	symbols_resolve_rows(top->source.symbols, &top->source.latest);
	ever = find_picked(top, &top->source.latest);
	if (!row && !ever) {
		fprintf(out, "%s\n  The row was reset or unloaded.\n", strbuf_text(&top->picked));
		return;
	}
	if (!row) {
		struct strbuf since = {};

		format_since(&since, &top->source.latest);
		fprintf(out, "No events in this window. %s:\n", since.data);
		strbuf_release(&since);
	}
	print_row_detail(out, row ? top->view.snap : &top->source.latest, row ?: ever, false);
	if (row && !row->tally.worst.comm && ever) {
		fputs("\nBefore this window:\n", out);
		print_worst(out, &top->source.latest, &ever->tally.worst);
	}
	if (row)
		print_parts_of(out, &top->view, row);
	row = row ?: ever;
	if (kind_is_sleep(row->at.kind)) {
		fputs("\nStack:\n", out);
		print_stack(out, row->at.site);
	}
	print_outliers_of(out, top, row);
}

static void print_pending(FILE *out, const struct top *top)
{
	const struct snapshot *snap = &top->source.latest;
	struct strbuf line = {};

	fputs(PENDING_HEADER "\n", out);
	for (size_t i = 0; i < snap->nr_pending; i++) {
		strbuf_reset(&line);
		format_pending(&line, &snap->pending[i], false);
		if (view_matches(&top->view, &snap->pending[i].at))
			fprintf(out, "%s\n", line.data);
	}
	strbuf_release(&line);
}

static void print_share(FILE *out, u64 ns, u64 whole_ns, const char *words)
{
	fprintf(out, "%14s %s\n", format_share(share_of(ns, whole_ns)).text, words);
}

static void print_service(FILE *out, const struct top *top, const struct holdup *service)
{
	struct verdicts verdicts = verdicts_of_causes(&top->reasons, &service->causes);
	u64 whole_ns = service->causes.total_ns, rest_ns = whole_ns;

	fprintf(out, "%7s %s\n", format_duration(whole_ns).text, service->cgroup);
	for (size_t i = 0; i < min_u64(verdicts.count, MAX_CAUSES); i++) {
		const struct verdict *verdict = verdicts.list[i];

		print_share(out, verdict->causes.total_ns, whole_ns, verdict->text);
		rest_ns = sub_sat(rest_ns, verdict->causes.total_ns);
	}
	if (rest_ns)
		print_share(out, rest_ns, whole_ns, "the rest");
	arena_release(&verdicts.arena);
}

static void print_services(FILE *out, const struct top *top, const struct holdups *holdups)
{
	if (!holdups->has_intervals)
		fprintf(out, "The ledger began at %s.\n",
			format_wall_second(holdups->from_unix_ns).text);
	fputs(holdups->nr_services ? "held up cgroup, and its causes\n" :
				     "Nobody was held up in this window. w widens it.\n", out);
	for (size_t i = 0; i < min_u64(holdups->nr_services, MAX_SERVICES); i++)
		print_service(out, top, &holdups->services[i]);
	if (holdups->nr_services > MAX_SERVICES)
		fprintf(out, "The first %d of %zu; codetag why --top 0 shows all.\n", MAX_SERVICES,
			holdups->nr_services);
	fputs("\nA wait counts when it ends. p lists those in progress.\n", out);
}

static void print_ledger(FILE *out, struct top *top)
{
	const struct snapshot *latest = &top->source.latest;
	enum top_window window = top->view.snap == latest ? WINDOW_ALL : top->window;
	struct holdups *holdups = &top->holdups[window];

	if (!latest->ledger.is_known) {
		fputs("This kernel has no ledger. Update the module, and load it again.\n", out);
		return;
	}
	if (!latest->ledger.state)
		fprintf(out, "The ledger is off. To turn it on: echo ledger on >%s/control\n",
			top->opts->proc);
	if (window == WINDOW_ALL)
		holdups_add(holdups, NULL, latest);
	holdups_finish(holdups, NULL);
	if (latest->ledger.state || holdups->nr_services)
		print_services(out, top, holdups);
	holdups_release(&top->holdups[WINDOW_ALL]);
}

/* Wraps @text, draws what is in view if @draw is set, and returns the number of lines. */
static size_t lay_out(const struct top *top, const char *text, bool draw)
{
	size_t count = 0;

	for (; *text; count++) {
		size_t len = min_u64(strcspn(text, "\n"), max_u64(COLS, 1));

		if (draw && count >= top->first_line && count - top->first_line < sub_sat(LINES, 2))
			draw_line(1 + (int)(count - top->first_line), A_NORMAL, text, len);
		text += len + (text[len] == '\n');
	}
	return count;
}

static void draw_page(struct top *top)
{
	char *text = NULL;
	size_t len;
	FILE *out = must(open_memstream(&text, &len));

	if (top->screen == SCREEN_DETAIL)
		print_detail(out, top);
	else if (top->screen == SCREEN_PENDING)
		print_pending(out, top);
	else if (top->screen == SCREEN_LEDGER)
		print_ledger(out, top);
	else
		fprintf(out, "%s\n", help_text);
	if (top->screen == SCREEN_HELP)
		print_losses(out, top->view.snap);
	fclose(out);
	top->first_line = min_u64(top->first_line,
				  sub_sat(lay_out(top, text, false), sub_sat(LINES, 2)));
	lay_out(top, text, true);
	free(text);
}

static void draw_footer(const struct top *top)
{
	size_t excess = sub_sat(strlen("Filter: _") + strlen(top->typed), COLS);

	if (top->editing)
		draw_text(LINES - 1, A_BOLD, "Filter: %s_",
			  top->typed + min_u64(excess, strlen(top->typed)));
	else if (top->message.len)
		draw_text(LINES - 1, A_BOLD, "%s", top->message.data);
	else if (top->screen == SCREEN_TABLE)
		draw_text(LINES - 1, A_DIM,
			  "Enter detail  </> sort  / filter  w window  l ledger  p pending  ? help  q quit");
	else
		draw_text(LINES - 1, A_DIM, "Up/Down scroll  w window  Space pause  q back");
}

void top_draw(struct top *top)
{
	select_rows(top);
	erase();
	draw_title(top);
	if (top->screen == SCREEN_TABLE)
		draw_table(top);
	else
		draw_page(top);
	draw_footer(top);
	refresh();
}
