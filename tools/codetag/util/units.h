/* SPDX-License-Identifier: GPL-2.0 */
/* Numbers as people read and type them. */
#ifndef CODETAG_UNITS_H
#define CODETAG_UNITS_H

#include "util/util.h"

/* Percentiles and shares are parts per billion; rates are events per 10^6 s. */
#define WHOLE		1000000000ULL
#define PERCENT		(WHOLE / 100)
#define RATE_SCALE	1000000ULL

/* Returned by value, so that several can be arguments of one printf(). */
struct label {
	char text[40];
};

__printf(1, 2) struct label label_of(const char *format, ...);
struct label format_count(u64 count);
struct label format_duration(u64 ns);
struct label format_rate(u64 rate);
struct label format_share(u64 share);
struct label format_seconds(u64 ns);
/* Local time with its zone, which --since takes back: to the second, millisecond or microsecond. */
struct label format_wall_second(u64 unix_ns);
struct label format_wall_milli(u64 unix_ns);
struct label format_wall_time(u64 unix_ns);

u64 share_of(u64 part, u64 whole);

/* Return the end of the number, or NULL if there is none or it is too large. */
const char *scan_u64(const char *text, u64 *value);
const char *scan_decimal(const char *text, u64 scale, u64 *value);

bool parse_u64(const char *text, u64 *value);
/* Returns 0 unless @name is a unit, such as "ms". */
u64 time_unit_ns(const char *name);
bool parse_duration(const char *text, u64 *ns);
/* Bytes, or with K, M, G or T their powers of 1024. */
bool parse_size(const char *text, u64 *bytes);

#endif
