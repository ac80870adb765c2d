// SPDX-License-Identifier: GPL-2.0
#include "input/options.h"
#include "proc/control.h"
#include "proc/live.h"
#include "util/units.h"

#define LINE_FORMAT "%6s %7s %-15s %s\n"

static int run_rules(struct options *opts)
{
	size_t count = 0, nr_held = 0, nr_later = 0;
	struct listed_rule rule;
	struct lines lines;
	int ret;

	if (live_open_lines(&lines, opts->proc, "control"))
		return -1;
	fprintf(opts->out, LINE_FORMAT, "sites", "pid", "holder", "rule");
	while ((ret = control_next(&lines, &rule)) > 0) {
		fprintf(opts->out, LINE_FORMAT,
			rule.nr_sites == U64_MAX ? "-" : format_count(rule.nr_sites).text,
			rule.held_pid ?: "-", rule.held_comm ?: "-", rule.command);
		count++;
		nr_held += !!rule.held_pid;
		nr_later += rule.is_for_later;
	}
	lines_close(&lines);
	if (!ret && !count)
		fputs("# No rules: spans and waits are on, and all else is off.\n", opts->out);
	if (nr_later)
		fputs("# A rule that ends in 'later' waits for its cgroup, module or program.\n",
		      opts->out);
	if (nr_held)
		fputs("# A rule that has a holder goes when that process ends.\n", opts->out);
	if (nr_held < count)
		fputs("# codetag forget SELECTORS drops a rule, and codetag unprobe a probe.\n",
		      opts->out);
	return ret;
}

const struct command cmd_rules = {
	.name = "rules",
	.summary = "List the rules and probes in force, and who holds them",
	.options = BIT(OPT_OUTPUT) | BIT(OPT_PROC),
	.no_selectors = true,
	.run = run_rules,
};
