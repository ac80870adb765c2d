// SPDX-License-Identifier: GPL-2.0
#include <strings.h>

#include "util/lines.h"
#include "util/zones.h"

#define DAY		86400L
#define ZONE_FORMS	"an offset such as +0200, UTC, or a zone such as Europe/Berlin"

/* Those that mean one thing all over the world, unlike CST, IST or BST. */
static const struct {
	const char *winter, *summer, *zone;
} abbreviations[] = {
	{ "WET", "WEST", "Europe/Lisbon" },
	{ "CET", "CEST", "Europe/Brussels" },
	{ "EET", "EEST", "Europe/Athens" },
	{ "EST", "EDT", "America/New_York" },
	{ "JST", "JST", "Asia/Tokyo" },
};

static struct tm local_clock(time_t seconds)
{
	struct tm clock = { .tm_zone = "" };

	localtime_r(&seconds, &clock);
	return clock;
}

static bool is_in_use(const char *abbreviation, time_t seconds)
{
	return !strcasecmp(local_clock(seconds).tm_zone, abbreviation);
}

static bool is_in_use_that_year(const char *abbreviation, time_t near)
{
	for (long month = -6; month <= 6; month++)
		if (is_in_use(abbreviation, near + month * 30 * DAY))
			return true;
	return false;
}

/* The C library takes a folder, or anything else that it cannot read, for UTC. */
static bool is_zone_file(const char *name)
{
	const char *folder = *name == '/' ? "" : getenv("TZDIR") ?: "/usr/share/zoneinfo";
	char magic[sizeof("TZif")];

	read_start(filename_of("%s/%s", folder, name).text, magic, sizeof(magic));
	return streq(magic, "TZif");
}

static bool is_utc(const char *name)
{
	return !strcasecmp(name, "UTC") || !strcasecmp(name, "GMT");
}

/* With a digit, TZ is a rule such as CET-1CEST, and names no file. */
static int check_own_zone(void)
{
	const char *name = or_empty(getenv("TZ"));

	name += *name == ':';
	if (!*name || is_utc(name) || strpbrk(name, "0123456789") || is_zone_file(name))
		return 0;
	return fail("TZ is '%s', which is no time zone" CURE("correct it, or add " ZONE_FORMS),
		    name);
}

static const char *zone_of(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(abbreviations); i++)
		if (!strcasecmp(name, abbreviations[i].winter) ||
		    !strcasecmp(name, abbreviations[i].summer))
			return abbreviations[i].zone;
	return name;
}

int zone_enter(struct zone *zone, const char *name, time_t near)
{
	const char *own = getenv("TZ"), *file = zone_of(name);
	struct tm offset = {};
	const char *end = strptime(name, "%z", &offset);

	*zone = (struct zone){ .is_fixed = is_utc(name) || (end && !*end) };
	zone->offset = offset.tm_gmtoff;
	tzset();
	if (zone->is_fixed)
		return 0;
	if (!*name)
		return check_own_zone();
	if (!check_own_zone() && is_in_use_that_year(name, near)) {
		zone->abbreviation = name;
		return 0;
	}
	if (*file == '/' || strchr(file, '.') || !is_zone_file(file))
		return fail("'%s' is no time zone, or names more than one" CURE("use " ZONE_FORMS),
			    name);
	zone->changed_tz = true;
	zone->saved_tz = own ? must(strdup(own)) : NULL;
	setenv("TZ", file, true);
	tzset();
	if (file != name || is_in_use_that_year(name, near))
		zone->abbreviation = name;
	return 0;
}

void zone_leave(struct zone *zone)
{
	if (!zone->changed_tz)
		return;
	if (zone->saved_tz)
		setenv("TZ", zone->saved_tz, true);
	else
		unsetenv("TZ");
	tzset();
	free(zone->saved_tz);
}

struct tm zone_clock(const struct zone *zone, time_t seconds)
{
	struct tm clock = {};

	if (!zone->is_fixed)
		return local_clock(seconds);
	seconds += zone->offset;
	gmtime_r(&seconds, &clock);
	return clock;
}

/* Whether the clocks show @shown at the moment that the offset of @guess makes of it. */
static bool fits(const struct zone *zone, time_t shown, const struct tm *guess)
{
	time_t seconds = shown - guess->tm_gmtoff;

	return local_clock(seconds).tm_gmtoff == guess->tm_gmtoff &&
	       (!zone->abbreviation || is_in_use(zone->abbreviation, seconds));
}

/* mktime() would pick one of two without a word, and by what it was asked before. */
int zone_seconds(const struct zone *zone, struct tm clock, bool whole_day, time_t *seconds)
{
	time_t shown = timegm(&clock);
	struct tm before = local_clock(shown - DAY), after = local_clock(shown + DAY);
	bool changes = before.tm_gmtoff != after.tm_gmtoff;
	bool early = fits(zone, shown, &before), late = changes && fits(zone, shown, &after);
	char first[8], second[8];

	*seconds = shown - (zone->is_fixed ? zone->offset :
			    late && !early ? after.tm_gmtoff : before.tm_gmtoff);
	if (zone->is_fixed || early != late || (whole_day && !zone->abbreviation))
		return 0;
	strftime(first, sizeof(first), "%z", &before);
	strftime(second, sizeof(second), "%z", &after);
	if (early)
		return fail("the clocks went back, and showed that time twice"
			    CURE("add %s for the first, or %s for the second"), first, second);
	if (zone->abbreviation)
		return fail("%s was not in use at that time" CURE("use " ZONE_FORMS),
			    zone->abbreviation);
	return fail("the clocks went forward from %s to %s, and skipped that time"
		    CURE("add one of those, or give another time"), first, second);
}
