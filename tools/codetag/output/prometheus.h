/* SPDX-License-Identifier: GPL-2.0 */
/* Prometheus's text format. */
#ifndef CODETAG_PROMETHEUS_H
#define CODETAG_PROMETHEUS_H

#include "output/view.h"

/* Turns the words of --labels into the mask that print_prometheus() takes. */
int prometheus_parse_labels(const struct word_list *words, unsigned int *mask);
/* The view must be of totals, not of an interval. */
void print_prometheus(FILE *out, const struct view *view, unsigned int mask);

#endif
