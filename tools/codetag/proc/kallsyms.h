/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's functions by name, from the kallsyms that lies beside /proc/latency. */
#ifndef CODETAG_KALLSYMS_H
#define CODETAG_KALLSYMS_H

#include "util/map.h"

/* Each name once, as "probe" takes it: FUNC or MODULE:FUNC. A zeroed list is empty. */
struct functions {
	const char **names;
	size_t count;
	struct map by_name;
	struct arena arena;
};

/* Adds the functions that match GLOB or MODULE:GLOB. */
int functions_find(struct functions *found, const char *dir, const char *pattern);
void functions_release(struct functions *found);

#endif
