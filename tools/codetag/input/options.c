// SPDX-License-Identifier: GPL-2.0
#include <assert.h>
#include <getopt.h>

#include "input/options.h"
#include "proc/live.h"
#include "recording/archive.h"
#include "util/units.h"

/* What getopt_long() returns for an operand, and for the first long option. */
#define OPERAND		1
#define FIRST_LONG	256
#define OPTIONS_LIMIT	64

static struct options parsed;

static const struct option_spec specs[NR_OPTIONS] = {
	[OPT_INPUT] = { "input", 'i', "read a recording or a directory of them; - is stdin",
			"FILE", VALUE_INPUT, &parsed.input },
	[OPT_SINCE] = { "since", 'S', "from 03:10, yesterday or -2h on, in " ARCHIVE_DIR,
			"WHEN", VALUE_MOMENT, &parsed.since },
	[OPT_UNTIL] = { "until", 'U', "up to then; with -i, both are of that recording",
			"WHEN", VALUE_MOMENT, &parsed.until },
	[OPT_LAST] = { "last", 0, "use the totals in a recording's last snapshot" },
	[OPT_DURATION] = { "duration", 'd', "cover only the next TIME, such as 10s",
			   "TIME", VALUE_DURATION, &parsed.duration_ns },
	[OPT_INTERVAL] = { "interval", 'I', "time between snapshots (default 1s)",
			   "TIME", VALUE_DURATION, &parsed.interval_ns },
	[OPT_COUNT] = { "count", 'c', "stop after N snapshots", "N", VALUE_NUMBER, &parsed.count },
	[OPT_ENABLE] = { "enable", 'e', "turn these kinds on for this run only",
			 "KINDS", VALUE_LIST, &parsed.enable },
	[OPT_BLAME] = { "blame", 'B', "turn on all that makes tasks late, and name culprits" },
	[OPT_PROBE] = { "probe", 0, "time the calls of these functions for this run only",
			"GLOBS", VALUE_LIST, &parsed.probes },
	[OPT_ALL] = { "all", 'a', "show idle waits (iwait, isleep) too" },
	[OPT_SORT] = { "sort", 's', "sort by this column (default total)",
		       "COLUMN", VALUE_TEXT, &parsed.sort },
	[OPT_REVERSE] = { "reverse", 'r', "reverse the order" },
	[OPT_TOP] = { "top", 'n', "show only the first N; 0 shows all",
		      "N", VALUE_NUMBER, &parsed.top },
	[OPT_COLUMNS] = { "columns", 'C', "count,rate,interval,total,share,min,mean,stddev,pN,max",
			  "LIST", VALUE_LIST, &parsed.columns },
	[OPT_PERCENTILE] = { "percentile", 'p', "add columns for percentiles, such as 75,99.99",
			     "LIST", VALUE_LIST, &parsed.percentiles },
	[OPT_PARTS] = { "parts", 0, "show N parts of each split (default 10)",
			"N", VALUE_NUMBER, &parsed.parts },
	[OPT_NS] = { "ns", 0, "print times as whole nanoseconds" },
	[OPT_LABEL] = { "label", 0, "only the outliers of requests with this label",
			"TEXT", VALUE_TEXT, &parsed.label },
	[OPT_FORMAT] = { "format", 'f', "the output format", "FORMAT", VALUE_TEXT, &parsed.format },
	[OPT_VMLINUX] = { "vmlinux", 'k', "debug information: a vmlinux, or a folder with modules",
			  "PATH", VALUE_INPUT, &parsed.vmlinux },
	[OPT_OUTPUT] = { "output", 'o', "write to FILE", "FILE", VALUE_TEXT, &parsed.output },
	[OPT_APPEND] = { "append", 0, "add to a recording that exists" },
	[OPT_FORCE] = { "force", 0, "replace a file that exists" },
	[OPT_PROC] = { "proc", 0, "use DIR in place of " PROC_DIR,
		       "DIR", VALUE_TEXT, &parsed.proc },
	[OPT_HELP] = { "help", 'h', "show this help" },
};

static const struct {
	enum option_id one, other;
} conflicts[] = {
	{ OPT_INPUT, OPT_DURATION },
	{ OPT_INPUT, OPT_ENABLE },
	{ OPT_INPUT, OPT_BLAME },
	{ OPT_INPUT, OPT_PROBE },
	{ OPT_APPEND, OPT_FORCE },
};

static bool takes(const struct command *command, enum option_id id)
{
	if (id == OPT_BLAME || id == OPT_PROBE)
		id = OPT_ENABLE;
	if (id == OPT_SINCE || id == OPT_UNTIL)
		id = OPT_INPUT;
	return (command->options | BIT(OPT_HELP)) & BIT(id);
}

/* The options that a subcommand takes, in the order of --help. */
struct option_list {
	const struct option_spec *specs[OPTIONS_LIMIT];
	enum option_id ids[OPTIONS_LIMIT];
	int count;
};

static void list_option(struct option_list *list, const struct option_spec *spec, enum option_id id)
{
	assert(list->count < OPTIONS_LIMIT);
	list->specs[list->count] = spec;
	list->ids[list->count++] = id;
}

static struct option_list list_options(const struct command *command)
{
	const struct option_spec *own = command->own_options;
	struct option_list list = {};

	for (int id = 0; id < NR_OPTIONS; id++) {
		while (id == OPT_OWN && own && own->name)
			list_option(&list, own++, id);
		if (takes(command, id))
			list_option(&list, &specs[id], id);
	}
	return list;
}

static void add_word(struct word_list *list, const char *word, size_t len)
{
	*arena_push(&parsed.arena, list->words, list->count) =
		arena_strndup(&parsed.arena, word, len);
}

static void add_words(struct word_list *list, const char *text)
{
	while (text) {
		const char *end = strchrnul(text, ',');

		add_word(list, text, end - text);
		text = *end ? end + 1 : NULL;
	}
}

static int add_moment(const struct option_spec *spec, const char *text)
{
	struct moments *moments = spec->value;

	if (parse_moment(text, parsed.now_ns, &moments->last_ns))
		return fail("bad --%s '%s'; %s", spec->name, text, failure());
	if (!moments->count++)
		moments->first_ns = moments->last_ns;
	return 0;
}

static int set_option(const struct option_spec *spec, const char *text)
{
	void *value = spec->value;

	if (spec->given)
		*spec->given = true;
	if (spec->type == VALUE_TEXT || spec->type == VALUE_INPUT)
		*(const char **)value = text;
	if (spec->type == VALUE_INPUT)
		add_word(&parsed.inputs, text, strlen(text));
	if (spec->type == VALUE_LIST)
		add_words(value, text);
	if (spec->type == VALUE_NUMBER && !parse_u64(text, value))
		return fail("bad --%s '%s'; expected a whole number", spec->name, text);
	if (spec->type == VALUE_DURATION && (!parse_duration(text, value) || !*(u64 *)value))
		return fail("bad --%s '%s'"
			    CURE("expected a time above 0 with a unit, such as 500ms, 10s or 2min"),
			    spec->name, text);
	if (spec->type == VALUE_SIZE && (!parse_size(text, value) || !*(u64 *)value))
		return fail("bad --%s '%s'" CURE("expected a size above 0, such as 500M or 1G"),
			    spec->name, text);
	return spec->type == VALUE_MOMENT ? add_moment(spec, text) : 0;
}

/* The shell has made two words of 100 ms. */
static const char *with_unit(const char *word, char **argv)
{
	struct strbuf both = {};

	if (!*word || word[strspn(word, "0123456789.")] || !time_unit_ns(or_empty(argv[optind])))
		return word;
	strbuf_printf(&both, "%s%s", word, argv[optind++]);
	word = arena_strdup(&parsed.arena, both.data);
	strbuf_release(&both);
	return word;
}

static int add_operand(struct options *opts, const char *word, char **argv)
{
	const struct command *command = opts->command;

	if ((command->no_selectors || !selector_is_keyword(word)) &&
	    opts->nr_operands < command->max_operands) {
		opts->operands[opts->nr_operands++] =
			command->writes_rule ? with_unit(word, argv) : word;
		return 0;
	}
	if (command->no_selectors)
		return fail("%s takes no selector and no %soperand; leave out '%s'", command->name,
			    command->max_operands ? "further " : "", word);
	if (!argv[optind] || streq(argv[optind], "--"))
		return selector_add(&opts->selector, word, NULL);
	return selector_add(&opts->selector, word, arena_strdup(&opts->arena, argv[optind++]));
}

static int take_option(struct options *opts, const struct option_list *list, int code,
		       const char *word, char **argv)
{
	const char *name = opts->command->name;

	if (code == ':')
		return fail("%s needs a value; see codetag %s --help", word, name);
	for (int i = 0; i < list->count; i++) {
		if (code != FIRST_LONG + i && code != list->specs[i]->letter)
			continue;
		opts->given |= BIT(list->ids[i]);
		return set_option(list->specs[i], list->specs[i]->type == VALUE_DURATION ?
				  with_unit(optarg, argv) : optarg);
	}
	return fail("%s does not take %s; see codetag %s --help", name, word, name);
}

static int read_arguments(struct options *opts, int argc, char **argv)
{
	const struct option_list list = list_options(opts->command);
	char letters[2 * OPTIONS_LIMIT + 3] = "-:", *letter = letters + 2;
	struct option longs[OPTIONS_LIMIT + 1] = {};

	for (int i = 0; i < list.count; i++) {
		const struct option_spec *spec = list.specs[i];
		bool has_value = spec->type != VALUE_NONE;

		longs[i] = (struct option){ spec->name, has_value, NULL, FIRST_LONG + i };
		if (spec->letter)
			*letter++ = spec->letter;
		if (spec->letter && has_value)
			*letter++ = ':';
	}
	for (;;) {
		const char *word = argv[optind];
		int code = getopt_long(argc, argv, letters, longs, NULL);

		if (code == -1) {
			opts->argv = word ? argv + optind : NULL;
			return 0;
		}
		if (code == OPERAND ? add_operand(opts, optarg, argv) :
				      take_option(opts, &list, code, word, argv))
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
	if (wants_window(opts) && (wants_interval(opts) || borrowing_option(opts)))
		return fail("--since and --until are for what was recorded; leave out %s",
			    borrowing_option(opts) ?: opts->argv ? "the COMMAND" : "--duration");
	if (opts->label && !*opts->label)
		return fail("bad --label ''; expected the text that the program gave its request");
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

struct options *options_parse(const struct command *command, int argc, char **argv)
{
	struct options *opts = &parsed;

	arena_release(&opts->arena);
	*opts = (struct options){
		.command = command,
		.proc = PROC_DIR,
		.sort = "total",
		.interval_ns = NSEC_PER_SEC,
		.parts = 10,
		.now_ns = unix_now_ns(),
		.out = stdout,
	};
	if (read_arguments(opts, argc, argv))
		return NULL;
	if (has_option(opts, OPT_HELP))
		return opts;
	if (check_combination(opts) || (!command->writes_rule && selector_compile(&opts->selector)))
		return NULL;
	if (wants_window(opts) && !opts->input)
		opts->input = ARCHIVE_DIR;
	return opts;
}

void options_help(const struct command *command)
{
	const struct option_list list = list_options(command);

	printf("Usage: codetag %s%s%s [OPTION...]%s%s\n\n%s.\n\nOptions:\n", command->name,
	       command->operands ? " " : "", or_empty(command->operands),
	       command->no_selectors ? "" : " [SELECTOR...]",
	       takes(command, OPT_DURATION) ? " [-- COMMAND...]" : "", command->summary);
	for (int i = 0; i < list.count; i++) {
		const struct option_spec *spec = list.specs[i];
		int width;

		width = spec->letter ? printf("  -%c, ", spec->letter) : printf("      ");
		width += printf("--%s %s", spec->name, or_empty(spec->value_name));
		printf("%*s%s\n", (int)max_u64(sub_sat(25, width), 1), "", spec->help);
	}
	if (!command->no_selectors)
		puts("\nSelectors, all of which must match:\n"
		     "  file GLOB   line N[-M]   func GLOB   module GLOB   name GLOB   kind GLOB");
}
