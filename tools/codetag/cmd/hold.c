// SPDX-License-Identifier: GPL-2.0
/* Keeps a file's rules in force. The kernel drops them when we end, however that is. */
#include <errno.h>
#include <unistd.h>

#include "input/control.h"
#include "input/live.h"
#include "input/run.h"
#include "util/strbuf.h"

#define CHECK_INTERVAL_NS NSEC_PER_SEC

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
};

static int add_rule(struct holder *holder, const struct lines *lines)
{
	struct strbuf text = {};

	if (strlen(lines->text) != lines->len)
		return fail("%s:%llu: a byte is NUL" CURE("is this the right file?"), lines->name,
			    lines->number);
	strbuf_printf(&text, "%s\n", lines->text);
	holder->rules = arena_grow(&holder->arena, holder->rules, holder->count,
				   sizeof(*holder->rules));
	holder->rules[holder->count++] = (struct rule_line){
		lines->number, arena_strdup(&holder->arena, text.data)
	};
	strbuf_release(&text);
	return 0;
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
	} while (ret > 0 && (*lines.text == '#' || !add_rule(holder, &lines)));
	lines_close(&lines);
	return ret ? -1 : 0;
}

static int check_kernel(const char *dir)
{
	struct snapshot status = {};
	int ret = live_read(dir, BIT(PROC_STATUS), &status, NULL);

	if (!ret && kernel_is_first_release(&status))
		ret = fail("this kernel's latency statistics are too old to hold rules"
			   CURE("update them"));
	snapshot_release(&status);
	return ret;
}

/* The kernel does not say in which line of a write it found fault, so each gets its own. */
static int apply(struct holder *holder)
{
	if (check_kernel(holder->dir))
		return -1;
	holder->control = control_open(holder->dir);
	if (holder->control < 0 || control_write_to(holder->control, holder->dir, "hold\n"))
		return -1;
	for (size_t i = 0; i < holder->count; i++)
		if (control_write_to(holder->control, holder->dir, holder->rules[i].text))
			return fail("%s:%llu: %s", holder->name, holder->rules[i].number,
				    failure());
	return 0;
}

/* An open file does not pin the module. Once that has left, procfs fails each write. */
static int follow_module(struct holder *holder)
{
	if (holder->control >= 0 && write(holder->control, "\n", 1) < 0 && errno == EIO) {
		warn("the module was unloaded; the rules will come back with it");
		close(holder->control);
		holder->control = -1;
	}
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
	while (!ret && run_wait(&run, monotonic_ns() + CHECK_INTERVAL_NS))
		ret = follow_module(holder);
	if (ret && run.pid)
		kill(run.pid, SIGTERM);
	return run_finish(&run, ret) ?: run.status;
}

static int run_hold(struct options *opts)
{
	struct holder holder = { .dir = opts->proc, .control = -1 };
	int ret = read_rules(&holder, opts->operands[0]) ?: hold(&holder, opts);

	if (holder.control >= 0)
		close(holder.control);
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
