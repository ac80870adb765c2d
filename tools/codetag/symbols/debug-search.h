/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the debug information of a build. A name only nominates a file; its build id decides. */
#ifndef CODETAG_DEBUG_SEARCH_H
#define CODETAG_DEBUG_SEARCH_H

#include "model/snapshot.h"
#include "symbols/debug-info.h"

/* Set @folder and zero the rest. */
struct debug_search {
	const char *folder;	/* the user's, or NULL */
	bool listed;
	struct map by_name;
	struct arena arena;
};

/* Returns it loaded, or NULL. @release is the kernel's, and may be NULL. */
struct debug_info *debug_search(struct debug_search *search, const struct build *build,
				const char *release);
void debug_search_release(struct debug_search *search);

#endif
