// SPDX-License-Identifier: GPL-2.0
#include <stdarg.h>

#include "util/strbuf.h"

static char *extend(struct strbuf *buf, size_t len)
{
	if (!buf->data || buf->len + len >= buf->capacity) {
		buf->capacity = 2 * (buf->len + len) + 64;
		buf->data = must(realloc(buf->data, buf->capacity));
	}
	buf->len += len;
	buf->data[buf->len] = '\0';
	return buf->data + buf->len - len;
}

void strbuf_add(struct strbuf *buf, const char *data, size_t len)
{
	memcpy(extend(buf, len), data, len);
}

void strbuf_pad(struct strbuf *buf, char c, size_t count)
{
	memset(extend(buf, count), c, count);
}

void strbuf_printf(struct strbuf *buf, const char *format, ...)
{
	va_list args;
	size_t len;

	va_start(args, format);
	len = vsnprintf(NULL, 0, format, args);
	va_end(args);
	va_start(args, format);
	vsnprintf(extend(buf, len), len + 1, format, args);
	va_end(args);
}

void strbuf_release(struct strbuf *buf)
{
	free(buf->data);
	*buf = (struct strbuf){};
}
