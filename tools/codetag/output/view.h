/* SPDX-License-Identifier: GPL-2.0 */
/* The rows of a snapshot that the user asked for, in order, and their text. */
#ifndef CODETAG_VIEW_H
#define CODETAG_VIEW_H

#include "input/options.h"
#include "model/columns.h"

struct view_entry {
	const struct row *row;
	u64 sort_value;
};

struct view {
	/* What to show. */
	struct selector selector;
	const char *search;	/* text that the kind or the callsite must hold, or NULL */
	bool hide_idle, reverse, raw_ns;
	struct column sort;
	struct columns columns;
	const struct snapshot *latest;	/* for the waits in progress, or NULL */

	/* Set by view_select(). */
	const struct snapshot *snap;
	struct view_entry *entries;
	size_t count, nr_idle;
	u64 total_ns;
	size_t widths[COLUMNS_LIMIT], kind_width;
};

/* @columns are the default ones, with a NULL at the end, or NULL for none. */
int view_init(struct view *view, const struct options *opts, const char *const *columns);
void view_select(struct view *view, const struct snapshot *snap);
/* Sets those columns of @order that are most needed and fit in @room. Select again after it. */
void view_columns_for(struct view *view, size_t room, const char *const *order);
void view_release(struct view *view);
/* Ignores @hide_idle. */
bool view_matches(const struct view *view, const struct callsite *at);
/* The parts of @row that have events, in the view's order, for the caller to free. */
struct view_entry *view_parts(const struct view *view, const struct row *row, size_t *count);

/* These append the columns and the kind, up to where the callsite goes. */
void view_format_header(struct strbuf *out, const struct view *view);
void view_format_row(struct strbuf *out, const struct view *view, const struct row *row);

void format_part(struct strbuf *out, const struct row *part);
/* Appends what makes a row's figures less than the whole truth. */
void format_marks(struct strbuf *out, const struct row *row);

/* All of a subcommand that only prints one view. */
int show_view(const struct options *opts, const char *const *columns,
	      void (*print)(const struct options *opts, struct view *view));

#endif
