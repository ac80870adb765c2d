/* SPDX-License-Identifier: GPL-2.0 */
/* The names to offer in place of one that is wrong, the nearest first. */
#ifndef CODETAG_SUGGESTIONS_H
#define CODETAG_SUGGESTIONS_H

#include "util/arena.h"

/* Set @wanted and @arena, and zero the rest. */
struct suggestions {
	const char *wanted;
	struct arena *arena;
	struct suggestion *list;
	size_t count;
};

void suggest(struct suggestions *suggestions, const char *name);
/* Only if @name is a few keys away from the wanted one, or contains it. */
void suggest_if_near(struct suggestions *suggestions, const char *name);
/* Each once, and as many as fit in a message. */
const char *suggestions_text(struct suggestions *suggestions);

#endif
