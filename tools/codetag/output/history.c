// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "output/history.h"
#include "util/text.h"

#define FIRST_LINE	"# codetag's state for Prometheus"
#define SERIES_PREFIX	"# series "

static const char *scan_field(const char *text, u64 *value)
{
	text = text ? scan_u64(text, value) : NULL;
	return text && *text == ' ' ? text + 1 : NULL;
}

static int parse_series(struct series_set *set, const char *text)
{
	struct series figures = {}, *series;
	struct strbuf labels = {};

	text = scan_field(scan_field(text, &figures.count), &figures.total_ns);
	for (int i = 0; i < NR_BOUNDS; i++)
		text = scan_field(text, &figures.in_octave[i]);
	if (!text)
		return fail("a series is cut short");
	text_decode(&labels, text, DECODE_BYTES);
	series = series_get(set, strbuf_text(&labels));
	figures.labels = series->labels;
	*series = figures;
	strbuf_release(&labels);
	return 0;
}

/* Takes over @lines. */
static int read_state(struct series_history *before, struct lines *lines)
{
	struct recording rec;
	int ret;

	if (recording_open(&rec, lines))
		return -1;
	ret = recording_next(&rec, &before->snap);
	while (ret > 0 && (ret = lines_next(&rec.lines)) > 0) {
		const char *series = after_prefix(rec.lines.text, SERIES_PREFIX);

		if (series && parse_series(&before->set, series))
			ret = -1;
	}
	recording_close(&rec);
	return ret;
}

static void forget(struct series_history *before)
{
	snapshot_release(&before->snap);
	series_release(&before->set);
	*before = (struct series_history){};
}

int history_open(struct history *history, const char *path, const char *suffix)
{
	struct lines lines;
	struct stat st;

	strbuf_printf(&history->path, "%s%s", path, suffix);
	path = history->path.data;
	recording_begin(&history->writer);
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
	if (read_state(&history->before, &lines)) {
		warn("warning: %s is damaged, so the counters start anew", path);
		forget(&history->before);
	}
	return 0;
}

void history_observe(void *history, const struct parser *parser, const struct lines *lines)
{
	if (!(parser->files_seen & BIT(PROC_PENDING)))
		recording_add(&((struct history *)history)->writer, lines);
}

static void add_series(struct strbuf *text, const struct series *series)
{
	strbuf_printf(text, SERIES_PREFIX "%llu %llu ", series->count, series->total_ns);
	for (int i = 0; i < NR_BOUNDS; i++)
		strbuf_printf(text, "%llu ", series->in_octave[i]);
	text_escape(text, series->labels, strlen(series->labels), "\\");
	strbuf_putc(text, '\n');
}

/* The file is private, and appears whole or not at all. */
int history_save(struct history *history, const struct series_set *set)
{
	static const struct snapshot without_builds;
	struct strbuf *text = &history->writer.text, temporary = {};
	int fd, ret = 0;

	recording_end(&history->writer, &without_builds);
	for (size_t i = 0; i < set->count; i++)
		add_series(text, set->series[i]);
	strbuf_printf(&temporary, "%s.XXXXXX", history->path.data);
	fd = mkostemp(temporary.data, O_CLOEXEC);
	if (fd < 0 || dprintf(fd, FIRST_LINE "\n" RECORDING_HEADER "%s", text->data) < 0 ||
	    rename(temporary.data, history->path.data))
		ret = fail("cannot write %s: %s" CURE("check the directory and its free space"),
			   history->path.data, strerror(errno));
	if (fd >= 0 && ret)
		unlink(temporary.data);
	if (fd >= 0)
		close(fd);
	strbuf_release(&temporary);
	return ret;
}

void history_release(struct history *history)
{
	forget(&history->before);
	strbuf_release(&history->writer.text);
	strbuf_release(&history->path);
}
