// SPDX-License-Identifier: GPL-2.0
/* What seq_buf lacks, and the escaping of outside text. */
#include <linux/latency_pool.h>
#include <linux/math64.h>
#include <linux/slab.h>

#include "text.h"

/* Unlike seq_buf_putmem(), which is not exported, this keeps as much as fits. */
void tstat_put(struct seq_buf *text, const void *data, size_t len)
{
	if (unlikely(text->len + len >= text->size)) {
		seq_buf_printf(text, "%.*s", (int)min_t(size_t, len, S16_MAX), (const char *)data);
		seq_buf_set_overflow(text);
		return;
	}
	memcpy(text->buffer + text->len, data, len);
	text->len += len;
	text->buffer[text->len] = '\0';
}

/* The kernel's num_to_str() is not exported. */
void tstat_put_digits(struct seq_buf *text, u64 number)
{
	char digits[20], *end = digits + sizeof(digits), *first = end;

	do {
		*--first = '0' + do_div(number, 10);
	} while (number);
	tstat_put(text, first, end - first);
}

static void put_escaped(struct seq_buf *text, const char *string, bool for_control)
{
	const char *plain = string;
	unsigned char c;

	if (!*string)
		seq_buf_puts(text, "\\000");

	for (; (c = *string); string++) {
		if (c > ' ' && c <= '~' && c != '\\' && !(for_control && (c == ';' || c == '#')))
			continue;
		tstat_put(text, plain, string - plain);
		seq_buf_printf(text, "\\%03o", c);
		plain = string + 1;
	}
	tstat_put(text, plain, string - plain);
}

/* Outside text, as one field that is never empty. */
void tstat_put_escaped(struct seq_buf *text, const char *string)
{
	put_escaped(text, string, false);
}

/* The same, but also as one word of a command. */
void tstat_put_word(struct seq_buf *text, const char *string)
{
	put_escaped(text, string, true);
}

void tstat_put_field(struct seq_buf *text, const char *key, const char *value)
{
	tstat_put(text, " ", 1);
	tstat_put(text, key, strlen(key));
	tstat_put(text, "=", 1);
	tstat_put_escaped(text, value);
}

/* Says what was wrong with a word of a command, and returns -EINVAL. */
int tstat_refuse(struct seq_buf *error, const char *word, const char *expected)
{
	seq_buf_puts(error, "at '");
	tstat_put_escaped(error, word);
	seq_buf_printf(error, "': expected %s", expected);
	return -EINVAL;
}

/* Ends a string that was built at the end of @text, and returns it. */
const char *tstat_text_seal(struct seq_buf *text, size_t start)
{
	tstat_put(text, "", 1);
	return text->buffer + min(start, text->size - 1);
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
