// SPDX-License-Identifier: GPL-2.0
#include "input/load.h"
#include "output/print.h"
#include "output/user-stacks.h"

#define STACK_INDENT 15

/* So that the table keeps one line for each wait. */
static void print_as_remark(FILE *out, const struct user_stack *stack)
{
	char *text = user_stack_text(stack), *rest;

	for (char *line = text; (line = strtok_r(line, "\n", &rest)); line = NULL)
		fprintf(out, "#%*s%s\n", STACK_INDENT, "", line);
	free(text);
}

/* A task may have several lines and many waiters, and one excuse will do for all tasks. */
static void print_stack_once(FILE *out, struct source *source, struct map *shown, u64 pid)
{
	const struct user_stack *stack = find_task_stack(source->stacks, &source->latest, pid);
	u64 key = stack && stack->nr_frames ? pid : 0;

	if (!stack || map_get(shown, &key, sizeof(key)))
		return;
	*map_slot(shown, &key, sizeof(key)) = shown;
	print_as_remark(out, stack);
}

static void print_waits(const struct options *opts, struct source *source)
{
	const struct snapshot *snap = &source->latest;
	size_t nr_idle = 0, nr_matching = 0;
	struct strbuf line = {};
	struct map shown = {};

	fputs(PENDING_HEADER "\n", opts->out);
	for (size_t i = 0; i < snap->nr_pending; i++) {
		const struct pending *wait = &snap->pending[i];

		if (!selector_matches(&opts->selector, &wait->at))
			continue;
		if (hides_idle(opts) && callsite_is_idle(&wait->at)) {
			nr_idle++;
		} else if (nr_matching++ < (opts->top ?: U64_MAX)) {
			strbuf_reset(&line);
			format_pending(&line, wait, false);
			fprintf(opts->out, "%s\n", line.data);
			if (!pending_is_hung_task(wait))
				continue;
			print_stack_once(opts->out, source, &shown, wait->pid);
			print_stack_once(opts->out, source, &shown, wait->owner);
		}
	}
	if (!nr_matching)
		fputs("# No waits in progress.\n", opts->out);
	if (opts->top && nr_matching > opts->top)
		fprintf(opts->out, "# The first %llu of %zu waits.\n", opts->top, nr_matching);
	print_hidden_idle(opts->out, nr_idle);
	print_losses(opts->out, snap);
	strbuf_release(&line);
	map_release(&shown);
}

static int run_pending(struct options *opts)
{
	struct source source = {
		.files = BIT(PROC_PENDING) | BIT(PROC_STATUS),
		.cumulative = true,
		.shows_user_stacks = true,
	};
	int ret = source_load(&source, opts);

	if (!ret)
		print_waits(opts, &source);
	return source_finish(&source, ret);
}

const struct command cmd_pending = {
	.name = "pending",
	.summary = "List the waits in progress, oldest first",
	.options = BIT(OPT_INPUT) | BIT(OPT_ALL) | BIT(OPT_TOP) | BIT(OPT_VMLINUX) |
		   BIT(OPT_OUTPUT) | BIT(OPT_PROC),
	.run = run_pending,
};
