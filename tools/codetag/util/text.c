// SPDX-License-Identifier: GPL-2.0
#include "util/text.h"

static bool is_octal(char c, char highest)
{
	return c >= '0' && c <= highest;
}

static void unescape(struct strbuf *out, const char *text)
{
	while (*text) {
		char c = *text++;

		if (c == '\\' && is_octal(text[0], '3') && is_octal(text[1], '7') &&
		    is_octal(text[2], '7')) {
			c = (char)((text[0] - '0') << 6 | (text[1] - '0') << 3 | (text[2] - '0'));
			text += 3;
		}
		/* \000 stands for empty text. */
		if (c)
			strbuf_putc(out, c);
	}
}

/* Returns the length of the UTF-8 character at @bytes, or 0 if it is not one. */
static size_t read_utf8(const unsigned char *bytes, unsigned int *code)
{
	static const unsigned int least[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	size_t len = *bytes >= 0xf0 ? 4 : *bytes >= 0xe0 ? 3 : 2;

	*code = *bytes;
	if (*bytes < 0x80)
		return 1;
	if (*bytes < 0xc0 || *bytes > 0xf4)
		return 0;
	*code &= 0x7f >> len;
	for (size_t i = 1; i < len; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (bytes[i] & 0x3f);
	}
	if (*code < least[len] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return len;
}

static bool is_shown(unsigned int code, enum decoding how)
{
	if (code < ' ')
		return how == DECODE_JSON;
	/* DEL, the C1 controls, and the marks that break or reorder a line. */
	return !(code >= 0x7f && code < 0xa0) && !(code >= 0x2028 && code <= 0x202e) &&
	       !(code >= 0x2066 && code <= 0x2069);
}

static void put_octal(struct strbuf *out, unsigned char byte)
{
	strbuf_printf(out, "\\%03o", byte);
}

void text_decode(struct strbuf *out, const char *text, enum decoding how)
{
	struct strbuf raw = {};

	if (how == DECODE_BYTES) {
		unescape(out, text);
		return;
	}
	unescape(&raw, text);
	for (const char *at = strbuf_text(&raw); *at;) {
		unsigned int code;
		size_t len = read_utf8((const unsigned char *)at, &code);

		if (len && is_shown(code, how)) {
			strbuf_add(out, at, len);
			at += len;
		} else {
			put_octal(out, *at++);
		}
	}
	strbuf_release(&raw);
}

/* Escapes what is neither visible ASCII nor a space, and the bytes in @also. */
void text_escape(struct strbuf *out, const char *raw, size_t len, const char *also)
{
	for (size_t i = 0; i < len; i++) {
		unsigned char byte = raw[i];

		if (byte < ' ' || byte > '~' || strchr(also, byte))
			put_octal(out, byte);
		else
			strbuf_putc(out, raw[i]);
	}
	if (!len)
		put_octal(out, 0);
}
