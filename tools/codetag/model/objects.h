/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What was waited on. The ledger has only disks, but the account of a sleep that was an outlier
 * says how much of an entry's growth was on which file, pipe, socket or futex.
 */
#ifndef CODETAG_OBJECTS_H
#define CODETAG_OBJECTS_H

#include "model/snapshot.h"

/* Zero it first. */
struct objects {
	struct map by_cause;
	struct arena arena;
	struct strbuf key;
};

/* Notes the sleeps that ended after @start_ns. @snap must outlast @objects. */
void objects_gather(struct objects *objects, const struct snapshot *snap, u64 start_ns);
/*
 * Returns how much of the @ns by which @entry has grown was on the next object, and sets *@on to
 * that. No time is given twice, and 0 means that there is no more.
 */
u64 objects_take(struct objects *objects, const struct ledger_entry *entry, u64 ns,
		 const char **on);
void objects_release(struct objects *objects);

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
