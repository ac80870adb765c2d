// SPDX-License-Identifier: GPL-2.0
/* A command line, one argument a line: options, durations, columns and selectors. */
#include <getopt.h>

#include "cmd/commands.h"
#include "fuzz.h"
#include "output/view.h"

#define MAX_ARGUMENTS 32

static void use_selector(const struct selector *selector)
{
	static const struct callsite at = {
		.kind = "wait", .file = "fs/a.c", .func = "f", .module = "m-x", .name = "\\141",
		.site = "a.isra.0+0x1;b[m];?",
	};
	struct strbuf command = {};

	selector_matches(selector, &at);
	selector_format(&command, selector);
	if (strpbrk(strbuf_text(&command), ";#\n\r\t"))
		abort();
	strbuf_release(&command);
}

int fuzz_one(const char *data, size_t size)
{
	char *text = must(strndup(data, size)), *rest = text;
	char *argv[MAX_ARGUMENTS + 1] = { "codetag" };
	struct options *opts;
	struct view view;
	int argc = 1;

	while (rest && argc < MAX_ARGUMENTS)
		argv[argc++] = strsep(&rest, "\n");
	optind = 0;
	opts = options_parse(&cmd_report, argc, argv);
	if (opts && !view_init(&view, opts, NULL))
		use_selector(&opts->selector);
	free(text);
	return 0;
}
