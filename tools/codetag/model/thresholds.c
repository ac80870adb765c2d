// SPDX-License-Identifier: GPL-2.0
#include "model/thresholds.h"

static void note(struct thresholds *thresholds, const struct callsite *at, bool has_threshold,
		 const struct selector *selector)
{
	thresholds->on_any |= has_threshold;
	if (thresholds->on_selected || !selector_matches(selector, at))
		return;
	thresholds->any_selected = true;
	thresholds->on_selected = has_threshold;
}

void thresholds_note(struct thresholds *thresholds, const struct snapshot *snap,
		     const struct selector *selector)
{
	for (size_t i = 0; i < snap->nr_rows; i++)
		note(thresholds, &snap->rows[i]->at, snap->rows[i]->threshold, selector);
	for (size_t i = 0; i < snap->nr_sites; i++)
		note(thresholds, &snap->sites[i]->at,
		     snap->sites[i]->threshold && snap->sites[i]->state, selector);
	if (!selector_is_empty(selector) && snapshot_counter(snap, OVERWRITTEN))
		thresholds->may_be_replaced = true;
}

/* A callsite without events may have no row to show its threshold. */
bool thresholds_were_set(const struct thresholds *thresholds)
{
	return thresholds->any_selected ? thresholds->on_selected : thresholds->on_any;
}

const char *thresholds_explain(const struct thresholds *thresholds)
{
	if (!thresholds_were_set(thresholds))
		return "they need a threshold, as in codetag threshold 100ms";
	if (thresholds->may_be_replaced)
		return "none crossed its threshold, or newer outliers have replaced it";
	return "thresholds are set, and no event crossed one";
}
