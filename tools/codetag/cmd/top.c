// SPDX-License-Identifier: GPL-2.0
#include <curses.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "cmd/top.h"
#include "input/borrowed-rules.h"

#define KEY_ESCAPE	0x1b
#define KEY_DELETE	0x7f
#define KEY_KILL_LINE	0x15
#define ESCAPE_DELAY_MS	25
#define MAX_NAP_MS	250

static atomic_bool told_to_quit;

static void note_signal(int signal_number)
{
	told_to_quit = true;
}

static int sample(struct top *top)
{
	struct source *source = &top->source;
	struct snapshot next = {};
	int ret = live_read_often(&source->changes, top->opts->proc, source->files, &next, NULL);

	if (!ret) {
		snapshot_release(&top->recent);
		holdups_release(&top->holdups[WINDOW_LATEST]);
		if (source->nr_snapshots) {
			interval_add(&top->recent, &source->latest, &next, NULL);
			holdups_add(&top->holdups[WINDOW_LATEST], &source->latest, &next);
			holdups_add(&top->holdups[WINDOW_SINCE_START], &source->latest, &next);
		}
		source_advance(source, &next);
	}
	snapshot_release(&next);
	return ret;
}

static void pick_cursor(struct top *top)
{
	if (top->view.count)
		callsite_key(&top->picked, &top->view.entries[top->cursor].row->at);
}

static void go_to_first_row(struct top *top)
{
	top->cursor = 0;
	strbuf_reset(&top->picked);
}

static void move_by(struct top *top, long lines)
{
	size_t *position = top->screen == SCREEN_TABLE ? &top->cursor : &top->first_line;

	*position = lines < 0 ? sub_sat(*position, -lines) : *position + lines;
	if (top->screen == SCREEN_TABLE) {
		top->cursor = min_u64(top->cursor, sub_sat(top->view.count, 1));
		pick_cursor(top);
	}
}

static void move_sort(struct top *top, int step)
{
	const char *order[COLUMNS_LIMIT];
	size_t count = 0, current = 0;

	for (; top_columns[count]; count++)
		order[count] = top_columns[count];
	order[count++] = "kind";
	order[count++] = "callsite";
	for (size_t i = 0; i < count; i++)
		if (streq(order[i], top->view.sort.name.text))
			current = i;
	column_parse(&top->view.sort, order[(current + count + step) % count]);
	go_to_first_row(top);
}

/* Text that starts with a selector's keyword replaces the selectors of the command line. */
static void apply_filter(struct top *top)
{
	char words[FILTER_MAX];
	struct selector selector = {};
	bool is_selector;

	snprintf(words, sizeof(words), "%.*s", (int)strcspn(top->typed, " "), top->typed);
	is_selector = selector_is_keyword(words) && strchr(top->typed, ' ');
	memcpy(words, top->typed, sizeof(words));
	if (is_selector && selector_parse(&selector, words)) {
		strbuf_puts(&top->message, failure());
		return;
	}
	memcpy(top->filter, top->typed, sizeof(top->filter));
	memcpy(top->filter_words, top->typed, sizeof(top->filter_words));
	top->view.selector = is_selector ? (struct selector){} : top->opts->selector;
	if (is_selector)
		selector_parse(&top->view.selector, top->filter_words);
	top->view.search = is_selector || !*top->filter ? NULL : top->filter;
	top->view.hide_idle = hides_idle(top->opts) && !*top->filter;
	go_to_first_row(top);
}

static void edit_filter(struct top *top, int key)
{
	size_t len = strlen(top->typed);

	if (key == '\n' || key == KEY_ENTER) {
		top->editing = false;
		apply_filter(top);
	} else if (key == KEY_ESCAPE) {
		top->editing = false;
	} else if (key == KEY_BACKSPACE || key == KEY_DELETE || key == '\b') {
		top->typed[sub_sat(len, 1)] = '\0';
	} else if (key == KEY_KILL_LINE) {
		top->typed[0] = '\0';
	} else if (key >= ' ' && key <= '~' && len + 1 < sizeof(top->typed)) {
		top->typed[len] = (char)key;
		top->typed[len + 1] = '\0';
	}
}

static void toggle_screen(struct top *top, enum top_screen screen)
{
	top->screen = top->screen == screen ? SCREEN_TABLE : screen;
	top->first_line = 0;
}

static long lines_of_key(int key)
{
	long page = (long)max_u64(sub_sat(LINES, 8), 1), all = 1L << 30;

	switch (key) {
	case KEY_UP:
	case 'k':
		return -1;
	case KEY_DOWN:
	case 'j':
		return 1;
	case KEY_PPAGE:
		return -page;
	case KEY_NPAGE:
		return page;
	case KEY_HOME:
		return -all;
	case KEY_END:
		return all;
	default:
		return 0;
	}
}

static void handle_table_key(struct top *top, int key)
{
	switch (key) {
	case '<':
	case KEY_LEFT:
		move_sort(top, -1);
		break;
	case '>':
	case KEY_RIGHT:
		move_sort(top, 1);
		break;
	case 'r':
		top->view.reverse = !top->view.reverse;
		go_to_first_row(top);
		break;
	case 'i':
		top->view.hide_idle = !top->view.hide_idle;
		break;
	case '/':
		top->editing = true;
		top->typed[0] = '\0';
		break;
	case '\n':
	case KEY_ENTER:
		pick_cursor(top);
		if (top->view.count)
			toggle_screen(top, SCREEN_DETAIL);
		break;
	case 'q':
		told_to_quit = true;
		break;
	}
}

static void handle_key(struct top *top, int key)
{
	strbuf_reset(&top->message);
	if (top->editing)
		edit_filter(top, key);
	else if (lines_of_key(key))
		move_by(top, lines_of_key(key));
	else if (key == 'w')
		top->window = (top->window + 1) % NR_WINDOWS;
	else if (key == ' ')
		top->paused = !top->paused;
	else if (key == 'p')
		toggle_screen(top, SCREEN_PENDING);
	else if (key == 'l')
		toggle_screen(top, SCREEN_LEDGER);
	else if (key == '?' || key == 'h')
		toggle_screen(top, SCREEN_HELP);
	else if (top->screen == SCREEN_TABLE)
		handle_table_key(top, key);
	else if (key == 'q' || key == KEY_ESCAPE || key == '\n')
		top->screen = SCREEN_TABLE;
}

static bool terminal_is_gone(void)
{
	struct pollfd input = { .fd = STDIN_FILENO };

	return poll(&input, 1, 0) > 0;
}

static int interact(struct top *top)
{
	u64 due_ns = add_sat(monotonic_ns(), top->opts->interval_ns);

	top_draw(top);
	while (!told_to_quit && !terminal_is_gone()) {
		u64 nap_ns = top->paused ? U64_MAX : sub_sat(due_ns, monotonic_ns());
		int key;

		timeout((int)min_u64(nap_ns / NSEC_PER_MSEC, MAX_NAP_MS) + 1);
		key = getch();
		if (key != ERR) {
			handle_key(top, key);
			top_draw(top);
		}
		if (!top->paused && monotonic_ns() >= due_ns) {
			if (sample(top))
				return -1;
			due_ns = add_sat(monotonic_ns(), top->opts->interval_ns);
			top_draw(top);
		}
	}
	return 0;
}

static int run_in_terminal(struct top *top)
{
	SCREEN *screen;
	int ret;

	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		return fail("top needs a terminal; in a script, use codetag report -d 1s");
	signal(SIGINT, note_signal);
	signal(SIGTERM, note_signal);
	signal(SIGHUP, note_signal);
	setlocale(LC_CTYPE, "");
	screen = newterm(NULL, stdout, stdin);
	if (!screen)
		return fail("the terminal type '%s' is not known; set TERM, for instance to xterm",
			    or_empty(getenv("TERM")));
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, true);
	set_escdelay(ESCAPE_DELAY_MS);
	ret = interact(top);
	endwin();
	delscreen(screen);
	return ret;
}

static int run_top(struct options *opts)
{
	struct top top = {
		.opts = opts,
		.source.files = TABLE_FILES | BIT(PROC_PENDING) | BIT(PROC_OUTLIERS) |
				live_optional(opts->proc, PROC_LEDGER),
	};
	int ret = view_init(&top.view, opts, NULL) ?: reasons_read_built_in(&top.reasons) ?:
		  symbols_open(&top.source.symbols, opts->vmlinux) ?: sample(&top) ?:
		  rules_borrow_enabled(opts) ?: run_in_terminal(&top);

	for (int i = 0; i < NR_WINDOWS; i++)
		holdups_release(&top.holdups[i]);
	reasons_release(&top.reasons);
	view_release(&top.view);
	snapshot_release(&top.recent);
	strbuf_release(&top.picked);
	strbuf_release(&top.message);
	return source_finish(&top.source, ret);
}

const struct command cmd_top = {
	.name = "top",
	.summary = "Watch the table live, with stuck waits and the ledger",
	.options = BIT(OPT_INTERVAL) | BIT(OPT_ENABLE) | BIT(OPT_ALL) | BIT(OPT_SORT) |
		   BIT(OPT_REVERSE) | BIT(OPT_VMLINUX) | BIT(OPT_PROC),
	.shows_blame = true,
	.run = run_top,
};
