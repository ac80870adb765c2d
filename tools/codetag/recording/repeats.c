// SPDX-License-Identifier: GPL-2.0
#include <zlib.h>

#include "proc/fields.h"
#include "recording/repeats.h"

#define LEDGER_LINE	"latency_ledger - "
/* A ledger up to this size is always whole, so damage to one snapshot harms no other. */
#define SMALL_BYTES	(16 * 1024UL)

struct repeat {
	u64 base, first, count;
};

static void add_line(struct ledger_text *ledger, const char *line, size_t len)
{
	*arena_push(&ledger->arena, ledger->lines, ledger->count) =
		arena_strndup(&ledger->arena, line, len);
	ledger->crc = crc32_z(ledger->crc, (const unsigned char *)line, len);
}

static void release_text(struct ledger_text *ledger)
{
	arena_release(&ledger->arena);
	*ledger = (struct ledger_text){};
}

void repeats_writer_release(struct repeats_writer *writer)
{
	release_text(&writer->base);
	map_release(&writer->places);
}

static void set_base(struct repeats_writer *writer, const char *line, const char *end)
{
	struct ledger_text *base = &writer->base;

	repeats_writer_release(writer);
	writer->bytes_left = (size_t)(end - line) > SMALL_BYTES ? end - line : 0;
	for (; writer->bytes_left && line < end; line += strcspn(line, "\n") + 1)
		add_line(base, line, strcspn(line, "\n"));
	for (size_t i = 0; i < base->count; i++)
		*map_slot(&writer->places, base->lines[i], strlen(base->lines[i])) =
			&base->lines[i];
}

static void end_repeat(struct strbuf *out, struct repeat *repeat)
{
	if (repeat->count)
		strbuf_printf(out, "again base=%llu first=%llu count=%llu\n", repeat->base,
			      repeat->first, repeat->count);
	repeat->first += repeat->count;
	repeat->count = 0;
}

/* Returns false if no line is the base's. */
static bool put_changes(struct strbuf *out, const struct repeats_writer *writer, const char *line,
			const char *end)
{
	struct repeat repeat = { writer->base.crc };

	for (size_t len; line < end; line += len + 1) {
		char **place;
		u64 nr;

		len = strcspn(line, "\n");
		place = map_get(&writer->places, line, len);
		nr = place ? place - writer->base.lines : 0;
		if (!place || nr != repeat.first + repeat.count)
			end_repeat(out, &repeat);
		if (!place || nr < repeat.first)
			strbuf_add(out, line, len + 1);
		else if (!repeat.count++)
			repeat.first = nr;
	}
	end_repeat(out, &repeat);
	return repeat.first;
}

void repeats_shorten(struct repeats_writer *writer, struct strbuf *text)
{
	const char *start = strstr(text->data, "\n" LEDGER_LINE), *end;
	struct strbuf out = {};
	size_t before;

	if (!start)
		return;
	start = strchr(start + 1, '\n');
	end = strstr(start++, "\nlatency_");
	end = end ? end + 1 : text->data + text->len;
	before = start - text->data;
	strbuf_add(&out, text->data, before);
	if (!put_changes(&out, writer, start, end) || out.len - before > writer->bytes_left) {
		set_base(writer, start, end);
		strbuf_release(&out);
		return;
	}
	writer->bytes_left -= out.len - before;
	strbuf_puts(&out, end);
	strbuf_release(text);
	*text = out;
}

void repeats_begin(struct repeats_reader *reader)
{
	release_text(&reader->next);
	*reader = (struct repeats_reader){ reader->base };
}

static int parse_repeat(struct repeats_reader *reader, struct parser *parser, const char *text)
{
	static const struct field fields[] = {
		{ "base",	FIELD_NUMBER,	offsetof(struct repeat, base), true },
		{ "first",	FIELD_NUMBER,	offsetof(struct repeat, first), true },
		{ "count",	FIELD_NUMBER,	offsetof(struct repeat, count), true },
	};
	const struct ledger_text *base = &reader->base;
	struct repeat repeat;

	if (fields_parse(NULL, &repeat, text, fields, ARRAY_SIZE(fields)))
		return -1;
	if (!base->count || repeat.base != base->crc) {
		reader->lacks_base = true;
		parser->files_seen &= ~BIT(PROC_LEDGER);
		return 0;
	}
	if (!repeat.count || repeat.first < reader->nr_passed ||
	    add_sat(repeat.first, repeat.count) > base->count)
		return fail("it repeats lines that its base does not have next");
	reader->nr_passed = repeat.first + repeat.count;
	for (u64 i = repeat.first; i < reader->nr_passed; i++) {
		const struct lines line = { .text = base->lines[i], .len = strlen(base->lines[i]) };

		if (parse_line(parser, &line))
			return -1;
	}
	return 0;
}

int repeats_parse(struct repeats_reader *reader, struct parser *parser, const struct lines *lines)
{
	const char *fields = after_prefix(lines->text, "again ");

	if (after_prefix(lines->text, "latency_"))
		reader->in_ledger = after_prefix(lines->text, LEDGER_LINE) &&
				    !(parser->files_unwanted & BIT(PROC_LEDGER));
	else if (reader->in_ledger && fields)
		return parse_repeat(reader, parser, fields);
	else if (reader->in_ledger)
		add_line(&reader->next, lines->text, lines->len);
	return parse_line(parser, lines);
}

void repeats_end(struct repeats_reader *reader, struct snapshot *snap)
{
	if (reader->lacks_base) {
		snap->ledger = (struct ledger){};
	} else if (!reader->nr_passed && reader->next.count) {
		release_text(&reader->base);
		reader->base = reader->next;
		reader->next = (struct ledger_text){};
	}
}

void repeats_reader_release(struct repeats_reader *reader)
{
	release_text(&reader->base);
	release_text(&reader->next);
}
