/* SPDX-License-Identifier: GPL-2.0 */
/* The state of "codetag top", shared by its keys (top.c) and its screens (top-draw.c). */
#ifndef CODETAG_TOP_H
#define CODETAG_TOP_H

#include "explain/holdups.h"
#include "output/view.h"

enum top_screen { SCREEN_TABLE, SCREEN_DETAIL, SCREEN_PENDING, SCREEN_LEDGER, SCREEN_HELP };
enum top_window { WINDOW_LATEST, WINDOW_SINCE_START, WINDOW_ALL, NR_WINDOWS };

#define FILTER_MAX 200

struct top {
	const struct options *opts;
	struct source source;
	struct snapshot recent;		/* the latest interval */
	struct view view;
	struct holdups holdups[NR_WINDOWS];	/* those of all time only while they are drawn */
	struct reasons reasons;

	enum top_screen screen;
	enum top_window window;
	bool paused;
	size_t cursor, first_row;	/* in the table */
	size_t first_line;		/* on the other screens */
	struct strbuf picked;		/* callsite_key() of the cursor's row, once it was moved */

	bool editing;
	char typed[FILTER_MAX], filter[FILTER_MAX], filter_words[FILTER_MAX];
	struct strbuf message;
};

/* Numeric columns, in the order that they are shown and sorted by. NULL ends it. */
extern const char *const top_columns[];

/* Selects the rows anew, and draws the screen. */
void top_draw(struct top *top);

#endif
