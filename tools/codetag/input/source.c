// SPDX-License-Identifier: GPL-2.0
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
	const struct interval_observer *observer = &source->on_interval;

	if (source->nr_snapshots && !source->cumulative) {
		interval_add(&source->change, &source->latest, next,
			     source->on_change.observe ? &source->on_change : NULL);
		if (observer->observe)
			observer->observe(observer->context, &source->latest, next);
	}
	source_leap(source, next);
}

int source_sample(struct source *source, const struct options *opts)
{
	struct snapshot next = {};
	int ret = live_read_often(source->sampled ? &source->changes : NULL, opts->proc,
				  source->files, &next,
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

int source_finish(struct source *source, int ret)
{
	snapshot_release(&source->latest);
	snapshot_release(&source->change);
	changes_release(&source->changes);
	symbols_close(source->symbols);
	stack_finder_close(source->stacks);
	return ret ?: source->exit_status;
}
