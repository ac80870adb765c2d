// SPDX-License-Identifier: GPL-2.0
#include "input/borrowed-rules.h"
#include "input/replay.h"
#include "input/run.h"
#include "input/source.h"

void source_leap(struct source *source, struct snapshot *next)
{
	source->table = source->change.is_interval ? &source->change : &source->latest;
	source->nr_snapshots++;
	snapshot_move(&source->latest, next);
	if (source->on_snapshot)
		source->on_snapshot(source);
}

void source_advance(struct source *source, struct snapshot *next)
{
	if (source->nr_snapshots && !source->cumulative)
		interval_add(&source->change, &source->latest, next,
			     source->on_change.observe ? &source->on_change : NULL);
	source_leap(source, next);
}

int source_sample(struct source *source, const struct options *opts)
{
	struct snapshot next = {};
	int ret = live_read(opts->proc, source->files, &next,
			    source->on_line.observe ? &source->on_line : NULL) ?:
		  symbols_identify(source->symbols, &next);

	if (!ret && (source->files & BIT(PROC_OUTLIERS))) {
		next.recorder.unread = outliers_unread(&next);
		next.nr_outliers_lost = outliers_lost_since(&source->outliers, &next);
	}
	if (!ret)
		source_advance(source, &next);
	snapshot_release(&next);
	return ret;
}

static int load_interval(struct source *source, const struct options *opts)
{
	u64 step_ns = source->sampled ? opts->interval_ns : U64_MAX;
	bool running = true;
	struct run run;
	int ret;

	if (rules_borrow_enabled(opts))
		return -1;
	run_prepare(&run, opts);
	ret = source_sample(source, opts) ?: run_start(&run);
	while (!ret && running) {
		running = run_wait(&run, add_sat(monotonic_ns(), step_ns));
		ret = source_sample(source, opts);
	}
	ret = run_finish(&run, ret);
	rules_return();
	source->change.around_command = opts->argv;
	source->exit_status = run.status;
	return ret;
}

int source_load(struct source *source, const struct options *opts)
{
	int ret;

	if (has_option(opts, OPT_LAST) && !opts->input)
		return fail("--last is for recordings; give one with -i");
	if (borrowing_option(opts) && !wants_interval(opts))
		return fail("%s needs time to collect events; add -d TIME or -- COMMAND",
			    borrowing_option(opts));
	source->cumulative |= has_option(opts, OPT_LAST);
	if (symbols_open(&source->symbols, opts->vmlinux))
		return -1;

	if (opts->input)
		ret = replay(source, opts->input, options_window(opts));
	else if (wants_interval(opts))
		ret = load_interval(source, opts);
	else
		ret = source_sample(source, opts);
	if (ret)
		return ret;
	interval_finish(&source->change);
	symbols_resolve_rows(source->symbols, source->table);
	source->table->gaps = opts->input ? &source->gaps : NULL;
	return 0;
}

int source_finish(struct source *source, int ret)
{
	snapshot_release(&source->latest);
	snapshot_release(&source->change);
	symbols_close(source->symbols);
	return ret ?: source->exit_status;
}
