/* SPDX-License-Identifier: GPL-2.0 */
/* The command line. An option means the same in every subcommand that takes it. */
#ifndef CODETAG_OPTIONS_H
#define CODETAG_OPTIONS_H

#include "model/selector.h"
#include "util/times.h"

/* The options that are shared, in the order of --help. */
enum option_id {
	OPT_INPUT,
	OPT_SINCE,		/* these two come with OPT_INPUT */
	OPT_UNTIL,
	OPT_LAST,
	OPT_DURATION,
	OPT_INTERVAL,
	OPT_COUNT,
	OPT_ENABLE,
	OPT_BLAME,		/* these two come with OPT_ENABLE */
	OPT_PROBE,
	OPT_ALL,
	OPT_SORT,
	OPT_REVERSE,
	OPT_TOP,
	OPT_COLUMNS,
	OPT_PERCENTILE,
	OPT_PARTS,
	OPT_NS,
	OPT_LABEL,
	OPT_OWN,		/* stands for the subcommand's own_options */
	OPT_FORMAT,
	OPT_VMLINUX,
	OPT_OUTPUT,
	OPT_APPEND,
	OPT_FORCE,
	OPT_PROC,
	OPT_HELP,
	NR_OPTIONS
};

/* For a subcommand that reads the kernel now, over an interval, or a recording. */
#define SOURCE_OPTIONS (BIT(OPT_INPUT) | BIT(OPT_LAST) | BIT(OPT_DURATION) | BIT(OPT_ENABLE) | \
			BIT(OPT_VMLINUX) | BIT(OPT_OUTPUT) | BIT(OPT_PROC))

#define MAX_OPERANDS 3

/* Values that are separated by commas, or given by repeating the option. */
struct word_list {
	char **words;
	size_t count;
};

/* Unix times. diff takes one for each side; elsewhere the last counts. */
struct moments {
	u64 first_ns, last_ns;
	size_t count;
};

/* What an option's value is stored as. */
enum value_type {
	VALUE_NONE,
	VALUE_TEXT,		/* const char * */
	VALUE_INPUT,		/* the same, for a file that --output must not replace */
	VALUE_LIST,		/* struct word_list */
	VALUE_NUMBER,		/* u64 */
	VALUE_DURATION,		/* u64, in ns */
	VALUE_SIZE,		/* u64, in bytes */
	VALUE_MOMENT,		/* struct moments */
};

struct option_spec {
	const char *name;
	char letter;
	const char *help;
	const char *value_name;
	enum value_type type;
	void *value;
	bool *given;		/* may be NULL */
};

struct options {
	const struct command *command;
	struct arena arena;
	unsigned int given;			/* a bit for each option_id */
	struct selector selector;
	const char *operands[MAX_OPERANDS];
	size_t nr_operands;
	struct word_list inputs;		/* the values of type VALUE_INPUT */
	char **argv;				/* what follows "--", or NULL */

	const char *input, *output, *proc, *sort, *format, *vmlinux, *label;
	struct word_list enable, probes, columns, percentiles;
	u64 duration_ns, interval_ns, count, top, parts;
	struct moments since, until;
	u64 now_ns;				/* that those are relative to */

	FILE *out;				/* standard output, or --output */
};

/* A subcommand that takes --duration also takes "-- COMMAND". */
struct command {
	const char *name;
	const char *operands;		/* for the usage line */
	const char *summary;
	unsigned int options;		/* a bit for each option_id */
	const struct option_spec *own_options;	/* with an empty one at the end, or NULL */
	size_t min_operands, max_operands;
	bool writes_rule;		/* the kernel judges the selectors */
	bool no_selectors;
	bool shows_blame;		/* so --enable splits by blame too */
	bool opens_output;		/* by itself */
	/* Returns the exit status, or -1 after fail(). */
	int (*run)(struct options *opts);
};

/* There is one command line, so the next call reuses the result. @argv[0] is not looked at. */
struct options *options_parse(const struct command *command, int argc, char **argv);
void options_help(const struct command *command);

static inline bool has_option(const struct options *opts, enum option_id id)
{
	return opts->given & BIT(id);
}

static inline bool wants_window(const struct options *opts)
{
	return opts->since.count || opts->until.count;
}

static inline struct window options_window(const struct options *opts)
{
	return (struct window){ opts->since.last_ns,
				opts->until.count ? opts->until.last_ns : U64_MAX };
}

static inline bool wants_interval(const struct options *opts)
{
	return opts->duration_ns || opts->argv;
}

/* An option that changes the kernel's rules for this run, or NULL. */
static inline const char *borrowing_option(const struct options *opts)
{
	if (opts->enable.count)
		return "--enable";
	if (opts->probes.count)
		return "--probe";
	return has_option(opts, OPT_BLAME) ? "--blame" : NULL;
}

/* Tasks with nothing to do would fill the top of every table. */
static inline bool hides_idle(const struct options *opts)
{
	return !has_option(opts, OPT_ALL) && !opts->argv && selector_is_empty(&opts->selector);
}

#endif
