// SPDX-License-Identifier: GPL-2.0
#include <getopt.h>

#include "live.h"
#include "options.h"
#include "units.h"

/* What getopt_long() returns for an operand, and for the first long option. */
#define OPERAND		1
#define FIRST_LONG	256

enum value_type { FLAG, TEXT, LIST, NUMBER, DURATION };

struct option_spec {
	const char *name;
	char letter;
	const char *help;
	const char *value;
	enum value_type type;
	size_t offset;
};

#define AT(member) offsetof(struct options, member)

static const struct option_spec specs[NR_OPTIONS] = {
	[OPT_INPUT] = { "input", 'i', "read a recording, not the kernel; - is stdin",
			"FILE", TEXT, AT(input) },
	[OPT_LAST] = { "last", 0, "use the totals in a recording's last snapshot" },
	[OPT_DURATION] = { "duration", 'd', "cover only the next TIME, such as 10s",
			   "TIME", DURATION, AT(duration_ns) },
	[OPT_INTERVAL] = { "interval", 'I', "time between snapshots (default 1s)",
			   "TIME", DURATION, AT(interval_ns) },
	[OPT_COUNT] = { "count", 'c', "stop after N snapshots", "N", NUMBER, AT(count) },
	[OPT_ENABLE] = { "enable", 'e', "turn these kinds on for this run only",
			 "KINDS", LIST, AT(enable) },
	[OPT_ALL] = { "all", 'a', "show idle waits (iwait, isleep) too" },
	[OPT_SORT] = { "sort", 's', "sort by this column (default total)",
		       "COLUMN", TEXT, AT(sort) },
	[OPT_REVERSE] = { "reverse", 'r', "reverse the order" },
	[OPT_TOP] = { "top", 'n', "show only the first N; 0 shows all", "N", NUMBER, AT(top) },
	[OPT_COLUMNS] = { "columns", 'C', "count,rate,interval,total,share,min,mean,stddev,pN,max",
			  "LIST", LIST, AT(columns) },
	[OPT_PERCENTILE] = { "percentile", 'p', "add columns for percentiles, such as 75,99.99",
			     "LIST", LIST, AT(percentiles) },
	[OPT_PARTS] = { "parts", 0, "show N parts of each split (default 10)",
			"N", NUMBER, AT(parts) },
	[OPT_NS] = { "ns", 0, "print times as whole nanoseconds" },
	[OPT_FINE] = { "fine", 0, "a line for each bucket, not each power of two" },
	[OPT_BY_PROCESS] = { "by-process", 'P', "a table for each process" },
	[OPT_TRANS] = { "trans", 't', "try this latencytop.trans file first",
			"FILE", TEXT, AT(trans) },
	[OPT_SYSTEM_WIDE] = { "system-wide", 'S', "follow all tasks, not only those of COMMAND" },
	[OPT_SUMMARY] = { "summary", 0, "print only the summary by callsite" },
	[OPT_BUFFER] = { "buffer", 'b', "trace buffer for each CPU (default 4096)",
			 "KIB", NUMBER, AT(buffer_kib) },
	[OPT_FAIL_OVER] = { "fail-over", 0, "exit 1 if a column grew by more, as in p99=20%",
			    "LIMITS", LIST, AT(fail_over) },
	[OPT_MIN_COUNT] = { "min-count", 0, "judge only rows with N events on both sides",
			    "N", NUMBER, AT(min_count) },
	[OPT_FORMAT] = { "format", 'f', "the output format", "FORMAT", TEXT, AT(format) },
	[OPT_LABELS] = { "labels", 'l', "more Prometheus labels: line,stack,task,cpu",
			 "LIST", LIST, AT(labels) },
	[OPT_VMLINUX] = { "vmlinux", 'k', "turn symbol+offset into file:line",
			  "FILE", TEXT, AT(vmlinux) },
	[OPT_OUTPUT] = { "output", 'o', "write to FILE", "FILE", TEXT, AT(output) },
	[OPT_APPEND] = { "append", 0, "add to a recording that exists" },
	[OPT_FORCE] = { "force", 0, "replace a file that exists" },
	[OPT_PROC] = { "proc", 0, "use DIR in place of " PROC_DIR, "DIR", TEXT, AT(proc) },
	[OPT_HELP] = { "help", 'h', "show this help" },
};

static const struct {
	enum option_id one, other;
} conflicts[] = {
	{ OPT_INPUT, OPT_DURATION },
	{ OPT_INPUT, OPT_ENABLE },
	{ OPT_APPEND, OPT_FORCE },
};

static bool takes(const struct command *command, enum option_id id)
{
	return (command->options | BIT(OPT_HELP)) & BIT(id);
}

static void add_words(struct word_list *list, const char *text)
{
	while (text) {
		const char *end = strchrnul(text, ',');

		list->words = grow(list->words, list->count, sizeof(*list->words));
		list->words[list->count++] = must(strndup(text, end - text));
		text = *end ? end + 1 : NULL;
	}
}

static int set_option(struct options *opts, enum option_id id, const char *text)
{
	const struct option_spec *spec = &specs[id];
	void *value = (char *)opts + spec->offset;

	opts->given |= BIT(id);
	if (spec->type == TEXT)
		*(const char **)value = text;
	if (spec->type == LIST)
		add_words(value, text);
	if (spec->type == NUMBER && !parse_u64(text, value))
		return fail("bad --%s '%s'; expected a whole number", spec->name, text);
	if (spec->type == DURATION && (!parse_duration(text, value) || !*(u64 *)value))
		return fail("bad --%s '%s'"
			    CURE("expected a time above 0 with a unit, such as 500ms, 10s or 2min"),
			    spec->name, text);
	return 0;
}

static int add_operand(struct options *opts, const char *word, char **argv)
{
	const struct command *command = opts->command;

	if (!selector_is_keyword(word) && opts->nr_operands < command->max_operands) {
		opts->operands[opts->nr_operands++] = word;
		return 0;
	}
	if (command->no_selectors)
		return fail("%s takes no selector and no operand; leave out '%s'", command->name,
			    word);
	if (!argv[optind] || streq(argv[optind], "--"))
		return selector_add(&opts->selector, word, NULL);
	return selector_add(&opts->selector, word, argv[optind++]);
}

static enum option_id find_option(int code)
{
	for (int id = 0; id < NR_OPTIONS; id++)
		if (code == FIRST_LONG + id || code == specs[id].letter)
			return id;
	return NR_OPTIONS;
}

static int read_arguments(struct options *opts, int argc, char **argv)
{
	struct option longs[NR_OPTIONS + 1] = {}, *next = longs;
	char letters[2 * NR_OPTIONS + 3] = "-:", *letter = letters + 2;
	const char *name = opts->command->name;

	for (int id = 0; id < NR_OPTIONS; id++) {
		const struct option_spec *spec = &specs[id];

		if (!takes(opts->command, id))
			continue;
		*next++ = (struct option){ spec->name, spec->type != FLAG, NULL, FIRST_LONG + id };
		if (spec->letter)
			*letter++ = spec->letter;
		if (spec->letter && spec->type != FLAG)
			*letter++ = ':';
	}
	for (;;) {
		const char *word = argv[optind];
		int code = getopt_long(argc, argv, letters, longs, NULL);
		enum option_id id = find_option(code);

		if (code == -1) {
			opts->argv = word ? argv + optind : NULL;
			return 0;
		}
		if (code == ':')
			return fail("%s needs a value; see codetag %s --help", word, name);
		if (code != OPERAND && id == NR_OPTIONS)
			return fail("%s does not take %s; see codetag %s --help", name, word, name);
		if (code == OPERAND ? add_operand(opts, optarg, argv) :
				      set_option(opts, id, optarg))
			return -1;
	}
}

static int check_combination(const struct options *opts)
{
	const struct command *command = opts->command;

	if (opts->nr_operands < command->min_operands)
		return fail("an operand is missing; expected codetag %s %s", command->name,
			    command->operands);
	for (size_t i = 0; i < ARRAY_SIZE(conflicts); i++)
		if (has_option(opts, conflicts[i].one) && has_option(opts, conflicts[i].other))
			return fail("--%s and --%s do not go together; leave one out",
				    specs[conflicts[i].one].name, specs[conflicts[i].other].name);
	if (!opts->argv)
		return 0;
	if (!takes(command, OPT_DURATION))
		return fail("%s runs no COMMAND; leave out the --", command->name);
	if (!*opts->argv)
		return fail("a COMMAND is missing after --");
	if (opts->input || opts->duration_ns)
		return fail("a COMMAND does not go with --input or --duration; leave one out");
	return 0;
}

int options_parse(struct options *opts, const struct command *command, int argc, char **argv)
{
	*opts = (struct options){
		.command = command,
		.proc = PROC_DIR,
		.sort = "total",
		.interval_ns = NSEC_PER_SEC,
		.parts = 10,
		.buffer_kib = 4096,
		.out = stdout,
	};
	if (read_arguments(opts, argc, argv))
		return -1;
	if (has_option(opts, OPT_HELP))
		return 0;
	if (check_combination(opts))
		return -1;
	return command->writes_rule ? 0 : selector_compile(&opts->selector);
}

void options_help(const struct command *command)
{
	printf("Usage: codetag %s%s%s [OPTION...]%s%s\n\n%s.\n\nOptions:\n", command->name,
	       command->operands ? " " : "", or_empty(command->operands),
	       command->no_selectors ? "" : " [SELECTOR...]",
	       takes(command, OPT_DURATION) ? " [-- COMMAND...]" : "", command->summary);
	for (int id = 0; id < NR_OPTIONS; id++) {
		const struct option_spec *spec = &specs[id];
		int width;

		if (!takes(command, id))
			continue;
		width = spec->letter ? printf("  -%c, ", spec->letter) : printf("      ");
		width += printf("--%s %s", spec->name, or_empty(spec->value));
		printf("%*s%s\n", 25 - width, "", spec->help);
	}
	if (!command->no_selectors)
		puts("\nSelectors, all of which must match:\n"
		     "  file GLOB   line N[-M]   func GLOB   module GLOB   name GLOB   kind GLOB");
}
