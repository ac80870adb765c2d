/* SPDX-License-Identifier: GPL-2.0 */
/* A string that grows. A zeroed strbuf is empty. */
#ifndef CODETAG_STRBUF_H
#define CODETAG_STRBUF_H

#include "util/util.h"

struct strbuf {
	char *data;
	size_t len, capacity;
};

void strbuf_add(struct strbuf *buf, const char *data, size_t len);
void strbuf_pad(struct strbuf *buf, char c, size_t count);
__printf(2, 3) void strbuf_printf(struct strbuf *buf, const char *format, ...);
void strbuf_release(struct strbuf *buf);

static inline void strbuf_puts(struct strbuf *buf, const char *text)
{
	strbuf_add(buf, text, strlen(text));
}

static inline void strbuf_putc(struct strbuf *buf, char c)
{
	strbuf_add(buf, &c, 1);
}

static inline const char *strbuf_text(const struct strbuf *buf)
{
	return buf->len ? buf->data : "";
}

static inline void strbuf_reset(struct strbuf *buf)
{
	buf->len = 0;
}

#endif
