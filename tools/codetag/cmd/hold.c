// SPDX-License-Identifier: GPL-2.0
/* Keeps a file's rules in force. The kernel drops them when we end, however that is. */
#include <errno.h>
#include <strings.h>
#include <unistd.h>

#include "input/run.h"
#include "probes/follow.h"
#include "proc/absent-code.h"
#include "proc/control.h"
#include "proc/live.h"
#include "util/strbuf.h"
#include "util/units.h"

struct rule_line {
	u64 number;
	const char *text;
};

struct holder {
	const char *dir, *name;
	/* Read once, since the file may be half edited when the module comes back. */
	struct rule_line *rules;
	size_t count;
	struct arena arena;
	int control;		/* -1 while the module is away */
	struct follower follower;
};

static int add_rule(struct holder *holder, const struct lines *lines)
{
	struct strbuf text = {};

	if (strlen(lines->text) != lines->len)
		return fail("%s:%llu: a byte is NUL" CURE("is this the right file?"), lines->name,
			    lines->number);
	strbuf_printf(&text, "%s\n", lines->text);
	*arena_push(&holder->arena, holder->rules, holder->count) = (struct rule_line){
		lines->number, arena_strdup(&holder->arena, text.data)
	};
	strbuf_release(&text);
	return 0;
}

/* To the kernel, a CR ends a comment too. */
static bool is_comment(const char *line)
{
	return *line == '#' && !strchr(line, '\r');
}

static int read_rules(struct holder *holder, const char *path)
{
	struct lines lines;
	int ret;

	if (lines_open(&lines, path))
		return -1;
	holder->name = arena_strdup(&holder->arena, lines.name);
	do {
		ret = lines_next(&lines);
	} while (ret > 0 && (is_comment(lines.text) || !add_rule(holder, &lines)));
	lines_close(&lines);
	return ret ? -1 : 0;
}

/*
 * Whether "later" may help. A module that is loaded and lacks the function will not grow one.
 * A program may, and whoever owns its file must not be able to stop the service.
 */
static bool can_wait(const struct holder *holder, const char *command)
{
	char *copy = must(strdup(command)), *rest, *module;
	struct selector selector = {};
	bool can = strcasestr(command, "cgroup");

	if (!strcasecmp(or_empty(strtok_r(copy, " \t", &rest)), "probe")) {
		module = strtok_r(NULL, " \t'\":", &rest);
		can = *or_empty(module) == '/' || (!selector_add(&selector, "module", module) &&
						   module_is_absent(holder->dir, module));
	}
	free(copy);
	return can;
}

/* Nobody is there to start a service again once its cgroup or its module has come. */
static int write_command(struct holder *holder, u64 number, const char *command)
{
	struct strbuf later = {}, reason = {};
	int ret = 0;

	if (!control_write_to(holder->control, holder->dir, command))
		return 0;
	strbuf_puts(&reason, failure());
	strbuf_printf(&later, "%s later\n", command);
	/* One file serves all of a machine's kernels, and what one lacks must not cost the rest. */
	if (strstr(reason.data, "': expected a kernel built with "))
		warn("warning: %s:%llu is left out: %s", holder->name, number, reason.data);
	else if (!can_wait(holder, command) || write(holder->control, later.data, later.len) < 0)
		ret = fail("%s:%llu: %s", holder->name, number, reason.data);
	strbuf_release(&later);
	strbuf_release(&reason);
	return ret;
}

static int write_line(struct holder *holder, const struct rule_line *line)
{
	char *copy, *rest, *command;
	int ret = 0;

	if (!control_write_to(holder->control, holder->dir, line->text))
		return 0;
	/* Nothing of it has been applied. */
	copy = must(strdup(line->text));
	for (rest = copy; !ret && (command = control_cut_command(&rest));)
		ret = write_command(holder, line->number, command);
	free(copy);
	return ret;
}

/* The rows of requests come with their programs. The follower warns of a program's probe. */
static bool needs_no_site(const char *command, const struct selector *selector)
{
	return after_prefix(command, "ledger ") || after_prefix(command, "user_stacks ") ||
	       after_prefix(command, "probe /") || selector_is_for_programs(selector);
}

static void warn_if_idle(const struct holder *holder, const struct listed_rule *rule)
{
	char *copy = must(strdup(rule->command));
	struct selector selector = {};

	/* It fails at the rule's action, and has all the selectors by then. */
	selector_parse(&selector, copy);
	if (rule->is_for_later && !after_prefix(rule->command, "probe /"))
		warn("warning: %s: '%s' waits for %s", holder->name, rule->command,
		     after_prefix(rule->command, "probe ") ? "its module, which is not loaded" :
		     "its cgroup, which does not exist yet");
	else if (!needs_no_site(rule->command, &selector) &&
		 (!rule->nr_sites || selector_names_absent_code(holder->dir, &selector)))
		warn("warning: %s: '%s' matches no site now; it stays for modules to come",
		     holder->name, rule->command);
	free(copy);
}

/* A typo looks like something that is yet to come, so each is named. */
static void warn_of_idle_rules(const struct holder *holder)
{
	struct listed_rule rule;
	struct lines lines;

	if (live_open_lines(&lines, holder->dir, "control"))
		return;
	while (control_next(&lines, &rule) > 0)
		if (streq(or_empty(rule.held_pid), format_count(getpid()).text))
			warn_if_idle(holder, &rule);
	lines_close(&lines);
}

/* The kernel does not say in which line of a write it found fault, so each gets its own. */
static int apply(struct holder *holder)
{
	holder->control = control_hold(holder->dir);
	if (holder->control < 0)
		return -1;
	for (size_t i = 0; i < holder->count; i++)
		if (write_line(holder, &holder->rules[i]))
			return -1;
	warn_of_idle_rules(holder);
	follower_check(&holder->follower, holder->control);
	return 0;
}

/* An open file does not pin the module. Once that has left, procfs fails each write. */
static int follow_changes(struct holder *holder)
{
	if (holder->control >= 0 && write(holder->control, "\n", 1) < 0 && errno == EIO) {
		warn("the module was unloaded; the rules will come back with it");
		close(holder->control);
		holder->control = -1;
	}
	if (holder->control >= 0)
		follower_check(&holder->follower, holder->control);
	if (holder->control >= 0 || !live_has(holder->dir, "control"))
		return 0;
	if (apply(holder))
		return -1;
	warn("the rules of %s are in force again", holder->name);
	return 0;
}

static int hold(struct holder *holder, const struct options *opts)
{
	struct run run;
	int ret;

	run_prepare(&run, opts);
	ret = apply(holder) ?: run_start(&run);
	while (!ret && run_wait(&run, monotonic_ns() + FOLLOW_INTERVAL_NS))
		ret = follow_changes(holder);
	if (ret && run.pid)
		kill(run.pid, SIGTERM);
	return run_finish(&run, ret) ?: run.status;
}

static int run_hold(struct options *opts)
{
	struct holder holder = { .dir = opts->proc, .control = -1, .follower.dir = opts->proc };
	int ret = read_rules(&holder, opts->operands[0]) ?: hold(&holder, opts);

	if (holder.control >= 0)
		close(holder.control);
	follower_release(&holder.follower);
	arena_release(&holder.arena);
	return ret;
}

const struct command cmd_hold = {
	.name = "hold",
	.operands = "FILE",
	.summary = "Keep the rules in FILE in force, for as long as this runs",
	.options = BIT(OPT_DURATION) | BIT(OPT_PROC),
	.min_operands = 1,
	.max_operands = 1,
	.no_selectors = true,
	.run = run_hold,
};
