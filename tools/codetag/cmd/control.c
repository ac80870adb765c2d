// SPDX-License-Identifier: GPL-2.0
/* The subcommands that are one action of /proc/latency/control, under the same name. */
#include "input/live.h"
#include "input/rules.h"
#include "util/units.h"

static void warn_no_site(const struct options *opts, const char *consequence)
{
	const char *const *values = opts->selector.values;

	warn("warning: no site matches%s%s", consequence,
	     values[SELECT_KIND] && (values[SELECT_FUNC] || values[SELECT_MODULE]) ?
	     "; the kernel selects rows without a file by kind alone" : "");
}

static int write_action(struct options *opts)
{
	struct strbuf line = {};
	int ret;

	selector_format(&line, &opts->selector);
	control_word(&line, opts->command->name);
	for (size_t i = 0; i < opts->nr_operands; i++)
		control_word(&line, opts->operands[i]);
	line.data[line.len - 1] = '\n';
	ret = rules_write(opts->proc, line.data);
	strbuf_release(&line);
	return ret;
}

/* The new rule is the last one, and its comment counts the sites that it reaches. */
static int write_rule(struct options *opts)
{
	u64 nr_sites = U64_MAX;
	struct lines lines;
	int ret;

	if (write_action(opts) || live_open_lines(&lines, opts->proc, "control"))
		return -1;
	while ((ret = lines_next(&lines)) > 0) {
		const char *comment = strstr(lines.text, " # ");

		if (!comment || !scan_u64(comment + strlen(" # "), &nr_sites))
			nr_sites = U64_MAX;
	}
	lines_close(&lines);
	if (!nr_sites)
		warn_no_site(opts, " now, but the rule stays for modules that are loaded later");
	return ret;
}

/* A reset is not stored, so the kernel gives no count. */
static int write_reset(struct options *opts)
{
	struct snapshot snap = {};
	bool found = false;
	int ret;

	if (write_action(opts))
		return -1;
	if (selector_is_empty(&opts->selector))
		return 0;
	ret = selector_compile(&opts->selector) ?:
	      live_read(opts->proc, BIT(PROC_SITES), &snap, NULL);
	for (size_t i = 0; !ret && !found && i < snap.nr_sites; i++)
		found = selector_matches(&opts->selector, &snap.sites[i]->at);
	if (!ret && !found)
		warn_no_site(opts, ", so nothing was reset");
	snapshot_release(&snap);
	return ret;
}

#define ACTION(action, function) \
	.name = #action, .run = (function), .options = BIT(OPT_PROC), .writes_rule = true

const struct command cmd_on = {
	ACTION(on, write_rule),
	.summary = "Turn sites or a kind on",
};

const struct command cmd_off = {
	ACTION(off, write_rule),
	.summary = "Turn sites or a kind off",
};

const struct command cmd_reset = {
	ACTION(reset, write_reset),
	.summary = "Zero rows, for every reader",
};

const struct command cmd_threshold = {
	ACTION(threshold, write_rule),
	.summary = "Keep the events that take longer, as outliers",
	.operands = "TIME|off",
	.min_operands = 1,
	.max_operands = 1,
};

const struct command cmd_split = {
	ACTION(split, write_rule),
	.summary = "Give each CPU, task or cgroup its own part of a row",
	.operands = "cpu|task|cgroup [DEPTH]|off",
	.min_operands = 1,
	.max_operands = 2,
};

const struct command cmd_filter = {
	ACTION(filter, write_rule),
	.summary = "Count only the events of a process, a cgroup or some CPUs",
	.operands = "pid N|cgroup PATH|cpu LIST|off",
	.min_operands = 1,
	.max_operands = 2,
};

const struct command cmd_forget = {
	ACTION(forget, write_action),
	.summary = "Drop the rules that have exactly these selectors",
};

const struct command cmd_enable = {
	ACTION(enable, write_action),
	.summary = "Turn the master switch on",
	.no_selectors = true,
};

const struct command cmd_disable = {
	ACTION(disable, write_action),
	.summary = "Turn the master switch off",
	.no_selectors = true,
};
