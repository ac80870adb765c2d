/* SPDX-License-Identifier: GPL-2.0 */
/* What was waited on: a file, a pipe, a socket or a futex. */
#ifndef CODETAG_OBJECTS_H
#define CODETAG_OBJECTS_H

#include "util/util.h"

static inline bool object_is_file(const char *on)
{
	return after_prefix(or_empty(on), "file:");
}

/* A path speaks for itself. */
static inline const char *object_name(const char *on)
{
	return after_prefix(on, "file:") ?: on;
}

#endif
