// SPDX-License-Identifier: GPL-2.0
/* The subcommands that are one action of /proc/latency/control, under the same name. */
#include <strings.h>
#include <unistd.h>

#include "input/options.h"
#include "probes/follow.h"
#include "proc/absent-code.h"
#include "proc/control.h"
#include "proc/live.h"

#define NO_SITE "warning: no site matches"

static int write_action(struct options *opts)
{
	struct strbuf line = {};
	int ret;

	selector_format(&line, &opts->selector);
	control_word(&line, opts->command->name);
	for (size_t i = 0; i < opts->nr_operands; i++)
		control_word(&line, opts->operands[i]);
	line.data[line.len - 1] = '\n';
	ret = control_write(opts->proc, line.data);
	strbuf_release(&line);
	return ret;
}

/* The new rule is the last one that nobody holds. */
static int write_rule(struct options *opts)
{
	u64 nr_sites = U64_MAX;
	struct listed_rule rule;
	struct lines lines;
	int ret;

	if (write_action(opts) || live_open_lines(&lines, opts->proc, "control"))
		return -1;
	while ((ret = control_next(&lines, &rule)) > 0)
		if (!rule.held_pid && !after_prefix(rule.command, "probe "))
			nr_sites = rule.nr_sites;
	lines_close(&lines);
	if (!selector_is_for_programs(&opts->selector) &&
	    (!nr_sites || selector_names_absent_code(opts->proc, &opts->selector)))
		warn(NO_SITE " now, but the rule stays for modules that are loaded later");
	return ret;
}

/* A reset is not stored, so the kernel gives no count. */
static int write_reset(struct options *opts)
{
	struct snapshot snap = {};
	int unread, ret;

	if (selector_is_empty(&opts->selector))
		return write_action(opts);
	/* Afterwards the rows are gone. The kernel's refusal matters more than ours. */
	unread = live_read(opts->proc, TABLE_FILES | BIT(PROC_SITES), &snap, NULL);
	ret = write_action(opts) ?: selector_compile(&opts->selector) ?: unread;
	if (!ret && !selector_reaches_a_row(&opts->selector, &snap))
		warn(NO_SITE ", so nothing was reset");
	snapshot_release(&snap);
	return ret;
}

static bool is_unheld_probe(const struct listed_rule *rule, const void *probe)
{
	return !rule->held_pid && streq(probe_of_rule(rule).text, probe);
}

static int write_and_place(const char *dir, int control, const struct placement *placement)
{
	bool is_new = !control_has_rule(dir, is_unheld_probe, placement->probe);

	if (control_write_probe(control, dir, "probe", placement->probe, true))
		return -1;
	if (!placement_give(placement, control))
		return 0;
	if (is_new)
		control_write_probe(control, dir, "unprobe", placement->probe, false);
	return -1;
}

static int probe_program(const char *dir, const char *probe)
{
	struct placement placement;
	int control = placement_find(&placement, probe) ?: control_open(dir);
	int ret = control < 0 ? -1 : write_and_place(dir, control, &placement);

	if (control >= 0)
		close(control);
	placement_release(&placement);
	return ret;
}

static int write_probe_action(struct options *opts)
{
	if (is_program_probe(opts->operands[0]))
		opts->operands[0] = arena_strdup(&opts->arena,
						 probe_made_absolute(opts->operands[0]).text);
	return write_action(opts);
}

static int write_probe(struct options *opts)
{
	struct filename probe = probe_made_absolute(opts->operands[0]);
	bool later = opts->nr_operands > 1, waits = later && probe_lacks_program(probe.text);

	if (!is_program_probe(opts->operands[0]))
		return write_action(opts);
	if (later && strcasecmp(opts->operands[1], "later") != 0)
		return fail("expected 'later' or nothing, not '%s'"
			    CURE("put a name that has spaces in quotes"), opts->operands[1]);
	if (waits ? write_probe_action(opts) : probe_program(opts->proc, probe.text))
		return -1;
	if (!probes_are_followed(opts->proc))
		warn("warning: nothing will probe %s" CURE("start codetag.service or codetag hold"),
		     waits ? "the program when it comes" : "the next build after an upgrade");
	return 0;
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
	.summary = "Split rows by cpu, task, comm, blame or [blame] cgroup [DEPTH]",
	.operands = "KEY|off",
	.min_operands = 1,
	.max_operands = 3,
};

const struct command cmd_filter = {
	ACTION(filter, write_rule),
	.summary = "Count only the events of a process, a cgroup or some CPUs",
	.operands = "pid N|cgroup PATH|cpu LIST|off",
	.min_operands = 1,
	.max_operands = 3,
};

const struct command cmd_probe = {
	ACTION(probe, write_probe),
	.summary = "Time every call of a function, or from mark to mark",
	.operands = "[MODULE:|/PATH:]FUNC|/PATH:MARKS [later]",
	.min_operands = 1,
	.max_operands = 2,
	.no_selectors = true,
};

const struct command cmd_unprobe = {
	ACTION(unprobe, write_probe_action),
	.summary = "Stop what probe has started",
	.operands = "PROBE",
	.min_operands = 1,
	.max_operands = 1,
	.no_selectors = true,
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
