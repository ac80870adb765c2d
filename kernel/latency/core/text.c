// SPDX-License-Identifier: GPL-2.0
/*
 * Output buffers and the escaping of outside text. A seq_file would take a new
 * snapshot at every lseek(), and a shell's "read" seeks after each line.
 */
#include <linux/latency_pool.h>
#include <linux/minmax.h>
#include <linux/slab.h>
#include <linux/sprintf.h>
#include <linux/string.h>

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

/* Returns how many of @len more bytes fit. */
static size_t make_room(struct tstat_text *text, size_t len)
{
	size_t size = max3(2 * text->size, text->len + len + 1, (size_t)1024);
	char *buf;

	if (text->len + len < text->size)
		return len;

	if (text->gfp && !text->failed) {
		buf = kvrealloc(text->buf, size, text->gfp | __GFP_NOWARN);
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
	len = len ? make_room(text, len) : 0;
	if (!len)
		return;
	memcpy(text->buf + text->len, data, len);
	text->len += len;
	text->buf[text->len] = '\0';
}

void tstat_puts(struct tstat_text *text, const char *string)
{
	tstat_put(text, string, strlen(string));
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
	tstat_printf(text, " %s=", key);
	tstat_put_escaped(text, value);
}

/* Turns a callsite as tables show it into the fields of a record. */
void tstat_put_callsite_fields(struct tstat_text *text, const char *callsite, bool keyed)
{
	const char *end = strchrnul(callsite, ' '), *colon = end;

	if (keyed) {
		tstat_printf(text, " site=%.*s", (int)(end - callsite), callsite);
	} else {
		while (*colon != ':')
			colon--;
		tstat_printf(text, " file=%.*s line=%.*s", (int)(colon - callsite), callsite,
			     (int)(end - colon - 1), colon + 1);
	}

	while (*end) {
		const char *word = end + 1;

		end = strchrnul(word, ' ');
		if (*word == '[') {
			tstat_printf(text, " module=%.*s", (int)(end - word - 2), word + 1);
		} else {
			colon = strchr(word, ':');
			tstat_printf(text, " %.*s=%.*s", (int)(colon - word), word,
				     (int)(end - colon - 1), colon + 1);
		}
	}
}

/* Copies a string that a row or a part keeps, under the memory cap. May fail. */
char *tstat_keep_text(const char *string)
{
	char *copy = kstrdup(string, GFP_KERNEL | __GFP_NOWARN);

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
