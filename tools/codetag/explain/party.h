/* SPDX-License-Identifier: GPL-2.0 */
/* A culprit without the name of its task, for outputs that sum by culprit. */
#ifndef CODETAG_PARTY_H
#define CODETAG_PARTY_H

#include "model/charge.h"

/*
 * Appends who held up the cgroup @victim: "cgroup:PATH" for another cgroup, "quota:PATH" for a
 * limit that is over the victim, "disk:NAME", or one of the words self, kernel, idle, timer,
 * interrupt, rt-limit, other and unknown.
 */
void format_party(struct strbuf *out, const struct charge *charge, const char *victim);

#endif
