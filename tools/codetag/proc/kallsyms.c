// SPDX-License-Identifier: GPL-2.0
#include "model/selector.h"
#include "proc/kallsyms.h"
#include "util/lines.h"

/* Padding, cold halves, BPF programs and trampolines are listed, but nothing calls them by name. */
static bool is_function(const char *type, const char *symbol, const char *module)
{
	return strchr("tTwW", *type) && !after_prefix(symbol, "__pfx_") &&
	       !after_prefix(symbol, "__cfi_") && !strstr(symbol, ".cold") &&
	       !streq(or_empty(module), "bpf") && !after_prefix(or_empty(module), "__builtin__");
}

static void add_name(struct functions *found, const char *symbol, const char *module)
{
	struct strbuf name = {};
	void **slot;

	strbuf_printf(&name, "%s%s%s", or_empty(module), module ? ":" : "", symbol);
	slot = map_slot(&found->by_name, name.data, name.len);
	if (!*slot) {
		*slot = arena_strdup(&found->arena, name.data);
		*arena_push(&found->arena, found->names, found->count) = *slot;
	}
	strbuf_release(&name);
}

/* A line is "ADDRESS TYPE SYMBOL", and perhaps "[MODULE]". */
static void add_if_matching(struct functions *found, const struct selector *selector, char *line)
{
	char *rest;
	const char *type = strtok_r(line, " ", &rest) ? strtok_r(NULL, " ", &rest) : NULL;
	struct callsite at = { .kind = "call" };

	at.site = strtok_r(NULL, " \t", &rest);
	at.module = strtok_r(NULL, " \t[]", &rest);
	if (type && at.site && is_function(type, at.site, at.module) &&
	    selector_matches(selector, &at))
		add_name(found, at.site, at.module);
}

int functions_find(struct functions *found, const char *dir, const char *pattern)
{
	char *func = arena_strdup(&found->arena, pattern);
	char *module = strchr(func, ':') ? strsep(&func, ":") : NULL;
	struct selector selector = {};
	struct lines lines;
	int ret;

	if (selector_add(&selector, "func", func) ||
	    (module && selector_add(&selector, "module", module)))
		return -1;
	if (lines_open_in(&lines, dir, "../kallsyms"))
		return -1;
	while ((ret = lines_next(&lines)) > 0)
		add_if_matching(found, &selector, lines.text);
	lines_close(&lines);
	return ret;
}

void functions_release(struct functions *found)
{
	map_release(&found->by_name);
	arena_release(&found->arena);
}
