/* SPDX-License-Identifier: GPL-2.0 */
/* Decides which rows of a comparison have regressed. */
#ifndef CODETAG_JUDGE_H
#define CODETAG_JUDGE_H

#include "compare/growth.h"
#include "compare/pairing.h"

enum verdict { UNPAIRED, TOO_FEW, PASSED, UNSURE, REGRESSED, NR_VERDICTS };

struct judge_limit {
	struct column column;
	u64 growth;		/* as a share of the old value */
	size_t nr_judged;
};

struct judge_side {
	const struct view *view;
	const struct snapshot *last;	/* for the waits that had not ended */
	struct tally whole;		/* of the view's rows */
	u64 busy_ns;			/* their time, without the idle kinds */
};

struct judge {
	/* Set by the caller, who zeroes the rest. */
	struct judge_side before, after;
	const u64 *min_count;		/* NULL for the default */

	struct judge_limit limits[COLUMNS_LIMIT];
	size_t nr_limits;
	const struct pair *pairs;
	size_t nr_pairs;
	double risk;			/* of a false alarm, in each test */
	double exposure;		/* how many times more work B saw; at least 1 */
	u64 stall_ns;
	struct arena arena;
	size_t nr_rows[NR_VERDICTS];
};

/* Takes COLUMN=N%, and leaves COLUMN in @text. */
int judge_add_limit(struct judge *judge, char *text);
/* The chance of a false alarm is shared among all @pairs, so they come first. */
void judge_prepare(struct judge *judge, const struct pair *pairs, size_t count);
/* Appends the verdict to @line and its grounds, as lines, to @notes. True for a regression. */
bool judge_pair(struct judge *judge, const struct pair *pair, struct strbuf *line,
		struct strbuf *notes);
/* The same for a wait that was in progress at the end of B. */
bool judge_pending(struct judge *judge, const struct pending *wait);
/* Returns the exit status, or fails if a limit was held against no row. */
int judge_result(const struct judge *judge);
void judge_release(struct judge *judge);

#endif
