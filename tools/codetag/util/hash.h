/* SPDX-License-Identifier: GPL-2.0 */
/* For tables in memory only. zlib's crc32() takes ten instructions for each byte of a short key. */
#ifndef CODETAG_HASH_H
#define CODETAG_HASH_H

#include "util/util.h"

#define GOLDEN_RATIO_64 0x9e3779b97f4a7c15ULL

static inline u64 hash_add(u64 hash, u64 word)
{
	hash = (hash ^ word) * GOLDEN_RATIO_64;
	return hash ^ hash >> 32;
}

static inline u64 hash_bytes(const void *key, size_t len)
{
	const unsigned char *byte = key;
	u64 hash = len, word;

	for (; len >= sizeof(word); len -= sizeof(word), byte += sizeof(word)) {
		memcpy(&word, byte, sizeof(word));
		hash = hash_add(hash, word);
	}
	for (word = 0; len; len--)
		word = word << 8 | *byte++;
	return hash_add(hash, word);
}

#endif
