// SPDX-License-Identifier: GPL-2.0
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
};

static const struct unit rate_units[] = {
	{ "/s", RATE_SCALE, 1000 },
	{ "k/s", 1000 * RATE_SCALE, 1000 },
	{ "M/s", 1000000 * RATE_SCALE, U64_MAX },
};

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

struct label format_wall_time(u64 unix_ns)
{
	time_t seconds = (time_t)(unix_ns / NSEC_PER_SEC);
	struct label label = { "?" };
	struct tm local;
	size_t len;

	if (!localtime_r(&seconds, &local))
		return label;
	len = strftime(label.text, sizeof(label.text), "%F %T", &local);
	snprintf(label.text + len, sizeof(label.text) - len, ".%06llu",
		 unix_ns % NSEC_PER_SEC / NSEC_PER_USEC);
	return label;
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

bool parse_duration(const char *text, u64 *ns)
{
	const char *suffix = text + strspn(text, "0123456789.");
	const char *name = streq(suffix, "m") ? "min" : suffix;

	for (size_t i = 0; i < ARRAY_SIZE(time_units); i++)
		if (strcasecmp(name, time_units[i].suffix) == 0)
			return scan_decimal(text, time_units[i].size, ns) == suffix;
	return false;
}

bool parse_size(const char *text, u64 *bytes)
{
	static const char *const suffixes[] = { "", "K", "M", "G", "T" };
	const char *suffix = text + strspn(text, "0123456789.");

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
		if (strcasecmp(suffix, suffixes[i]) == 0)
			return scan_decimal(text, 1ULL << 10 * i, bytes) == suffix;
	return false;
}
