/* SPDX-License-Identifier: GPL-2.0 */
/* Who made a task late. A blame is the kernel's text, such as task:backup or quota:/pod. */
#ifndef CODETAG_BLAME_H
#define CODETAG_BLAME_H

#include "model/snapshot.h"

/* The blame that a part is keyed by, or NULL for "other" and for other splits. */
static inline const char *part_blame(const struct row *part)
{
	return after_prefix(or_empty(part->key), "blame:");
}

/* What follows the name of a cgroup that was held by a limit, where any above it may have that. */
const char *or_a_parent(const char *cgroup);
/* Whether a wait for a disk can have it: an owner of requests, io.max, or the disk itself. */
bool blame_suits_disk(const char *blame);
/* Whether any part of @row names a culprit. */
bool row_has_blame(const struct row *row);
/* Appends the words for the culprit that @part names. Returns false if it names none. */
bool part_describe(struct strbuf *out, const struct row *part);
/* Appends words such as "held by backup". They depend on what an event at @at waits for. */
void blame_describe(struct strbuf *out, const struct callsite *at, const char *blame);
/* Appends a comma and those words, unless @blame is NULL or unknown. */
void blame_append(struct strbuf *out, const struct callsite *at, const char *blame);

#endif
