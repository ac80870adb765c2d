// SPDX-License-Identifier: GPL-2.0
#include <sys/ioctl.h>
#include <unistd.h>

#include "explain/leads.h"
#include "explain/overview.h"
#include "explain/words.h"
#include "input/load.h"
#include "output/disks.h"
#include "output/print.h"
#include "output/to-json.h"
#include "proc/control.h"
#include "util/text.h"

/* One more is the prompt's. */
#define SCREEN_ROWS	23
#define GAPS_SHOWN	2
#define SERVICES_LEAST	2
#define SERVICES_MOST	5
/* With --cgroup, each has all its causes. */
#define SERVICES_IN_FULL 3

struct overview {
	const struct options *opts;
	const struct why_report *report;
	struct source source;
	struct holdups holdups;
	size_t columns;
};

/* Lines that belong together. */
struct paragraph {
	struct strbuf text;
	size_t nr_rows;
};

static struct label format_time(const struct overview *view, u64 ns)
{
	return view->report->raw_ns ? format_count(ns) : format_duration(ns);
}

static void end_line(const struct overview *view, struct paragraph *lines)
{
	const char *text = strbuf_text(&lines->text), *newline = strrchr(text, '\n');
	size_t len = strlen(newline ? newline + 1 : text);

	lines->nr_rows += 1 + sub_sat(len, 1) / view->columns;
	strbuf_putc(&lines->text, '\n');
}

static void add_command(const struct overview *view, struct paragraph *lines, const char *words,
			const char *cgroup, struct window window)
{
	strbuf_puts(&lines->text, "    ");
	format_command(&lines->text, view->opts, words, cgroup, window);
	end_line(view, lines);
}

static void print_paragraph(FILE *out, struct paragraph *lines)
{
	fputs(strbuf_text(&lines->text), out);
	strbuf_release(&lines->text);
}

static void add_heading(const struct overview *view, struct paragraph *lines)
{
	const struct holdups *holdups = &view->holdups;
	u64 count = holdups->nr_incidents + holdups->episodes.nr_dropped;
	bool is_quiet = !holdups->cgroup && holdups_are_quiet(holdups);
	struct strbuf *text = &lines->text;

	if (is_quiet)
		strbuf_puts(text, "Quiet");
	else if (!holdups->has_intervals)
		strbuf_puts(text, "The ledger's totals");
	else if (count)
		strbuf_printf(text, "%llu incident%s", count, plural(count));
	else
		strbuf_puts(text, holdups->cgroup ? "The time" : "No incident");
	strbuf_printf(text, " from %s to %s", format_wall_second(holdups->from_unix_ns).text,
		      format_wall_second(holdups->to_unix_ns).text);
	if (is_quiet)
		strbuf_printf(text, ": no incident, and no service lost %d%% of the time",
			      QUIET_PERCENT);
	end_line(view, lines);
}

static void add_hang(const struct overview *view, struct paragraph *lines,
		     const struct unended *hang, const char *when)
{
	const struct pending *wait = &hang->wait;
	struct wait_path room;

	if (!hang->unix_ns)
		return;
	strbuf_printf(&lines->text, "STUCK %s, at %s: ", when,
		      format_wall_second(hang->unix_ns).text);
	if (pending_is_io(wait)) {
		format_requests(&lines->text, wait);
		strbuf_printf(&lines->text, ", for %s", format_age(wait, "?").text);
	} else {
		strbuf_printf(&lines->text, "%s (pid %llu), for %s. ", wait->comm, wait->pid,
			      format_age(wait, "an unknown time").text);
		format_reason(&lines->text, view->report->reasons,
			      path_of_wait(&room, &(struct wait){ .at = &wait->at }));
		format_on(&lines->text, ", for ", wait->on, wait->disk);
	}
	end_line(view, lines);
	add_command(view, lines, "--pending", NULL,
		    (struct window){ hang->unix_ns, hang->unix_ns });
}

static void add_slowest_request(const struct overview *view, struct paragraph *lines)
{
	const struct slow_request *slowest = &view->holdups.slowest;
	struct window window = { slowest->start_unix_ns,
				 add_sat(slowest->start_unix_ns, slowest->duration_ns) };

	if (!slowest->duration_ns)
		return;
	strbuf_printf(&lines->text, "The slowest request took %s, at %s: %s",
		      format_time(view, slowest->duration_ns).text,
		      format_wall_second(window.since_ns).text, slowest->words.data);
	end_line(view, lines);
	add_command(view, lines, "--outlier longest kind request", view->holdups.cgroup, window);
}

static struct paragraph describe(const struct overview *view, const struct holdup *holdup,
				 bool is_incident)
{
	const char *name = service_name(&view->holdups, holdup->cgroup);
	struct window window = options_window(view->opts);
	struct paragraph lines = {};
	struct strbuf cause = {};
	u64 ns = format_main_cause(&cause, view->report->reasons, holdup, is_incident);

	if (is_incident) {
		window = (struct window){ holdup->from_unix_ns, holdup->to_unix_ns };
		strbuf_printf(&lines.text, "%s, for %s: ", format_wall_second(window.since_ns).text,
			      format_duration(sub_sat(window.until_ns, window.since_ns)).text);
	}
	strbuf_printf(&lines.text, "%s lost %s. %s: %s", name,
		      format_time(view, holdup->causes.total_ns).text,
		      format_share(share_of(ns, holdup->causes.total_ns)).text,
		      strbuf_text(&cause));
	end_line(view, &lines);
	/* That would be the command that was just typed. */
	if (!view->holdups.cgroup || view->holdups.nr_incidents > 1)
		add_command(view, &lines, "", name, window);
	strbuf_release(&cause);
	return lines;
}

static size_t rows_of(const struct overview *view, const struct holdup *holdup, bool is_incident)
{
	struct paragraph lines = describe(view, holdup, is_incident);

	strbuf_release(&lines.text);
	return lines.nr_rows;
}

static size_t print_holdup(const struct overview *view, const struct holdup *holdup,
			   bool is_incident)
{
	struct paragraph lines = describe(view, holdup, is_incident);

	print_paragraph(view->opts->out, &lines);
	return lines.nr_rows;
}

static bool is_worst_of_its_service(const struct holdups *holdups, size_t nr)
{
	for (size_t i = 0; i < nr; i++)
		if (streq(holdups->incidents[i].cgroup, holdups->incidents[nr].cgroup))
			return false;
	return true;
}

/* The worst of each service come first, so that one which stalls often hides no other. */
static void choose_incidents(const struct overview *view, bool *chosen, size_t room, size_t most)
{
	const struct holdups *holdups = &view->holdups;

	for (int round = 0; round < 2; round++) {
		for (size_t i = 0; i < holdups->nr_incidents && most; i++) {
			size_t nr_rows;

			if (chosen[i] || (!round && !is_worst_of_its_service(holdups, i)))
				continue;
			nr_rows = rows_of(view, &holdups->incidents[i], true);
			if (nr_rows > room)
				return;
			chosen[i] = true;
			room -= nr_rows;
			most--;
		}
	}
}

/* With --top, that many; else what there is @room for. Returns the rows that it took. */
static size_t print_incidents(const struct overview *view, size_t room)
{
	const struct holdups *holdups = &view->holdups;
	bool *chosen = zalloc(holdups->nr_incidents + 1);
	size_t nr_rows = 0, nr_left = 0;

	if (has_option(view->opts, OPT_TOP))
		choose_incidents(view, chosen, U64_MAX, view->opts->top ?: U64_MAX);
	else
		choose_incidents(view, chosen, sub_sat(room, 1), U64_MAX);
	for (size_t i = 0; i < holdups->nr_incidents; i++) {
		if (chosen[i])
			nr_rows += print_holdup(view, &holdups->incidents[i], true);
		nr_left += !chosen[i];
	}
	if (nr_left)
		fprintf(view->opts->out, "and %zu more; --top 0 shows all\n", nr_left);
	free(chosen);
	return nr_rows + !!nr_left;
}

static void print_screen(const struct overview *view, size_t room)
{
	const struct holdups *holdups = &view->holdups;
	bool has_top = has_option(view->opts, OPT_TOP);
	size_t most = has_top ? view->opts->top ?: U64_MAX : SERVICES_MOST;
	size_t reserved = 0, count = 0;

	room = sub_sat(room, 2);
	for (size_t i = 0; i < min_u64(holdups->nr_services, SERVICES_LEAST); i++)
		reserved += rows_of(view, &holdups->services[i], false);
	room = sub_sat(room, print_incidents(view, sub_sat(room, reserved)));
	for (; count < min_u64(holdups->nr_services, most); count++) {
		size_t nr_rows = rows_of(view, &holdups->services[count], false);

		if (!has_top && nr_rows > room)
			break;
		room = sub_sat(room, nr_rows);
	}
	if (count < holdups->nr_services)
		fprintf(view->opts->out, "\nThe %zu of %zu services that lost the most:\n", count,
			holdups->nr_services);
	else
		fputs(count ? "\nThe services that lost the most:\n" : "Nothing was held up.\n",
		      view->opts->out);
	for (size_t i = 0; i < count; i++)
		print_holdup(view, &holdups->services[i], false);
}

static void print_in_full(const struct overview *view)
{
	const struct holdups *holdups = &view->holdups;
	size_t most = has_option(view->opts, OPT_TOP) ? view->opts->top ?: U64_MAX :
							SERVICES_IN_FULL;
	struct paragraph lines = {};
	FILE *out = view->opts->out;

	print_incidents(view, SCREEN_ROWS / 2);
	for (size_t i = 0; i < min_u64(holdups->nr_services, most); i++) {
		const struct holdup *service = &holdups->services[i];

		fprintf(out, "\n%s was held up for %s\n", service->cgroup,
			format_time(view, service->causes.total_ns).text);
		print_causes(out, view->report, &service->causes, service->causes.total_ns);
	}
	if (holdups->nr_services > most)
		fprintf(out, "\nand %zu more; --top 0 shows all\n", holdups->nr_services - most);
	if (!holdups->nr_services) {
		text_escape(&lines.text, holdups->cgroup, strlen(holdups->cgroup), "");
		strbuf_puts(&lines.text, " was not held up, or is no such cgroup or unit.\n");
	} else if (holdups->has_outliers) {
		strbuf_puts(&lines.text, "\nIts longest wait:\n");
		add_command(view, &lines, "--outlier longest", holdups->cgroup,
			    options_window(view->opts));
	}
	print_paragraph(out, &lines);
}

static void print_remarks_on(FILE *out, const struct overview *view)
{
	const struct holdups *holdups = &view->holdups;
	const struct gaps *gaps = &view->source.gaps;

	if (gaps->count > GAPS_SHOWN && !holdups->cgroup && view->report->format == WHY_TEXT)
		fprintf(out, "# The recording has %llu gaps, which --cgroup / lists.\n",
			gaps->count);
	else
		print_recording_gaps(out, gaps);
	if (holdups->uncovered_ns)
		fprintf(out, "# Nothing is known of %s: the ledger was off, or not recorded.\n",
			format_duration(holdups->uncovered_ns).text);
	else if (!holdups->has_intervals && !view->source.latest.ledger.state)
		fputs("# The ledger is off, and these are its totals until then.\n", out);
	if (holdups->nr_restarts)
		fprintf(out, "# The ledger was reset %llu time%s, losing part of an interval.\n",
			holdups->nr_restarts, plural(holdups->nr_restarts));
	if (view->report->nr_lost)
		fprintf(out,
			"# Lost: the name of a victim or a culprit, %llu time%s; sums are whole.\n",
			view->report->nr_lost, plural(view->report->nr_lost));
	if (holdups->episodes.nr_dropped)
		fprintf(out,
			"# The %llu smallest incidents are not kept; a shorter window has them.\n",
			holdups->episodes.nr_dropped);
}

static void print_text(struct overview *view)
{
	const struct holdups *holdups = &view->holdups;
	struct paragraph first = {}, last = {};
	FILE *out = view->opts->out, *remarks;
	char *text, *rest;
	struct winsize size;
	size_t len;

	if (!ioctl(fileno(out), TIOCGWINSZ, &size) && size.ws_col)
		view->columns = size.ws_col;
	remarks = must(open_memstream(&text, &len));
	print_remarks_on(remarks, view);
	fclose(remarks);
	for (rest = text; *rest; end_line(view, &last))
		strbuf_puts(&last.text, strsep(&rest, "\n"));
	free(text);
	add_heading(view, &first);
	add_hang(view, &first, &holdups->hangs.at_reboot, "before a reboot");
	add_hang(view, &first, &holdups->hangs.at_end, "still");
	add_slowest_request(view, &first);
	print_paragraph(out, &first);
	if (holdups->cgroup)
		print_in_full(view);
	else if (!holdups_are_quiet(holdups))
		print_screen(view, sub_sat(SCREEN_ROWS, first.nr_rows + last.nr_rows));
	print_paragraph(out, &last);
}

static void print_array(FILE *out, const struct overview *view, const char *key,
			const struct holdup *list, size_t count)
{
	fprintf(out, ",\"%s\":[", key);
	for (size_t i = 0; i < count; i++) {
		struct json_object *object = must(json_object_new_object());

		put_holdup(object, view->report, &list[i], list == view->holdups.incidents);
		fputs(i ? ",\n" : "\n", out);
		print_json(out, object);
	}
	fputs("\n]", out);
}

static void print_as_json(const struct overview *view)
{
	const struct holdups *holdups = &view->holdups;
	struct paragraph hangs = {};
	FILE *out = view->opts->out;

	fprintf(out, "{\"version\":%d,\"lost\":%llu,\"from_unix_ns\":%llu,\"to_unix_ns\":%llu",
		WHY_JSON_VERSION, view->report->nr_lost, holdups->from_unix_ns,
		holdups->to_unix_ns);
	print_array(out, view, "services", holdups->services, holdups->nr_services);
	print_array(out, view, "incidents", holdups->incidents, holdups->nr_incidents);
	fputs("}\n", out);
	add_hang(view, &hangs, &holdups->hangs.at_reboot, "before a reboot");
	add_hang(view, &hangs, &holdups->hangs.at_end, "still");
	print_paragraph(stderr, &hangs);
	print_remarks_on(stderr, view);
}

/* Without the right to, the ledger may yet be on by somebody else's rule. */
static int borrow_ledger(const struct options *opts)
{
	int fd = wants_interval(opts) && control_is_writable(opts->proc) ?
		 control_hold(opts->proc) : -1;

	if (fd >= 0)
		control_write_to(fd, opts->proc, "ledger on\n");
	return fd;
}

static int check_coverage(const struct overview *view)
{
	const struct holdups *holdups = &view->holdups;
	const char *input = view->opts->input;

	if (holdups->covered_ns)
		return 0;
	if (!holdups->to_unix_ns)
		return fail("%s has no whole interval in that time"
			    CURE("ask for a longer one"), input);
	if (!holdups->is_known)
		return fail("%s has no ledger for that time: its module or recorder was older"
			    CURE("ask with --outlier longest"), input);
	if (input)
		return fail("the ledger was off in that time"
			    CURE("ask with --outlier longest, and add 'ledger on' to the rules"));
	return fail("the ledger is off"
		    CURE("add -d TIME, or start the service: systemctl enable --now codetag"));
}

int why_overview(const struct options *opts, struct why_report *report, const char *cgroup)
{
	struct overview view = { opts, report, .holdups.cgroup = cgroup, .columns = U64_MAX };
	int control = borrow_ledger(opts), ret;

	holdups_watch(&view.holdups, &view.source);
	ret = source_load(&view.source, opts);
	if (control >= 0)
		close(control);
	if (!ret) {
		holdups_finish(&view.holdups, &view.source);
		report->nr_lost = losses_not_told_apart(&view.holdups.losses, view.source.table);
		ret = check_coverage(&view);
	}
	if (!ret && report->format == WHY_TEXT)
		print_text(&view);
	else if (!ret)
		print_as_json(&view);
	holdups_release(&view.holdups);
	return source_finish(&view.source, ret);
}
