/* SPDX-License-Identifier: GPL-2.0 */
/* A run of snapshots, from the kernel or from recordings, and what changed over it. */
#ifndef CODETAG_SOURCE_H
#define CODETAG_SOURCE_H

#include "input/options.h"
#include "input/stack-finder.h"
#include "model/interval.h"
#include "model/overwritten.h"
#include "proc/live.h"
#include "symbols/symbols.h"

/* Sees the two ends of each interval that counts. */
struct interval_observer {
	void (*observe)(void *context, const struct snapshot *before, const struct snapshot *after);
	void *context;
};

struct source {
	/* Set by the caller, who zeroes the rest. */
	unsigned int files;		/* that are needed, a bit for each proc_file */
	bool cumulative;		/* as if --last was given */
	bool sampled;			/* a live interval has a snapshot every --interval */
	bool shows_user_stacks;
	void (*on_snapshot)(struct source *source);
	/* Sees each before the snapshot that ends it, also those that @gaps has no room for. */
	void (*on_gap)(struct source *source, const struct gap *gap);
	struct line_observer on_line;	/* of a live kernel */
	struct change_observer on_change;
	struct interval_observer on_interval;
	void *context;

	/* The result. */
	struct snapshot *table;		/* one of the next two */
	struct snapshot latest, change;
	u64 nr_snapshots;
	struct gaps gaps;
	struct outlier_mark outliers;	/* of a live kernel */
	struct changes changes;		/* likewise */
	struct symbols *symbols;
	struct stack_finder *stacks;	/* NULL unless it shows them */
	int exit_status;		/* COMMAND's, or EXIT_DAMAGED */
};

/* Takes one more snapshot of the live kernel. */
int source_sample(struct source *source, const struct options *opts);
/* Takes over @next as the latest snapshot. */
void source_advance(struct source *source, struct snapshot *next);
/* The same, but what happened since the one before is left out. */
void source_leap(struct source *source, struct snapshot *next);
/* Releases @source, and turns the caller's 0 or -1 into what a subcommand returns. */
int source_finish(struct source *source, int ret);

#endif
