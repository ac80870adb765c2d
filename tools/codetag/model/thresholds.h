/* SPDX-License-Identifier: GPL-2.0 */
/* Why there are no outliers: no threshold was set, or no event crossed one. */
#ifndef CODETAG_THRESHOLDS_H
#define CODETAG_THRESHOLDS_H

#include "model/selector.h"

/* What the snapshots so far have shown. Zero it first. */
struct thresholds {
	bool on_any, on_selected;	/* a threshold, on a row, a site or a kind */
	bool any_selected;
	bool may_be_replaced;		/* the selected outliers, by others */
};

void thresholds_note(struct thresholds *thresholds, const struct snapshot *snap,
		     const struct selector *selector);
bool thresholds_were_set(const struct thresholds *thresholds);
/* Words to follow "no outliers". */
const char *thresholds_explain(const struct thresholds *thresholds);

#endif
