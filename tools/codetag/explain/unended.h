/* SPDX-License-Identifier: GPL-2.0 */
/* The ledger books a wait when it ends, so it knows nothing of a hang. "pending" does. */
#ifndef CODETAG_UNENDED_H
#define CODETAG_UNENDED_H

#include "model/snapshot.h"

/* The oldest wait of a snapshot, if it is a long one. */
struct unended {
	struct pending wait;
	u64 unix_ns;		/* of that snapshot; 0 if there is no such wait */
	struct arena arena;
};

/* A zeroed one has none. */
struct unended_waits {
	struct unended at_end;		/* in the latest snapshot */
	struct unended at_reboot;	/* in the last one of an earlier boot */
	struct strbuf boot_id;
};

/* Give it each interval in turn. @before may be NULL. */
void unended_note(struct unended_waits *waits, const struct snapshot *before,
		  const struct snapshot *after);
void unended_release(struct unended_waits *waits);

#endif
