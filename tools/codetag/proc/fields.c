// SPDX-License-Identifier: GPL-2.0
#include <limits.h>

#include "model/tally.h"
#include "proc/fields.h"
#include "util/lines.h"
#include "util/units.h"

static const char *scan_signed(const char *text, s64 *value)
{
	bool negative = *text == '-';
	u64 magnitude;

	text = scan_u64(text + negative, &magnitude);
	if (!text || magnitude > LLONG_MAX)
		return NULL;
	*value = negative ? -(s64)magnitude : (s64)magnitude;
	return text;
}

static const char *scan_hex(const char *text, u64 *value)
{
	const char *digits = or_empty(after_prefix(text, "0x"));
	size_t len = strspn(digits, "0123456789abcdef");

	*value = strtoull(digits, NULL, 16);
	return len && len <= 2 * sizeof(*value) ? digits + len : NULL;
}

static const char *scan_bucket(const char *text, struct bucket *bucket)
{
	u64 low, high;

	text = scan_u64(text, &low);
	if (!text || *text != '-')
		return NULL;
	text = scan_u64(text + 1, &high);
	if (!text || *text != ':')
		return NULL;
	bucket->index = bucket_index(low);
	if (low != bucket_low(bucket->index) || high != bucket_high(bucket->index))
		return NULL;
	return scan_u64(text + 1, &bucket->count);
}

static const char *scan_buckets(struct arena *arena, const char *text, struct tally *tally)
{
	struct bucket buckets[NR_BUCKETS], bucket;
	unsigned int count = 0;

	while (*text && !is_blank(*text)) {
		text = scan_bucket(text, &bucket);
		/* The rising order also keeps the count within the array. */
		if (!text || (count && bucket.index <= buckets[count - 1].index))
			return NULL;
		if (bucket.count)
			buckets[count++] = bucket;
		text += *text == ',';
	}
	tally->buckets = arena_copy(arena, buckets, count * sizeof(bucket));
	tally->nr_buckets = count;
	return text;
}

/* Returns the end of the value, or NULL if it is bad. */
static const char *scan_value(struct arena *arena, const char *text, enum field_type type,
			      void *value)
{
	const char *end;

	if (type == FIELD_NUMBER)
		return scan_u64(text, value);
	if (type == FIELD_SIGNED)
		return scan_signed(text, value);
	if (type == FIELD_HEX)
		return scan_hex(text, value);
	if (type == FIELD_BUCKETS)
		return scan_buckets(arena, text, value);
	end = skip_word(text);
	if (type == FIELD_TEXT || end - text != 3 || memcmp(text, "off", 3) != 0)
		*(const char **)value = arena_strndup(arena, text, end - text);
	return end;
}

static const char *after_key(const char *text, const char *key)
{
	while (*key && *key == *text) {
		key++;
		text++;
	}
	return !*key && *text == '=' ? text + 1 : NULL;
}

int fields_parse(struct arena *arena, void *record, const char *text,
		 const struct field *fields, size_t nr_fields)
{
	size_t i = nr_fields - 1;
	u64 seen = 0;

	for (text = skip_blanks(text); *text; text = skip_blanks(text)) {
		const char *value = NULL;

		/* The tables are in the kernel's order, so the search goes on from the last hit. */
		for (size_t tries = 0; tries < nr_fields && !value; tries++) {
			i = i + 1 < nr_fields ? i + 1 : 0;
			value = after_key(text, fields[i].key);
		}
		if (!value) {
			text = skip_word(text);
			continue;
		}
		text = scan_value(arena, value, fields[i].type, (char *)record + fields[i].offset);
		if (!text || (*text && !is_blank(*text)))
			return fail("bad value of %s", fields[i].key);
		seen |= 1ULL << i;
	}
	for (i = 0; i < nr_fields; i++)
		if (fields[i].required && !(seen >> i & 1))
			return fail("%s is missing", fields[i].key);
	return 0;
}
