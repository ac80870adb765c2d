/* SPDX-License-Identifier: GPL-2.0 */
/* Who held up whom in a window, by the ledger: the services, and their incidents. */
#ifndef CODETAG_HOLDUPS_H
#define CODETAG_HOLDUPS_H

#include "explain/formats.h"
#include "explain/losses.h"
#include "explain/unended.h"
#include "input/source.h"

/* What held up a service, in the whole window or in an incident. */
struct holdup {
	const char *cgroup;
	struct cause_list causes;	/* each has its charge and culprit */
	u64 stalled_ns;			/* their total, less the moments that idle CPUs take */
	u64 from_unix_ns, to_unix_ns;
};

struct slow_request {
	struct strbuf words;		/* its callsite and its label */
	u64 duration_ns, start_unix_ns;
};

#define QUIET_PERCENT 1

struct holdups {
	/* Set by the caller, who zeroes the rest. */
	const char *cgroup;		/* for cgroup_matches() */

	/* After holdups_finish(). The worst come first. */
	struct holdup *services, *incidents;
	size_t nr_services, nr_incidents;
	u64 from_unix_ns, to_unix_ns;
	u64 covered_ns;			/* in which the ledger was on */
	u64 uncovered_ns;		/* in which it was off, or not recorded */
	bool is_known;			/* some snapshot had a ledger, on or off */
	bool has_intervals;		/* else these are totals, and have no incidents */
	bool has_outliers;		/* of those cgroups */
	u64 nr_restarts;		/* of the ledger, which lose part of an interval */
	struct unended_waits hangs;	/* of any cgroup */
	struct slow_request slowest;	/* it may have been running, and be in no ledger */

	struct losses losses;
	struct incidents episodes;
	struct gain *gains;		/* of one interval */
	size_t nr_gains;
	struct arena arena;
};

/*
 * Before source_load(): has @source read what is needed, and hand on its intervals. A live kernel
 * without a ledger then fails; to go on without, ask live_optional() first.
 */
void holdups_watch(struct holdups *holdups, struct source *source);
/* Or by hand: one interval, or without @before the totals of @after. */
void holdups_add(struct holdups *holdups, const struct snapshot *before,
		 const struct snapshot *after);
/*
 * If nothing was added, it takes the totals of @source's latest snapshot. @source may be NULL.
 * More may be added afterwards, and then this gives the services anew.
 */
void holdups_finish(struct holdups *holdups, const struct source *source);
/* No incident and no hang, and no service was held up for even a small share of the time. */
bool holdups_are_quiet(const struct holdups *holdups);
/* Leaves it zeroed. */
void holdups_release(struct holdups *holdups);

/* Adds the arrays "services" and "incidents". Of @report it needs only the reasons. */
void put_holdups(struct json_object *object, const struct why_report *report,
		 const struct holdups *holdups);
/* Adds the keys of one element of those. */
void put_holdup(struct json_object *object, const struct why_report *report,
		const struct holdup *holdup, bool is_incident);

#endif
