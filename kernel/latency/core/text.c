// SPDX-License-Identifier: GPL-2.0
/*
 * Output buffers and the escaping of outside text. A seq_file would take a new
 * snapshot at every lseek(), and a shell's "read" seeks after each line.
 */
#include <linux/kernel.h>
#include <linux/latency_pool.h>
#include <linux/math64.h>
#include <linux/minmax.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/string.h>

#include "../host/compat.h"
#include "text.h"

struct tstat_text tstat_text_fixed(char *buf, size_t size)
{
	buf[0] = '\0';
	return (struct tstat_text){ .buf = buf, .size = size };
}

/* Leaves a growing buffer empty and ready for use. */
void tstat_text_free(struct tstat_text *text)
{
	kvfree(text->buf);
	*text = (struct tstat_text){ .gfp = text->gfp };
}

/* Tries to grow @text for @len more bytes. Returns how many of them fit. */
static size_t make_room(struct tstat_text *text, size_t len)
{
	size_t size = max3(2 * text->size, text->len + len + 1, (size_t)1024);
	char *buf;

	if (text->gfp && !text->failed) {
		buf = tstat_kvrealloc(text->buf, text->size, size, text->gfp | __GFP_NOWARN);
		if (buf) {
			text->buf = buf;
			text->size = size;
			return len;
		}
	}
	text->failed = true;
	return text->gfp ? 0 : text->size - text->len - 1;
}

void tstat_put(struct tstat_text *text, const void *data, size_t len)
{
	if (len && text->len + len >= text->size)
		len = make_room(text, len);
	if (!len)
		return;
	memcpy(text->buf + text->len, data, len);
	text->len += len;
	text->buf[text->len] = '\0';
}

/* The kernel's num_to_str() is not exported. */
void tstat_put_digits(struct tstat_text *text, u64 number)
{
	char digits[20], *end = digits + sizeof(digits), *first = end;

	do {
		*--first = '0' + do_div(number, 10);
	} while (number);
	tstat_put(text, first, end - first);
}

void tstat_printf(struct tstat_text *text, const char *format, ...)
{
	va_list args;
	size_t len;

	va_start(args, format);
	len = vsnprintf(text->buf + text->len, text->size - text->len, format, args);
	va_end(args);

	if (text->len + len >= text->size) {
		len = make_room(text, len);
		if (!text->buf)
			return;
		va_start(args, format);
		vsnprintf(text->buf + text->len, len + 1, format, args);
		va_end(args);
	}
	text->len += len;
}

static void put_escaped(struct tstat_text *text, const char *string, bool for_control)
{
	const char *plain = string;
	unsigned char c;

	if (!*string)
		tstat_puts(text, "\\000");

	for (; (c = *string); string++) {
		if (c > ' ' && c <= '~' && c != '\\' && !(for_control && (c == ';' || c == '#')))
			continue;
		tstat_put(text, plain, string - plain);
		tstat_printf(text, "\\%03o", c);
		plain = string + 1;
	}
	tstat_put(text, plain, string - plain);
}

/* Outside text, as one field that is never empty. */
void tstat_put_escaped(struct tstat_text *text, const char *string)
{
	put_escaped(text, string, false);
}

/* The same, but also as one word of a command. */
void tstat_put_word(struct tstat_text *text, const char *string)
{
	put_escaped(text, string, true);
}

void tstat_put_field(struct tstat_text *text, const char *key, const char *value)
{
	tstat_puts(text, " ");
	tstat_puts(text, key);
	tstat_puts(text, "=");
	tstat_put_escaped(text, value);
}

/* Ends a string that was built at the end of fixed buffer @text, and returns it. */
const char *tstat_text_seal(struct tstat_text *text, size_t start)
{
	tstat_put(text, "", 1);
	return text->buf + start;
}

/* Copies a string that a row or a part keeps, under the memory cap. May fail. */
char *tstat_keep_text(const char *string)
{
	char *copy = kstrdup(string, TSTAT_GFP_LOCKED);

	if (copy)
		latency_memory_charge(strlen(copy) + 1);
	return copy;
}

void tstat_free_text(char *string)
{
	if (string)
		latency_memory_uncharge(strlen(string) + 1);
	kfree(string);
}

/*
 * Drops ".", "dir/.." and surplus slashes, in place, since one header has as many
 * spellings as ways to include it. Returns the new length.
 */
size_t tstat_tidy_path(char *path)
{
	char *root = path + (*path == '/'), *floor = root, *to = root, *end;
	const char *from;

	for (from = root; *from; from = end + !!*end) {
		size_t len;
		bool up;

		end = strchrnul(from, '/');
		len = end - from;
		up = len == 2 && !memcmp(from, "..", 2);
		if (!len || (len == 1 && *from == '.'))
			continue;
		if (up && to > floor) {
			while (to > floor && *--to != '/')
				;
			continue;
		}
		if (to > root)
			*to++ = '/';
		memmove(to, from, len);
		to += len;
		if (up)
			floor = to;
	}
	*to = '\0';
	return to - path;
}
