/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's file "ledger": who held up whom, and the summed accounts of slow events. */
#ifndef CODETAG_LEDGER_H
#define CODETAG_LEDGER_H

#include "model/charge.h"

enum ledger_type {
	LEDGER_HELD,
	LEDGER_SLOW,
	LEDGER_SLOW_COUNT,
};

struct ledger_entry {
	enum ledger_type type;
	u64 serial;
	const char *cgroup;		/* the victim, of LEDGER_HELD */
	u64 id;				/* the row, of the others */
	struct charged_time time;	/* LEDGER_SLOW_COUNT has only a count, in its ns */
	u64 folded_ns;
	const char *most_on;		/* or NULL */
	u64 most_on_ns;			/* which starts again with each object */
};

/* A zeroed one is that of a snapshot without the file. */
struct ledger {
	bool is_known;
	const char *state;		/* NULL if off */
	u64 gen, since_ns;		/* both 0 if it has never been on */
	struct ledger_entry **entries;	/* by their serial numbers */
	struct charge_site **sites;	/* by their ids, after ledger_sort_sites() */
	size_t nr_entries, nr_sites;
};

/*
 * Sees by how much an entry has grown: once for what is known to have been on its object, and
 * once for the rest. @charge is the entry's, with its sites and that object.
 */
struct ledger_observer {
	void (*observe)(void *context, const struct ledger_entry *entry,
			const struct charge *charge, u64 growth);
	void *context;
};

void ledger_sort_sites(struct ledger *ledger);
/*
 * Shows what the entries have gained since @before, which is of the same load of the module, or
 * NULL for their totals. What entries gained before they were folded goes to those that took
 * them in, so the sums are exact.
 */
void ledger_subtract(const struct ledger *after, const struct ledger *before,
		     const struct ledger_observer *observer);

#endif
