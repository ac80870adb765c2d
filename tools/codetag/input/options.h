/* SPDX-License-Identifier: GPL-2.0 */
/* The command line. An option means the same in every subcommand that takes it. */
#ifndef CODETAG_OPTIONS_H
#define CODETAG_OPTIONS_H

#include "selector.h"

enum option_id {
	OPT_INPUT,
	OPT_LAST,
	OPT_DURATION,
	OPT_INTERVAL,
	OPT_COUNT,
	OPT_ENABLE,
	OPT_ALL,
	OPT_SORT,
	OPT_REVERSE,
	OPT_TOP,
	OPT_COLUMNS,
	OPT_PERCENTILE,
	OPT_PARTS,
	OPT_NS,
	OPT_FINE,
	OPT_BY_PROCESS,
	OPT_TRANS,
	OPT_SYSTEM_WIDE,
	OPT_SUMMARY,
	OPT_BUFFER,
	OPT_FAIL_OVER,
	OPT_MIN_COUNT,
	OPT_FORMAT,
	OPT_LABELS,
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

#define MAX_OPERANDS 2

/* Values that are separated by commas, or given by repeating the option. */
struct word_list {
	char **words;
	size_t count;
};

struct options {
	const struct command *command;
	unsigned int given;			/* a bit for each option_id */
	struct selector selector;
	const char *operands[MAX_OPERANDS];
	size_t nr_operands;
	char **argv;				/* what follows "--", or NULL */

	const char *input, *output, *proc, *sort, *format, *trans, *vmlinux;
	struct word_list enable, columns, percentiles, fail_over, labels;
	u64 duration_ns, interval_ns, count, top, parts, min_count, buffer_kib;

	FILE *out;				/* standard output, or --output */
};

/* A subcommand that takes --duration also takes "-- COMMAND". */
struct command {
	const char *name;
	const char *operands;		/* for the usage line */
	const char *summary;
	unsigned int options;
	size_t min_operands, max_operands;
	bool writes_rule;		/* the kernel judges the selectors */
	bool no_selectors;
	bool opens_output;		/* by itself */
	/* Returns the exit status, or -1 after fail(). */
	int (*run)(struct options *opts);
};

extern const struct command cmd_report, cmd_top, cmd_hist, cmd_pending, cmd_outliers;
extern const struct command cmd_reasons, cmd_flow, cmd_record, cmd_diff, cmd_export, cmd_html;
extern const struct command cmd_on, cmd_off, cmd_reset, cmd_threshold, cmd_split, cmd_filter;
extern const struct command cmd_forget, cmd_enable, cmd_disable;

/* @argv[0] is not looked at. */
int options_parse(struct options *opts, const struct command *command, int argc, char **argv);
void options_help(const struct command *command);

static inline bool has_option(const struct options *opts, enum option_id id)
{
	return opts->given & BIT(id);
}

static inline bool wants_interval(const struct options *opts)
{
	return opts->duration_ns || opts->argv;
}

/* Tasks with nothing to do would fill the top of every table. */
static inline bool hides_idle(const struct options *opts)
{
	return !has_option(opts, OPT_ALL) && !opts->argv && selector_is_empty(&opts->selector);
}

#endif
