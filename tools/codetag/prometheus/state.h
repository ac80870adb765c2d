/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The state file that one export for Prometheus leaves for the next: a recording
 * of one snapshot, and then the histograms and their loads, as comments.
 */
#ifndef CODETAG_STATE_H
#define CODETAG_STATE_H

#include "prometheus/series.h"
#include "recording/recording.h"

struct history {
	struct strbuf path;
	struct series_history before;
	struct recording_writer writer;
};

/* Reads the file named @path and @suffix, if it exists. @history starts zeroed. */
int history_open(struct history *history, const char *path, const char *suffix);
/* The line_observer that must see the new snapshot. */
void history_observe(void *history, const struct parser *parser, const struct lines *lines);
int history_save(struct history *history, const struct series_set *set);
void history_release(struct history *history);

#endif
