// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "prometheus/state.h"
#include "util/text.h"

#define FIRST_LINE	"# codetag's state for Prometheus"
#define HISTOGRAMS	"# "
#define HELD_UP		"# held-up "
/* After one of those: */
#define SERIES_PREFIX	"series "
#define RETIRED_PREFIX	"retired "
#define LOAD_PREFIX	"load "

static const char *scan_field(const char *text, u64 *value)
{
	text = text ? scan_u64(text, value) : NULL;
	return text && *text == ' ' ? text + 1 : NULL;
}

static int parse_series(struct series_set *set, const char *text, bool retired)
{
	struct series_sums sums = {};
	struct strbuf labels = {};
	struct series *series;

	text = scan_field(scan_field(text, &sums.count), &sums.total_ns);
	for (int i = 0; i < NR_BOUNDS; i++)
		text = scan_field(text, &sums.in_octave[i]);
	if (!text)
		return fail("a series is cut short");
	text_decode(&labels, text, DECODE_BYTES);
	series = series_get(set, strbuf_text(&labels));
	series->sums = sums;
	series->retired = retired;
	strbuf_release(&labels);
	return 0;
}

static int parse_load(struct budget *budget, const char *text)
{
	struct strbuf labels = {};
	u64 load;

	text = scan_field(text, &load);
	if (!text)
		return fail("a load is cut short");
	text_decode(&labels, text, DECODE_BYTES);
	budget_get(budget, strbuf_text(&labels))->load = load;
	strbuf_release(&labels);
	return 0;
}

static int parse_of_set(struct series_set *set, const char *line)
{
	const char *text = after_prefix(line, SERIES_PREFIX);

	if (text)
		return parse_series(set, text, false);
	text = after_prefix(line, RETIRED_PREFIX);
	if (text)
		return parse_series(set, text, true);
	text = after_prefix(line, LOAD_PREFIX);
	return text ? parse_load(&set->budget, text) : 0;
}

static int parse_comment(struct series_state *before, const char *line)
{
	if (after_prefix(line, HELD_UP))
		return parse_of_set(&before->held_up, after_prefix(line, HELD_UP));
	return parse_of_set(&before->set, or_empty(after_prefix(line, HISTOGRAMS)));
}

/* Takes over @lines. */
static int read_state(struct series_state *before, struct lines *lines)
{
	struct recording rec;
	int ret;

	if (recording_open(&rec, lines))
		return -1;
	ret = recording_next(&rec, &before->snap);
	while (ret > 0 && (ret = lines_next(&rec.lines)) > 0)
		if (parse_comment(before, rec.lines.text))
			ret = -1;
	recording_close(&rec);
	return ret;
}

static void forget(struct series_state *before)
{
	snapshot_release(&before->snap);
	series_release(&before->set);
	series_release(&before->held_up);
	*before = (struct series_state){};
}

int export_state_open(struct export_state *state, const char *path, const char *suffix)
{
	struct lines lines;
	struct stat st;

	strbuf_printf(&state->path, "%s%s", path, suffix);
	path = state->path.data;
	recording_begin(&state->writer);
	if (stat(path, &st) || (S_ISREG(st.st_mode) && !st.st_size))
		return 0;
	if (!S_ISREG(st.st_mode))
		return fail("%s is no regular file; give --state another name", path);
	if (lines_open(&lines, path))
		return -1;
	if (lines_next(&lines) <= 0 || !streq(lines.text, FIRST_LINE)) {
		lines_close(&lines);
		return fail("%s is not codetag's state; give --state another name", path);
	}
	/* An exporter runs unwatched, and must not stay down for this. */
	if (read_state(&state->before, &lines)) {
		warn("warning: %s is damaged, so the counters start anew", path);
		forget(&state->before);
	}
	return 0;
}

void export_state_observe(void *state, const struct parser *parser, const struct lines *lines)
{
	if (!(parser->files_seen & BIT(PROC_PENDING)))
		recording_add(&((struct export_state *)state)->writer, lines);
}

static void add_labels(struct strbuf *text, const char *labels)
{
	text_escape(text, labels, strlen(labels), "\\");
	strbuf_putc(text, '\n');
}

static void add_series(struct strbuf *text, const char *head, const struct series *series)
{
	strbuf_printf(text, "%s%s%llu %llu ", head,
		      series->retired ? RETIRED_PREFIX : SERIES_PREFIX, series->sums.count,
		      series->sums.total_ns);
	for (int i = 0; i < NR_BOUNDS; i++)
		strbuf_printf(text, "%llu ", series->sums.in_octave[i]);
	add_labels(text, series->labels);
}

static void add_load(struct strbuf *text, const char *head, const struct candidate *candidate)
{
	if (!candidate->load)
		return;
	strbuf_printf(text, "%s" LOAD_PREFIX "%llu ", head, candidate->load);
	add_labels(text, candidate->labels);
}

static void add_set(struct strbuf *text, const char *head, const struct series_set *set)
{
	for (size_t i = 0; i < set->count; i++)
		add_series(text, head, set->series[i]);
	for (size_t i = 0; i < set->budget.count; i++)
		add_load(text, head, set->budget.candidates[i]);
}

/* The file is private, and appears whole or not at all. */
int export_state_save(struct export_state *state, const struct series_set *set,
		      const struct series_set *held_up)
{
	static const struct snapshot without_builds;
	struct strbuf *text = &state->writer.text, temporary = {};
	int fd, ret = 0;

	recording_end(&state->writer, &without_builds);
	add_set(text, HISTOGRAMS, set);
	add_set(text, HELD_UP, held_up);
	strbuf_printf(&temporary, "%s.XXXXXX", state->path.data);
	fd = mkostemp(temporary.data, O_CLOEXEC);
	if (fd < 0 || dprintf(fd, FIRST_LINE "\n" RECORDING_HEADER "%s", text->data) < 0 ||
	    rename(temporary.data, state->path.data))
		ret = fail("cannot write %s: %s" CURE("check the directory and its free space"),
			   state->path.data, strerror(errno));
	if (fd >= 0 && ret)
		unlink(temporary.data);
	if (fd >= 0)
		close(fd);
	strbuf_release(&temporary);
	return ret;
}

void export_state_release(struct export_state *state)
{
	forget(&state->before);
	strbuf_release(&state->writer.text);
	strbuf_release(&state->path);
}
