// SPDX-License-Identifier: GPL-2.0
#include "util/varint.h"

#define MORE 0x80

void put_varint(struct strbuf *out, u64 value)
{
	for (; value >= MORE; value /= MORE)
		strbuf_putc(out, (char)(value | MORE));
	strbuf_putc(out, (char)value);
}

void put_fixed(struct strbuf *out, u64 value, unsigned int bytes)
{
	for (; bytes--; value >>= 8)
		strbuf_putc(out, (char)value);
}

const char *take_bytes(struct cursor *cursor, u64 count)
{
	if (count > cursor->left) {
		cursor->overrun = true;
		return NULL;
	}
	cursor->next += count;
	cursor->left -= count;
	return cursor->next - count;
}

u64 take_fixed(struct cursor *cursor, unsigned int bytes)
{
	const unsigned char *data = (const unsigned char *)take_bytes(cursor, bytes);
	u64 value = 0;

	while (data && bytes--)
		value = value << 8 | data[bytes];
	return value;
}

u64 take_varint(struct cursor *cursor)
{
	u64 value = 0;

	for (unsigned int shift = 0; shift < 64; shift += 7) {
		u64 byte = take_fixed(cursor, 1);

		value |= byte % MORE << shift;
		if (byte < MORE)
			return value;
	}
	cursor->overrun = true;
	return 0;
}
