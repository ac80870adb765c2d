/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The state file that one export for Prometheus leaves for the next: a recording
 * of one snapshot, and then the series and their loads, as comments.
 */
#ifndef CODETAG_STATE_H
#define CODETAG_STATE_H

#include "prometheus/series.h"
#include "recording/recording.h"

struct export_state {
	struct strbuf path;
	struct series_state before;
	struct recording_writer writer;
};

/* Reads the file named @path and @suffix, if it exists. @state starts zeroed. */
int export_state_open(struct export_state *state, const char *path, const char *suffix);
/* The line_observer that must see the new snapshot. */
void export_state_observe(void *state, const struct parser *parser, const struct lines *lines);
int export_state_save(struct export_state *state, const struct series_set *set,
		      const struct series_set *held_up);
void export_state_release(struct export_state *state);

#endif
