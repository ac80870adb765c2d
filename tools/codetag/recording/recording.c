// SPDX-License-Identifier: GPL-2.0
#include <zlib.h>

#include "proc/live.h"
#include "recording/pack.h"
#include "recording/recording.h"
#include "util/units.h"

#define BEGIN_LINE "snapshot"
#define END_PREFIX "end crc32="
#define RECORDER_LINE "latency_recorder - version: 1.0\n"

/* Over trimmed lines, so that CRLF and blank lines change nothing. */
static unsigned long checksum_line(unsigned long crc, const struct lines *lines)
{
	crc = crc32(crc, (const unsigned char *)lines->text, lines->len);
	return crc32(crc, (const unsigned char *)"\n", 1);
}

static struct label format_checksum(unsigned long crc)
{
	struct label label;

	snprintf(label.text, sizeof(label.text), "%08lx", crc);
	return label;
}

void recording_begin(struct recording_writer *writer)
{
	strbuf_reset(&writer->text);
	if (!writer->packed)
		strbuf_puts(&writer->text, BEGIN_LINE "\n");
}

void recording_add(struct recording_writer *writer, const struct lines *lines)
{
	if (*lines->text == '#')
		return;
	strbuf_add(&writer->text, lines->text, lines->len);
	strbuf_putc(&writer->text, '\n');
}

static void add_builds(struct strbuf *text, const struct snapshot *snap)
{
	if (snap->nr_builds)
		strbuf_printf(text, "latency_%s - version: 1.0\n", proc_file_names[PROC_BUILDS]);
	for (size_t i = 0; i < snap->nr_builds; i++) {
		const struct build *build = &snap->builds[i];

		strbuf_printf(text, "build id=%s %s=%s\n", build->id,
			      build->module ? "module" : "release",
			      build->module ?: build->release);
	}
}

static void add_holdings(struct strbuf *text, const struct snapshot *snap)
{
	for (size_t i = 0; i < snap->nr_holdings; i++) {
		if (!snap->holdings[i].kinds)
			continue;
		strbuf_printf(text, "holder pid=%llu kinds=", snap->holdings[i].pid);
		kinds_format(text, snap->holdings[i].kinds, ",");
		strbuf_putc(text, '\n');
	}
}

void recording_add_extras(struct recording_writer *writer, const struct snapshot *snap)
{
	add_builds(&writer->text, snap);
	if (!writer->note.interval_ns)
		return;
	strbuf_puts(&writer->text, RECORDER_LINE);
	add_holdings(&writer->text, snap);
}

static void add_field(struct strbuf *text, const char *key, u64 value)
{
	if (value)
		strbuf_printf(text, " %s=%llu", key, value);
}

static void add_note(struct strbuf *text, const struct recorder_note *note)
{
	if (!note->interval_ns && !note->missed && !note->unread)
		return;
	if (!note->interval_ns)
		strbuf_puts(text, RECORDER_LINE);
	strbuf_puts(text, "recorder");
	add_field(text, "interval_ns", note->interval_ns);
	if (note->leap_ns)
		strbuf_printf(text, " leap_ns=%lld", note->leap_ns);
	add_field(text, "first", note->first);
	add_field(text, "missed", note->missed);
	add_field(text, "unread", note->unread);
	strbuf_putc(text, '\n');
}

void recording_seal(struct recording_writer *writer)
{
	struct strbuf *text = &writer->text;
	size_t start = strlen(BEGIN_LINE "\n");

	add_note(text, &writer->note);
	if (!writer->packed)
		strbuf_printf(text, END_PREFIX "%s\n",
			      format_checksum(block_checksum(text->data + start,
							     text->len - start)).text);
}

void recording_end(struct recording_writer *writer, const struct snapshot *snap)
{
	recording_add_extras(writer, snap);
	recording_seal(writer);
}

static int next_line(struct lines *lines)
{
	int ret;

	do {
		ret = lines_next(lines);
	} while (ret > 0 && *lines->text == '#');
	return ret;
}

static int read_header(struct recording *rec)
{
	struct lines *lines = &rec->lines;
	int ret = next_line(lines);
	enum version version;

	if (ret <= 0)
		return ret ?: fail("%s is empty"
				   CURE("make a recording with codetag record"), lines->name);
	rec->packed = is_packed_line(lines->text, lines->len);
	version = parse_version(lines->text, RECORDING_FORMAT);
	if (rec->packed || version == VERSION_KNOWN)
		return 0;
	if (version == VERSION_NEWER)
		return fail("%s: %s", lines->name, failure());
	if (is_latencytop(lines->text))
		return fail("%s is LATENCYTOP's file"
			    CURE("read it with latencytop, or use codetag record"),
			    lines->name);
	if (after_prefix(lines->text, "latency_"))
		return fail("%s is one of the kernel's files, not a recording"
			    CURE("give a copy of all of %s to --proc"),
			    lines->name, PROC_DIR);
	if (after_prefix(lines->text, "\x1f\x8b"))
		return fail("%s is compressed"
			    CURE("pipe it through zcat, and read it as -"), lines->name);
	return fail("%s is not a recording; make one with codetag record", lines->name);
}

int recording_open(struct recording *rec, struct lines *lines)
{
	*rec = (struct recording){ .lines = *lines, .window = ALL_TIME };
	if (!read_header(rec))
		return 0;
	recording_close(rec);
	return -1;
}

/* It is read as a chain without a block, which ends where the first real one begins. */
void recording_open_packed(struct recording *rec, struct lines *lines)
{
	*rec = (struct recording){ .lines = *lines, .window = ALL_TIME, .packed = true };
}

static void note_damage(struct recording *rec, const char *how, const char *why)
{
	struct strbuf text = {};

	if (rec->damage)
		return;
	strbuf_printf(&text, "%s is %s ", rec->lines.name, how);
	if (rec->packed)
		strbuf_printf(&text, "(%s)", why);
	else
		strbuf_printf(&text, "at line %llu (%s)", rec->lines.number, why);
	rec->damage = text.data;
}

enum outcome { WHOLE_SNAPSHOT, DAMAGED, NO_SNAPSHOT, END_OF_FILE, FATAL };

static enum outcome read_end(struct recording *rec, const struct parser *parser, u64 bad_line,
			     const char *checksum, unsigned long crc)
{
	bool intact = streq(checksum, format_checksum(crc).text);

	rec->inside = false;
	if (intact && parser->too_new) {
		set_failure("%s: %s", rec->lines.name, failure());
		return FATAL;
	}
	if (intact && !bad_line && !parse_finish(parser, TABLE_FILES)) {
		repeats_end(&rec->repeats, parser->snap);
		return WHOLE_SNAPSHOT;
	}
	if (bad_line)
		set_failure("line %llu: %s", bad_line, failure());
	if (bad_line || intact)
		note_damage(rec, "corrupt", failure());
	else if (strlen(checksum) < strlen(format_checksum(crc).text))
		note_damage(rec, "cut short", "the checksum is not whole");
	else
		note_damage(rec, "corrupt", "the checksum does not match");
	return DAMAGED;
}

/*
 * A bad line is not judged until the snapshot ends: without an end it was cut,
 * and a newer version counts only if the checksum vouches for it.
 */
static enum outcome read_snapshot(struct recording *rec, struct snapshot *snap)
{
	struct parser parser = { snap, rec->files_unwanted };
	struct lines *lines = &rec->lines;
	unsigned long crc = 0;
	u64 bad_line = 0;
	int ret;

	snapshot_release(snap);
	repeats_begin(&rec->repeats);
	while ((ret = next_line(lines)) > 0 && !streq(lines->text, BEGIN_LINE)) {
		const char *checksum = after_prefix(lines->text, END_PREFIX);

		if (checksum)
			return read_end(rec, &parser, bad_line, checksum, crc);
		crc = checksum_line(crc, lines);
		if (!bad_line && repeats_parse(&rec->repeats, &parser, lines))
			bad_line = lines->number;
	}
	note_damage(rec, ret < 0 ? "corrupt" : "cut short",
		    ret < 0 ? "the next line cannot be read" : "a snapshot has no end");
	return ret > 0 ? DAMAGED : END_OF_FILE;
}

static enum outcome read_packed(struct recording *rec, struct snapshot *snap)
{
	struct parser parser = { snap, rec->files_unwanted };
	struct line_sink sink;
	enum unpacked result;

	snapshot_release(snap);
	if (!rec->unpacker.begun)
		unpack_begin(&rec->unpacker, &rec->lines, rec->window, !rec->passed_over);
	sink = memos_begin(&rec->memos, &parser);
	result = unpack_next(&rec->unpacker, &rec->lines, &sink, rec->wants_next);
	if (parser.too_new) {
		set_failure("%s: %s", rec->lines.name, failure());
		return FATAL;
	}
	if (result == UNPACKED_SNAPSHOT) {
		if (!parse_finish(&parser, TABLE_FILES))
			return WHOLE_SNAPSHOT;
		note_damage(rec, "corrupt", failure());
		return DAMAGED;
	}
	if (result == UNPACKED_CORRUPT || (result == UNPACKED_CUT && !rec->in_archive))
		note_damage(rec, result == UNPACKED_CUT ? "cut short" : "corrupt", failure());
	unpack_release(&rec->unpacker);
	memos_release(&rec->memos);
	rec->passed_over = result == UNPACKED_PASSED;
	rec->packed = false;
	return NO_SNAPSHOT;
}

static enum outcome find_snapshot(struct recording *rec, struct snapshot *snap)
{
	struct lines *lines = &rec->lines;

	while (!rec->inside) {
		int ret = next_line(lines);
		enum version version;

		if (ret < 0)
			note_damage(rec, "corrupt", "the next line cannot be read");
		if (ret <= 0)
			return END_OF_FILE;
		/* Recordings may be joined with cat. */
		rec->packed = is_packed_line(lines->text, lines->len);
		if (rec->packed)
			return NO_SNAPSHOT;
		version = parse_version(lines->text, RECORDING_FORMAT);
		if (version == VERSION_NEWER) {
			set_failure("%s: %s", lines->name, failure());
			return FATAL;
		}
		rec->inside = streq(lines->text, BEGIN_LINE);
		if (rec->inside || version == VERSION_KNOWN)
			continue;
		note_damage(rec, after_prefix(BEGIN_LINE, lines->text) ? "cut short" : "corrupt",
			    "expected a snapshot");
	}
	return read_snapshot(rec, snap);
}

int recording_next(struct recording *rec, struct snapshot *snap)
{
	enum outcome outcome;

	do {
		outcome = rec->packed ? read_packed(rec, snap) : find_snapshot(rec, snap);
	} while (outcome == DAMAGED || outcome == NO_SNAPSHOT);
	if (outcome == WHOLE_SNAPSHOT) {
		rec->nr_whole++;
		return 1;
	}
	if (outcome == FATAL)
		return -1;
	if (rec->nr_whole || rec->in_archive)
		return 0;
	if (rec->damage)
		return fail("%s and has no whole snapshot; copy it again or record again",
			    rec->damage);
	return fail("%s is cut short before its first snapshot; record again", rec->lines.name);
}

void recording_close(struct recording *rec)
{
	unpack_release(&rec->unpacker);
	memos_release(&rec->memos);
	repeats_reader_release(&rec->repeats);
	lines_close(&rec->lines);
	free(rec->damage);
}
