// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <time.h>

#include "util/lines.h"
#include "util/times.h"
#include "util/units.h"
#include "util/zones.h"

/* A date and a time as they were typed, in no zone yet. */
struct calendar {
	struct tm clock;
	u64 fraction_ns;
	bool whole_day;
	int weekday;		/* -1 unless one was named */
};

static const struct {
	const char *names;
	u64 ns;
} span_units[] = {
	{ " us usec \u00b5s \u03bcs ", NSEC_PER_USEC },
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

	while (isalpha((unsigned char)*end) || !isascii(*end))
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

/* Returns what follows, which should be a zone, or NULL. */
static const char *scan_calendar(const char *text, struct tm today, struct calendar *typed)
{
	struct tm named = { .tm_wday = -1 };
	const char *start = skip_blanks(scan_format(text, "%a", &named) ?: text), *time, *rest;

	*typed = (struct calendar){
		.clock = { .tm_year = today.tm_year, .tm_mon = today.tm_mon,
			   .tm_mday = today.tm_mday },
		.weekday = named.tm_wday,
	};
	time = scan_day(start, &typed->clock);
	if (time != start && *time == 'T' && isdigit((unsigned char)time[1]))
		time++;
	time = skip_blanks(time);
	rest = scan_clock(time, &typed->clock, &typed->fraction_ns);
	typed->whole_day = rest == time;
	return rest == start ? NULL : skip_blanks(rest);
}

static bool is_real_day(const struct calendar *typed)
{
	struct tm date = typed->clock;

	date.tm_sec = 0;
	/* That makes the 30th of February a day in March. */
	timegm(&date);
	return date.tm_mday == typed->clock.tm_mday &&
	       (typed->weekday < 0 || typed->weekday == date.tm_wday);
}

static int refuse_form(void)
{
	return fail("expected 03:10, '2027-01-15 03:10', yesterday, -2h or such");
}

static int parse_calendar(const char *text, time_t now, u64 *unix_ns)
{
	struct zone zone = { .is_fixed = true };
	struct calendar typed;
	const char *name = scan_calendar(text, zone_clock(&zone, now), &typed);
	time_t seconds = 0;
	int ret;

	/* A zone's name is a word of its own. */
	if (!name || (isalpha((unsigned char)*name) && isalpha((unsigned char)name[-1])))
		return refuse_form();
	if (zone_enter(&zone, name, timegm(&typed.clock)))
		return -1;
	/* Only the zone says what day today is. */
	scan_calendar(text, zone_clock(&zone, now), &typed);
	ret = is_real_day(&typed) ? zone_seconds(&zone, typed.clock, typed.whole_day, &seconds) :
				    refuse_form();
	zone_leave(&zone);
	if (seconds < 0)
		*unix_ns = 0;
	else if (__builtin_mul_overflow(seconds, NSEC_PER_SEC, unix_ns))
		*unix_ns = U64_MAX;
	else
		*unix_ns = add_sat(*unix_ns, typed.fraction_ns);
	return ret;
}

int parse_moment(const char *text, u64 now_ns, u64 *unix_ns)
{
	*unix_ns = now_ns;
	if (streq(text, "now") || parse_relative(text, now_ns, unix_ns))
		return 0;
	return parse_calendar(text, (time_t)(now_ns / NSEC_PER_SEC), unix_ns);
}
