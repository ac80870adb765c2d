/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds the times in which a service was held up far more than is usual for it. That is known only
 * at the end, so each run of like intervals is kept as an episode, while there is room.
 */
#ifndef CODETAG_INCIDENTS_H
#define CODETAG_INCIDENTS_H

#include "model/charge.h"

#define NR_LEVELS	20
#define EPISODES_KEPT	256UL

/* One interval, as it was for one service. */
struct spell {
	u64 from_unix_ns, to_unix_ns;	/* a long wait may have begun before the interval */
	u64 length_ns;			/* of the interval */
	u64 stalled_ns;			/* held up, less the moments that idle CPUs take */
};

struct episode_cause {
	const struct charge *charge;
	const struct charge *whole;	/* the same without its object; NULL if it has none */
	u64 ns;
};

struct episode {
	struct habit *habit;
	struct spell spell;		/* summed */
	struct episode_cause *causes;
	size_t nr_causes;
	u64 other_ns;			/* of causes that found no room */
	u64 held_up_ns;
	bool is_unusual;
};

/* How much one service is held up, as a rule. Zero it first. */
struct habit {
	struct level {
		u64 length_ns, stalled_ns;
		u64 nr_rises;		/* to this level or higher, from below it */
	} levels[NR_LEVELS];		/* by the share of an interval, in octaves */
	unsigned int latest_level;
	u64 latest_interval;
	struct episode *open;
};

/* A zeroed one has none. */
struct incidents {
	struct episode **episodes;
	size_t count, nr_kept;
	u64 nr_intervals, covered_ns;
	u64 nr_dropped;			/* the smallest, for lack of room */
};

void incidents_begin_interval(struct incidents *incidents, u64 length_ns);
/* If that leaves @habit with an open episode, the spell's causes are to be added to it. */
void incidents_note(struct incidents *incidents, struct habit *habit, const struct spell *spell);
/* Equal charges must be one object. */
void episode_add(struct episode *episode, struct episode_cause cause);
/* Leaves only the episodes that are incidents, the worst first. */
void incidents_finish(struct incidents *incidents);
void incidents_release(struct incidents *incidents);

#endif
