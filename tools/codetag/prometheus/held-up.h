/* SPDX-License-Identifier: GPL-2.0 */
/* Sums the ledger into a bounded number of Prometheus counters. */
#ifndef CODETAG_HELD_UP_H
#define CODETAG_HELD_UP_H

#include "prometheus/series.h"

/* @snap must be of totals. Of a series' sums, only the total is used. */
void held_up_collect(struct series_set *set, const struct snapshot *snap,
		     const struct series_options *options);

#endif
