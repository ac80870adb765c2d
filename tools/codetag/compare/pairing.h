/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the same callsite in two recordings, though the source was edited between them. */
#ifndef CODETAG_PAIRING_H
#define CODETAG_PAIRING_H

#include "output/view.h"

/* One of the two is NULL for a row that has no partner. */
struct pair {
	const struct row *before, *after;
	const struct row *latest;	/* @after, or else @before */
};

/* Returns an array for the caller to free. */
struct pair *pair_rows(const struct view *before, const struct view *after, size_t *count);

#endif
