// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <stdarg.h>
#include <strings.h>
#include <time.h>

#include "util/units.h"

struct unit {
	const char *suffix;
	u64 size;
	u64 limit;	/* from this many on, the next unit is used */
};

static const struct unit time_units[] = {
	{ "ns", 1, 1000 },
	{ "us", NSEC_PER_USEC, 1000 },
	{ "ms", NSEC_PER_MSEC, 1000 },
	{ "s", NSEC_PER_SEC, 1000 },
	{ "min", 60 * NSEC_PER_SEC, 120 },
	{ "h", 3600 * NSEC_PER_SEC, 48 },
	{ "d", 86400 * NSEC_PER_SEC, U64_MAX },
	/* Read, but never printed. */
	{ "nsec", 1 },
	{ "usec", NSEC_PER_USEC }, { "\u00b5s", NSEC_PER_USEC }, { "\u03bcs", NSEC_PER_USEC },
	{ "msec", NSEC_PER_MSEC },
	{ "sec", NSEC_PER_SEC },
};

static const struct unit rate_units[] = {
	{ "/s", RATE_SCALE, 1000 },
	{ "k/s", 1000 * RATE_SCALE, 1000 },
	{ "M/s", 1000000 * RATE_SCALE, U64_MAX },
};

struct label label_of(const char *format, ...)
{
	struct label label;
	va_list args;

	va_start(args, format);
	vsnprintf(label.text, sizeof(label.text), format, args);
	va_end(args);
	return label;
}

/* A large report spends most of its time here, so this avoids printf(). */
static struct label format_fixed(u64 value, int decimals, const char *suffix)
{
	struct label label;
	char digits[24], *out = label.text;
	int count = 0;

	do {
		digits[count++] = (char)('0' + value % 10);
		value /= 10;
	} while (value || count <= decimals);
	while (count) {
		if (count == decimals)
			*out++ = '.';
		*out++ = digits[--count];
	}
	while (*suffix)
		*out++ = *suffix++;
	*out = '\0';
	return label;
}

static u64 divide_rounded(u64 value, u64 divisor)
{
	return value / divisor + (2 * (value % divisor) >= divisor);
}

/* Three significant digits. */
static struct label format_scaled(u64 value, const struct unit *unit)
{
	while (divide_rounded(value, unit->size) >= unit->limit)
		unit++;
	for (int decimals = 2, scale = 100; decimals && unit->size > 1; decimals--, scale /= 10) {
		u64 digits = divide_rounded(value, unit->size / scale);

		if (digits < 1000)
			return format_fixed(digits, decimals, unit->suffix);
	}
	return format_fixed(divide_rounded(value, unit->size), 0, unit->suffix);
}

struct label format_count(u64 count)
{
	return format_fixed(count, 0, "");
}

struct label format_duration(u64 ns)
{
	return format_scaled(ns, time_units);
}

struct label format_rate(u64 rate)
{
	if (rate < RATE_SCALE / 100)
		return (struct label){ "<0.01/s" };
	return format_scaled(rate, rate_units);
}

struct label format_share(u64 share)
{
	return format_fixed(divide_rounded(share, PERCENT / 10), 1, "%");
}

/* Exact, which a double would not be. */
struct label format_seconds(u64 ns)
{
	return format_fixed(ns, 9, "");
}

/* The zone is an offset, since an abbreviation such as CST means something else elsewhere. */
static struct label format_wall(u64 unix_ns, int decimals)
{
	time_t seconds = (time_t)(unix_ns / NSEC_PER_SEC);
	struct label label = { "?" };
	char *end = label.text + sizeof(label.text), *out = label.text;
	struct tm local;

	if (!localtime_r(&seconds, &local))
		return label;
	out += strftime(out, end - out, "%F %T", &local);
	snprintf(out, end - out, ".%09llu", unix_ns % NSEC_PER_SEC);
	out += decimals ? 1 + decimals : 0;
	strftime(out, end - out, local.tm_gmtoff ? " %z" : " UTC", &local);
	return label;
}

struct label format_wall_second(u64 unix_ns)
{
	return format_wall(unix_ns, 0);
}

struct label format_wall_milli(u64 unix_ns)
{
	return format_wall(unix_ns, 3);
}

struct label format_wall_time(u64 unix_ns)
{
	return format_wall(unix_ns, 6);
}

u64 share_of(u64 part, u64 whole)
{
	return whole ? round_sat((double)part / (double)whole * WHOLE) : 0;
}

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

const char *scan_u64(const char *text, u64 *value)
{
	u64 sum = 0;

	if (!is_digit(*text))
		return NULL;
	for (; is_digit(*text); text++) {
		unsigned int digit = *text - '0';

		if (sum >= U64_MAX / 10 && (sum > U64_MAX / 10 || digit > U64_MAX % 10))
			return NULL;
		sum = sum * 10 + digit;
	}
	*value = sum;
	return text;
}

/* Reads a number such as 1.5, and multiplies it by @scale. */
const char *scan_decimal(const char *text, u64 scale, u64 *value)
{
	text = scan_u64(text, value);
	if (!text || __builtin_mul_overflow(*value, scale, value))
		return NULL;
	if (text[0] != '.' || !is_digit(text[1]))
		return text;
	for (text++; is_digit(*text); text++) {
		scale /= 10;
		*value = add_sat(*value, scale * (*text - '0'));
	}
	return text;
}

bool parse_u64(const char *text, u64 *value)
{
	text = scan_u64(text, value);
	return text && !*text;
}

/* Returns what follows the number in @text, and a space or a no-break space. */
static const char *find_suffix(const char *text)
{
	text += strspn(text, "0123456789.");
	return after_prefix(text, "\u00a0") ?: after_prefix(text, "\u202f") ?:
	       text + strspn(text, " ");
}

static bool parse_scaled(const char *text, u64 scale, u64 *value)
{
	return scale && scan_decimal(text, scale, value) == text + strspn(text, "0123456789.");
}

u64 time_unit_ns(const char *name)
{
	if (streq(name, "m"))
		name = "min";
	for (size_t i = 0; i < ARRAY_SIZE(time_units); i++)
		if (strcasecmp(name, time_units[i].suffix) == 0)
			return time_units[i].size;
	return 0;
}

bool parse_duration(const char *text, u64 *ns)
{
	return parse_scaled(text, time_unit_ns(find_suffix(text)), ns);
}

bool parse_size(const char *text, u64 *bytes)
{
	static const char prefixes[] = "KMGT";
	const char *suffix = find_suffix(text);
	const char *prefix = *suffix ? strchr(prefixes, toupper((unsigned char)*suffix)) : NULL;

	suffix += !!prefix;
	if (*suffix && strcasecmp(suffix, "B") != 0 && (!prefix || strcasecmp(suffix, "iB") != 0))
		return false;
	return parse_scaled(text, prefix ? 1024ULL << 10 * (prefix - prefixes) : 1, bytes);
}
