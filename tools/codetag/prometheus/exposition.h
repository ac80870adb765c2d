/* SPDX-License-Identifier: GPL-2.0 */
/* Prometheus's text format. */
#ifndef CODETAG_EXPOSITION_H
#define CODETAG_EXPOSITION_H

#include "prometheus/series.h"

/* The view must be of totals, not of an interval, and the sets must come from it. */
void print_prometheus(FILE *out, const struct view *view, const struct series_set *set,
		      const struct series_set *held_up);

#endif
