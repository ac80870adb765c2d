// SPDX-License-Identifier: GPL-2.0
#include "model/callsite.h"
#include "model/causes.h"
#include "util/text.h"
#include "util/units.h"

struct cause {
	u64 priority;
	const char *text;
};

static const char built_in[] = {
#include "reasons.trans.inc"
};

static const char *printable_copy(struct arena *arena, const char *raw)
{
	struct strbuf escaped = {}, printable = {};
	const char *copy;

	text_escape(&escaped, raw, strlen(raw), "\\");
	text_decode(&printable, escaped.data, DECODE_PRINTABLE);
	copy = arena_strdup(arena, strbuf_text(&printable));
	strbuf_release(&escaped);
	strbuf_release(&printable);
	return copy;
}

static int add_line(struct causes *causes, const char *line)
{
	const char *function, *end, *text;
	struct cause cause;
	void **slot;

	if (!*line || *line == '#')
		return 0;
	end = scan_u64(line, &cause.priority);
	if (!end || !is_blank(*end))
		return fail("expected a priority, a function and a text, with white space between");
	function = skip_blanks(end);
	end = skip_word(function);
	text = skip_blanks(end);
	if (!*text)
		return fail("expected a text after the function");
	/* latencytop's mark for a function that is no cause. */
	if (streq(text, "."))
		return 0;
	if (causes->by_function.count == CAUSES_LIMIT)
		return fail("the table is over the limit of %d functions", CAUSES_LIMIT);

	slot = map_slot(&causes->by_function, function, end - function);
	if (*slot && ((struct cause *)*slot)->priority >= cause.priority)
		return 0;
	cause.text = printable_copy(&causes->arena, text);
	*slot = arena_copy(&causes->arena, &cause, sizeof(cause));
	return 0;
}

int causes_read(struct causes *causes, struct lines *lines)
{
	int ret;

	while ((ret = lines_next(lines)) > 0)
		if (add_line(causes, lines->text))
			return fail("%s:%llu: %s; correct or remove that line", lines->name,
				    lines->number, failure());
	if (!ret && !causes->by_function.count)
		return fail("%s names no function; give --trans a file like latencytop.trans",
			    lines->name);
	return ret;
}

int causes_read_built_in(struct causes *causes)
{
	char *rest = arena_strdup(&causes->arena, built_in);

	while (rest)
		if (add_line(causes, strsep(&rest, "\n")))
			return -1;
	return 0;
}

static const struct cause *find_cause(const struct causes *causes, const struct frame *frame)
{
	size_t len = frame_source_name_len(frame);
	const struct cause *cause = map_get(&causes->by_function, frame->symbol, len);
	const char *syscall = memmem(frame->symbol, len, "_sys_", strlen("_sys_"));

	/* __x64_sys_pause and __do_sys_pause are sys_pause. */
	if (cause || !syscall || !after_prefix(frame->symbol, "__"))
		return cause;
	syscall++;
	return map_get(&causes->by_function, syscall, frame->symbol + len - syscall);
}

const char *causes_explain(const struct causes *causes, const char *stack)
{
	const struct cause *best = NULL;
	struct frame frame;

	for (bool innermost = true; next_frame(&stack, &frame); innermost = false) {
		const struct cause *cause = find_cause(causes, &frame);

		if (cause && (innermost || cause->priority > (best ? best->priority : 0)))
			best = cause;
	}
	return best ? best->text : NULL;
}

void causes_release(struct causes *causes)
{
	map_release(&causes->by_function);
	arena_release(&causes->arena);
}
