/* SPDX-License-Identifier: GPL-2.0 */
/* Time zones. The C library knows one at a time: the current one. */
#ifndef CODETAG_ZONES_H
#define CODETAG_ZONES_H

#include <time.h>

#include "util/util.h"

struct zone {
	const char *abbreviation;	/* which must be in use at the time; or NULL */
	bool is_fixed, changed_tz;
	long offset;			/* if it is fixed: seconds east of UTC */
	char *saved_tz;
};

/*
 * @name is an offset, an abbreviation, a name such as Europe/Berlin, or empty for the
 * machine's own. @near is about the time in question. Leave it only on success.
 */
int zone_enter(struct zone *zone, const char *name, time_t near);
void zone_leave(struct zone *zone);

/* What its clocks show at @seconds. */
struct tm zone_clock(const struct zone *zone, time_t seconds);
/* When they show @clock. Fails if that is twice or never, unless a day's start is meant. */
int zone_seconds(const struct zone *zone, struct tm clock, bool whole_day, time_t *seconds);

#endif
