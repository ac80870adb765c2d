/* SPDX-License-Identifier: GPL-2.0 */
/* From a probe's name to its places in a file, which is parsed in the sandbox. */
#ifndef CODETAG_RESOLVE_H
#define CODETAG_RESOLVE_H

#include <linux/codetag_request.h>

#include "util/util.h"

struct probe_places {
	struct code_tag_place list[CODE_TAG_MAX_PLACES];
	size_t count;
};

/* @name is FUNC or PROVIDER:START..END. */
int probe_resolve(int fd, const char *name, struct probe_places *places);

#endif
