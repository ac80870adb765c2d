// SPDX-License-Identifier: GPL-2.0
#include "input/load.h"
#include "model/thresholds.h"
#include "output/print.h"

struct listing {
	const struct options *opts;
	struct strbuf boot_id;		/* of the snapshot before, */
	u64 last_seq, then_ns;		/* with its newest outlier and its time */
	u64 nr_shown;
	struct thresholds thresholds;
};

/* Prints as it goes, so that a long recording takes no more memory than a short one. */
static void print_new_outliers(struct source *source)
{
	const struct snapshot *snap = &source->latest;
	struct listing *listing = source->context;
	const struct options *opts = listing->opts;
	bool is_baseline = source->nr_snapshots == 1 && wants_interval(opts);

	thresholds_note(&listing->thresholds, snap, &opts->selector);
	/* That file is long, and one look at it will do. */
	source->files &= ~BIT(PROC_SITES);
	if (!streq(strbuf_text(&listing->boot_id), snap->boot_id))
		listing->last_seq = 0;
	strbuf_reset(&listing->boot_id);
	strbuf_puts(&listing->boot_id, snap->boot_id);

	for (size_t i = 0; i < snap->nr_outliers; i++) {
		struct outlier *outlier = &snap->outliers[i];

		if (!outlier_is_new(outlier, listing->last_seq, listing->then_ns))
			continue;
		listing->last_seq = outlier->seq;
		if (is_baseline)
			continue;
		symbols_resolve(source->symbols, &outlier->at);
		if (!outlier_matches(&opts->selector, outlier) ||
		    !outlier_has_label(outlier, opts->label))
			continue;
		print_outlier(opts->out, snap, outlier, source->symbols, source->stacks);
		fputc('\n', opts->out);
		listing->nr_shown++;
	}
	listing->then_ns = snap->now_ns;
	fflush(opts->out);
}

static int run_outliers(struct options *opts)
{
	struct listing listing = { .opts = opts };
	struct source source = {
		.files = TABLE_FILES | BIT(PROC_OUTLIERS) | live_optional(opts->proc, PROC_SITES),
		.sampled = true,
		.shows_user_stacks = true,
		.on_snapshot = print_new_outliers,
		.context = &listing,
	};
	int ret = source_load(&source, opts);

	if (!ret && !listing.nr_shown && opts->label)
		fputs("# No outlier has that label.\n", opts->out);
	else if (!ret && !listing.nr_shown)
		fprintf(opts->out, "# No outliers: %s.\n", thresholds_explain(&listing.thresholds));
	if (!ret)
		print_losses(opts->out, source.table);
	strbuf_release(&listing.boot_id);
	return source_finish(&source, ret);
}

const struct command cmd_outliers = {
	.name = "outliers",
	.summary = "List the events over their threshold, with stacks",
	.options = (SOURCE_OPTIONS & ~BIT(OPT_LAST)) | BIT(OPT_INTERVAL) | BIT(OPT_LABEL),
	.run = run_outliers,
};
