// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <limits.h>
#include <time.h>
#include <unistd.h>

#include "util/lines.h"
#include "util/times.h"
#include "util/units.h"

#define ZONES "/usr/share/zoneinfo/"

static const struct {
	const char *names;
	u64 ns;
} span_units[] = {
	{ " us usec ", NSEC_PER_USEC },
	{ " ms msec ", NSEC_PER_MSEC },
	{ "  s sec second seconds ", NSEC_PER_SEC },
	{ " m min minute minutes ", 60 * NSEC_PER_SEC },
	{ " h hr hour hours ", 3600 * NSEC_PER_SEC },
	{ " d day days ", NSEC_PER_DAY },
	{ " w week weeks ", 7 * NSEC_PER_DAY },
	{ " M month months ", 2629800 * NSEC_PER_SEC },
	{ " y year years ", 31557600 * NSEC_PER_SEC },
};

u64 unix_now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

/* Returns the end of a number with its unit, such as "1.5 hours", or NULL. */
static const char *scan_term(const char *text, u64 *ns)
{
	const char *unit = skip_blanks(text + strspn(text, "0123456789.")), *end = unit;
	char name[16];

	while (isalpha((unsigned char)*end))
		end++;
	snprintf(name, sizeof(name), " %.*s ", (int)min_u64(end - unit, 12), unit);
	for (size_t i = 0; i < ARRAY_SIZE(span_units); i++) {
		if (!strstr(span_units[i].names, name))
			continue;
		text = scan_decimal(text, span_units[i].ns, ns);
		return text && skip_blanks(text) == unit ? skip_blanks(end) : NULL;
	}
	return NULL;
}

/* Returns the end of a sum such as "1h 30min", or NULL. */
static const char *scan_span(const char *text, u64 *ns)
{
	*ns = 0;
	do {
		u64 term = 0;

		text = scan_term(text, &term);
		*ns = add_sat(*ns, term);
	} while (text && isdigit((unsigned char)*text));
	return text;
}

static bool parse_relative(const char *text, u64 now_ns, u64 *unix_ns)
{
	bool has_sign = *text && strchr("+-@", *text);
	u64 ns;
	const char *rest = scan_span(skip_blanks(text + has_sign), &ns);

	if (!rest || (has_sign ? *rest : !streq(rest, "ago") && !streq(rest, "left")))
		return false;
	if (*text == '@')
		*unix_ns = ns;
	else if (*text == '-' || streq(rest, "ago"))
		*unix_ns = sub_sat(now_ns, ns);
	else
		*unix_ns = add_sat(now_ns, ns);
	return true;
}

/* Changes @tm only if @text starts with the @format. */
static const char *scan_format(const char *text, const char *format, struct tm *tm)
{
	struct tm scanned = *tm;

	text = strptime(text, format, &scanned);
	if (text)
		*tm = scanned;
	return text;
}

/* @tm is today's midnight. */
static const char *scan_day(const char *text, struct tm *tm)
{
	static const char *const days[] = { "yesterday", "today", "tomorrow" };

	for (int i = 0; i < (int)ARRAY_SIZE(days); i++) {
		if (after_prefix(text, days[i])) {
			struct tm day = { .tm_year = tm->tm_year, .tm_mon = tm->tm_mon,
					  .tm_mday = tm->tm_mday + i - 1 };

			timegm(&day);
			*tm = day;
			return text + strlen(days[i]);
		}
	}
	return scan_format(text, "%y-%m-%d", tm) ?: scan_format(text, "%Y-%m-%d", tm) ?: text;
}

static const char *scan_clock(const char *text, struct tm *tm, u64 *fraction_ns)
{
	const char *end = scan_format(text, "%H:%M:%S", tm);

	if (!end)
		return scan_format(text, "%H:%M", tm) ?: text;
	if (*end != '.' || !isdigit((unsigned char)end[1]))
		return end;
	for (u64 scale = NSEC_PER_SEC / 10; isdigit((unsigned char)*++end); scale /= 10)
		*fraction_ns += scale * (*end - '0');
	return end;
}

/* Returns false for what follows the time, unless it is a zone that does not change TZ. */
static bool to_seconds(const char *zone, struct tm *tm, time_t *seconds)
{
	struct tm offset = {};
	const char *end = strptime(zone, "%z", &offset);

	if (streq(zone, "UTC") || (end && !*end)) {
		*seconds = timegm(tm) - offset.tm_gmtoff;
		return true;
	}
	tm->tm_isdst = streq(zone, tzname[0]) ? 0 : streq(zone, tzname[1]) ? 1 : -1;
	*seconds = mktime(tm);
	return !*zone || streq(zone, tzname[0]) || streq(zone, tzname[1]);
}

static bool parse_calendar(const char *text, u64 now_ns, u64 *unix_ns)
{
	time_t seconds = (time_t)(now_ns / NSEC_PER_SEC);
	struct tm tm = {}, named = { .tm_wday = -1 }, date;
	const char *start, *rest;
	u64 fraction_ns = 0;

	tzset();
	localtime_r(&seconds, &date);
	tm = (struct tm){ .tm_year = date.tm_year, .tm_mon = date.tm_mon, .tm_mday = date.tm_mday };
	start = skip_blanks(scan_format(text, "%a", &named) ?: text);
	rest = scan_day(start, &tm);
	date = tm;
	if (rest != start && *rest == 'T' && isdigit((unsigned char)rest[1]))
		rest++;
	rest = scan_clock(skip_blanks(rest), &tm, &fraction_ns);
	/* That makes the 30th of February a day in March. */
	timegm(&date);
	if (rest == start || date.tm_mday != tm.tm_mday ||
	    (named.tm_wday >= 0 && named.tm_wday != date.tm_wday) ||
	    !to_seconds(skip_blanks(rest), &tm, &seconds))
		return false;
	if (seconds < 0)
		*unix_ns = 0;
	else if (__builtin_mul_overflow(seconds, NSEC_PER_SEC, unix_ns))
		*unix_ns = U64_MAX;
	else
		*unix_ns = add_sat(*unix_ns, fraction_ns);
	return true;
}

static bool is_zone(const char *name)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), ZONES "%s", name);
	return streq(name, "UTC") ||
	       (isalpha((unsigned char)*name) && !strchr(name, '.') && !access(path, R_OK));
}

/* The C library knows one zone at a time, which also says what day today is. */
static bool parse_in_zone(const char *text, const char *zone, u64 now_ns, u64 *unix_ns)
{
	char *own = getenv("TZ"), *moment = must(strndup(text, zone - 1 - text));
	bool good;

	own = own ? must(strdup(own)) : NULL;
	setenv("TZ", zone, true);
	good = parse_calendar(moment, now_ns, unix_ns);
	if (own)
		setenv("TZ", own, true);
	else
		unsetenv("TZ");
	tzset();
	free(own);
	free(moment);
	return good;
}

bool parse_moment(const char *text, u64 now_ns, u64 *unix_ns)
{
	const char *space = strrchr(text, ' ');

	if (streq(text, "now")) {
		*unix_ns = now_ns;
		return true;
	}
	if (parse_relative(text, now_ns, unix_ns))
		return true;
	if (space && is_zone(space + 1))
		return parse_in_zone(text, space + 1, now_ns, unix_ns);
	return parse_calendar(text, now_ns, unix_ns);
}
