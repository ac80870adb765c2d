// SPDX-License-Identifier: GPL-2.0
#include "input/source.h"
#include "output/print.h"

struct listing {
	const struct options *opts;
	u64 last_seq, nr_reboots, nr_shown;
};

/* Prints as it goes, so that a long recording takes no more memory than a short one. */
static void print_new_outliers(struct source *source)
{
	const struct snapshot *snap = &source->latest;
	struct listing *listing = source->context;
	const struct options *opts = listing->opts;
	bool is_baseline = source->nr_snapshots == 1 && wants_interval(opts);

	if (listing->nr_reboots != source->change.nr_reboots)
		listing->last_seq = 0;
	listing->nr_reboots = source->change.nr_reboots;

	for (size_t i = 0; i < snap->nr_outliers; i++) {
		struct outlier *outlier = &snap->outliers[i];

		if (outlier->seq <= listing->last_seq)
			continue;
		listing->last_seq = outlier->seq;
		if (is_baseline)
			continue;
		symbols_resolve(source->symbols, &outlier->at);
		if (!outlier_matches(&opts->selector, outlier))
			continue;
		print_outlier(opts->out, snap, outlier, source->symbols);
		fputc('\n', opts->out);
		listing->nr_shown++;
	}
	fflush(opts->out);
}

static int run_outliers(struct options *opts)
{
	struct listing listing = { .opts = opts };
	struct source source = {
		.files = TABLE_FILES | BIT(PROC_OUTLIERS),
		.sampled = true,
		.on_snapshot = print_new_outliers,
		.context = &listing,
	};
	int ret = source_load(&source, opts);

	if (!ret && !listing.nr_shown)
		fputs("# No outliers. They need a threshold, as in codetag threshold 10ms.\n",
		      opts->out);
	if (!ret)
		print_losses(opts->out, source.table);
	return source_finish(&source, ret);
}

const struct command cmd_outliers = {
	.name = "outliers",
	.summary = "List the events over their threshold, with stacks",
	.options = (SOURCE_OPTIONS & ~BIT(OPT_LAST)) | BIT(OPT_INTERVAL),
	.run = run_outliers,
};
