// SPDX-License-Identifier: GPL-2.0
#include "input/load.h"
#include "output/print.h"

static void print_waits(const struct options *opts, const struct snapshot *snap)
{
	size_t nr_idle = 0, nr_matching = 0;
	struct strbuf line = {};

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
		}
	}
	if (!nr_matching)
		fputs("# No waits in progress.\n", opts->out);
	if (opts->top && nr_matching > opts->top)
		fprintf(opts->out, "# The first %llu of %zu waits.\n", opts->top, nr_matching);
	print_hidden_idle(opts->out, nr_idle);
	print_losses(opts->out, snap);
	strbuf_release(&line);
}

static int run_pending(struct options *opts)
{
	struct source source = {
		.files = BIT(PROC_PENDING) | BIT(PROC_STATUS),
		.cumulative = true,
	};
	int ret = source_load(&source, opts);

	if (!ret)
		print_waits(opts, &source.latest);
	return source_finish(&source, ret);
}

const struct command cmd_pending = {
	.name = "pending",
	.summary = "List the waits in progress, oldest first",
	.options = BIT(OPT_INPUT) | BIT(OPT_ALL) | BIT(OPT_TOP) | BIT(OPT_VMLINUX) |
		   BIT(OPT_OUTPUT) | BIT(OPT_PROC),
	.run = run_pending,
};
