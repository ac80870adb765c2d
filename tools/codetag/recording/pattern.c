// SPDX-License-Identifier: GPL-2.0
#include "recording/pattern.h"
#include "util/units.h"

/* Only a number that will be written back the same way may be taken out. */
static const char *scan_plain(const char *text, u64 *value)
{
	const char *end = scan_u64(text, value);

	return end && (*text != '0' || end == text + 1) ? end : NULL;
}

static const char *scan_before(const char *text, u64 *value, char separator)
{
	text = text ? scan_plain(text, value) : NULL;
	return text && *text == separator ? text + 1 : NULL;
}

static bool take_buckets(const char *text, const char *end, struct figures *figures)
{
	unsigned int count = 0;

	while (text < end) {
		struct bucket bucket;
		u64 low, high;

		if (count && *text++ != ',')
			return false;
		text = scan_before(scan_before(text, &low, '-'), &high, ':');
		text = text ? scan_plain(text, &bucket.count) : NULL;
		if (!text || !bucket.count)
			return false;
		bucket.index = bucket_index(low);
		if (low != bucket_low(bucket.index) || high != bucket_high(bucket.index) ||
		    (count && bucket.index <= figures->buckets[count - 1].index))
			return false;
		figures->buckets[count++] = bucket;
	}
	figures->nr_buckets = count;
	return count;
}

static bool take_number(const char *text, const char *end, struct figures *figures)
{
	if (figures->nr_numbers == PATTERN_NUMBERS ||
	    scan_plain(text, &figures->numbers[figures->nr_numbers]) != end)
		return false;
	figures->nr_numbers++;
	return true;
}

/* A row's id, an entry's n and the pid in "pending" tell lines apart, so they stay. */
void pattern_split(const char *text, struct strbuf *pattern, struct figures *figures)
{
	bool is_pending = *text >= '0' && *text <= '9';
	const char *kept = text;

	strbuf_reset(pattern);
	figures->nr_numbers = 0;
	figures->nr_buckets = 0;
	for (const char *word = text; *word;) {
		const char *end = strchrnul(word, ' '), *equals = memchr(word, '=', end - word);
		const char *value = equals ? equals + 1 : word;
		char mark = 0;

		if (*word == 'b' && !figures->nr_buckets && after_prefix(word, "buckets="))
			mark = take_buckets(value, end, figures) ? BUCKETS_MARK : 0;
		else if (is_pending ? word == text :
			 !after_prefix(word, "id=") && !after_prefix(word, "n="))
			mark = take_number(value, end, figures) ? NUMBER_MARK : 0;
		if (mark) {
			strbuf_add(pattern, kept, value - kept);
			strbuf_putc(pattern, mark);
			kept = end;
		}
		word = end + !!*end;
	}
	strbuf_puts(pattern, kept);
}

/* Writes backwards from @end, and returns the start. Most of reading is spent here. */
static char *digits_before(char *end, u64 value)
{
	do {
		*--end = (char)('0' + value % 10);
		value /= 10;
	} while (value);
	return end;
}

static void join_buckets(struct strbuf *out, const struct figures *figures)
{
	for (unsigned int i = 0; i < figures->nr_buckets; i++) {
		const struct bucket *bucket = &figures->buckets[i];
		char room[64], *end = room + sizeof(room);
		char *start = digits_before(end, bucket->count);

		*--start = ':';
		start = digits_before(start, bucket_high(bucket->index));
		*--start = '-';
		start = digits_before(start, bucket_low(bucket->index));
		if (i)
			*--start = ',';
		strbuf_add(out, start, end - start);
	}
}

void pattern_join(struct strbuf *out, const char *pattern, const struct figures *figures)
{
	static const char marks[] = { NUMBER_MARK, BUCKETS_MARK, 0 };
	const u64 *number = figures->numbers;

	for (;; pattern++) {
		size_t len = strcspn(pattern, marks);
		char room[20], *end = room + sizeof(room), *start;

		strbuf_add(out, pattern, len);
		pattern += len;
		if (!*pattern)
			return;
		if (*pattern == BUCKETS_MARK) {
			join_buckets(out, figures);
			continue;
		}
		start = digits_before(end, *number++);
		strbuf_add(out, start, end - start);
	}
}
