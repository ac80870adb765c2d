/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The instructions at which a call of a function ends, on x86-64. A breakpoint on a byte that
 * is no instruction would break the program, and a missing one would lose calls. So the code
 * and .eh_frame must agree on everything.
 */
#ifndef CODETAG_EXITS_H
#define CODETAG_EXITS_H

#include "probes/functions.h"

struct exits {
	u64 *addresses;
	size_t count;
	const char *doubt;	/* why these may be wrong or not all; NULL if they are certain */
};

/* Fails if the function cannot be timed from its entries, not even by a return probe. */
int exits_find(struct program *program, const struct entries *entries, struct exits *exits);

#endif
