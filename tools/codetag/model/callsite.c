// SPDX-License-Identifier: GPL-2.0
#include "model/callsite.h"
#include "util/lines.h"
#include "util/units.h"

const char *const kind_names[NR_KINDS + 1] = {
	"span", "wait", "iwait", "sleep", "isleep", "wakeup",
	"irqsoff", "preemptoff", "critical", "timer",
	"preempted", "throttled", "lock", "reclaim", "hardirq", "softirq", "call", "io",
	"request", NULL
};

int kind_number(const char *kind)
{
	for (int i = 0; kind_names[i]; i++)
		if (streq(kind, kind_names[i]))
			return i;
	return -1;
}

bool kind_is_idle(const char *kind)
{
	return streq(kind, "iwait") || streq(kind, "isleep");
}

bool kind_is_sleep(const char *kind)
{
	return streq(kind, "sleep") || streq(kind, "isleep");
}

bool kind_is_runnable(const char *kind)
{
	return streq(kind, "wakeup") || streq(kind, "preempted") || streq(kind, "throttled");
}

bool kind_has_file(const char *kind)
{
	return streq(kind, "span") || streq(kind, "wait") || streq(kind, "iwait");
}

bool kind_has_blame(const char *kind)
{
	return streq(kind, "wait") || streq(kind, "iwait") || streq(kind, "lock") ||
	       kind_is_sleep(kind) || kind_is_runnable(kind);
}

bool kind_is_io(const char *kind)
{
	return streq(kind, "io");
}

bool kind_is_request(const char *kind)
{
	return streq(kind, "request");
}

static bool is_label(const char *site)
{
	return after_prefix(site, "class:") || after_prefix(site, "name:") ||
	       after_prefix(site, "dev:");
}

bool callsite_has_symbols(const struct callsite *at)
{
	return at->site && !streq(at->site, "other") && !is_label(at->site) &&
	       !callsite_program(at);
}

const char *callsite_program(const struct callsite *at)
{
	return at->site && *at->site == '/' ? at->site : NULL;
}

const char *callsite_disk(const struct callsite *at)
{
	return after_prefix(or_empty(at->site), "dev:");
}

bool callsite_is_idle(const struct callsite *at)
{
	return kind_is_idle(at->kind) && !at->held;
}

static void parse_place(struct arena *arena, struct callsite *at, const char *word, size_t len)
{
	const char *colon = memrchr(word, ':', len);

	/* The name of an interrupt may end like a line number. */
	if (colon && (!is_label(word) || kind_is_request(at->kind)) &&
	    scan_u64(colon + 1, &at->line) == word + len) {
		at->file = arena_strndup(arena, word, colon - word);
	} else {
		at->site = arena_strndup(arena, word, len);
		at->line = 0;
	}
}

static void parse_field(struct arena *arena, const char **field, const char *prefix,
			const char *word)
{
	const char *value = after_prefix(word, prefix);

	if (value)
		*field = arena_strndup(arena, value, skip_word(value) - value);
}

void callsite_parse(struct arena *arena, struct callsite *at, const char *text)
{
	const char *end = skip_word(text);

	parse_place(arena, at, text, end - text);
	for (text = skip_blanks(end); *text; text = skip_blanks(end)) {
		end = skip_word(text);
		if (*text == '[' && end[-1] == ']')
			at->module = arena_strndup(arena, text + 1, end - text - 2);
		parse_field(arena, &at->func, "func:", text);
		parse_field(arena, &at->name, "name:", text);
		parse_field(arena, &at->via, "via:", text);
		parse_field(arena, &at->type, "type:", text);
		parse_field(arena, &at->held, "held:", text);
		parse_field(arena, &at->op, "op:", text);
		if (after_prefix(text, "uid:"))
			scan_u64(text + strlen("uid:"), &at->uid);
	}
}

static void put_field(struct strbuf *out, const char *prefix, const char *text)
{
	if (text) {
		strbuf_puts(out, prefix);
		strbuf_puts(out, text);
	}
}

static void put_module(struct strbuf *out, const struct callsite *at)
{
	if (at->module) {
		put_field(out, " [", at->module);
		strbuf_putc(out, ']');
	}
}

static void put_uid(struct strbuf *out, const struct callsite *at)
{
	if (at->uid)
		put_field(out, " uid:", format_count(at->uid).text);
}

/* A callsite has both a file and a site once --vmlinux has resolved it. */
void callsite_format(struct strbuf *out, const struct callsite *at)
{
	if (at->file) {
		strbuf_puts(out, at->file);
		put_field(out, ":", format_count(at->line).text);
	}
	put_field(out, at->file ? " " : "", at->site);
	put_module(out, at);
	put_field(out, " func:", at->func);
	put_field(out, " name:", at->name);
	put_field(out, " via:", at->via);
	put_field(out, " type:", at->type);
	put_field(out, " held:", at->held);
	put_field(out, " op:", at->op);
	put_uid(out, at);
}

/* For narrow screens: what tells most comes first. */
void callsite_format_short(struct strbuf *out, const struct callsite *at)
{
	const char *slash = strrchr(or_empty(at->file), '/');
	const char *site = stack_from_wait(at->site);

	if (at->held)
		strbuf_printf(out, "held:%s ", at->held);
	if (callsite_program(at))
		site = at->func ?: at->name;
	if (at->file) {
		strbuf_printf(out, "%s:%llu", slash ? slash + 1 : at->file, at->line);
		put_field(out, " ", at->name);
		put_field(out, " ", at->func);
	} else if (at->via && site == at->site) {
		strbuf_printf(out, "via:%s ", at->via);
	}
	put_field(out, at->file ? " " : "", site);
	put_field(out, " ", at->type);
	put_field(out, " ", at->op);
	put_module(out, at);
	put_uid(out, at);
}

void callsite_key(struct strbuf *key, const struct callsite *at)
{
	strbuf_reset(key);
	strbuf_puts(key, at->kind);
	strbuf_putc(key, ' ');
	callsite_format(key, at);
}

struct callsite callsite_copy(struct arena *arena, const struct callsite *at)
{
	return (struct callsite){
		.kind = arena_strdup(arena, at->kind),
		.file = arena_strdup(arena, at->file),
		.module = arena_strdup(arena, at->module),
		.func = arena_strdup(arena, at->func),
		.name = arena_strdup(arena, at->name),
		.site = arena_strdup(arena, at->site),
		.via = arena_strdup(arena, at->via),
		.type = arena_strdup(arena, at->type),
		.held = arena_strdup(arena, at->held),
		.op = arena_strdup(arena, at->op),
		.line = at->line,
		.uid = at->uid,
	};
}

static int compare_text(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) : !a - !b;
}

/* By file and line, and then the rows that have none. */
int callsite_compare(const struct callsite *a, const struct callsite *b)
{
	return compare_text(a->file, b->file) ?: compare_u64(a->line, b->line) ?:
	       compare_text(a->kind, b->kind) ?: compare_text(a->site, b->site) ?:
	       compare_text(a->module, b->module) ?: compare_text(a->func, b->func) ?:
	       compare_text(a->name, b->name) ?: compare_text(a->via, b->via) ?:
	       compare_text(a->type, b->type) ?: compare_text(a->held, b->held) ?:
	       compare_text(a->op, b->op) ?: compare_u64(a->uid, b->uid);
}
