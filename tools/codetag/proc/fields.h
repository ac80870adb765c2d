/* SPDX-License-Identifier: GPL-2.0 */
/* The key=value records of "histograms", "sites" and "outliers". */
#ifndef CODETAG_FIELDS_H
#define CODETAG_FIELDS_H

#include "util/arena.h"
#include "util/lines.h"

enum field_type {
	FIELD_NUMBER,
	FIELD_SIGNED,
	FIELD_HEX,	/* with 0x before it */
	FIELD_TEXT,
	FIELD_SETTING,	/* text, but NULL for "off" */
	FIELD_BUCKETS,	/* into a struct tally */
};

struct field {
	const char *key;
	enum field_type type;
	size_t offset;
	bool required;
};

/* The rest of the line if its first word is @word, else NULL. */
static inline const char *after_word(const char *text, const char *word)
{
	text = after_prefix(text, word);
	return text && is_blank(*text) ? skip_blanks(text) : NULL;
}

/* Fills @record from @text by a table of at most 64 @fields. Unknown keys are skipped. */
int fields_parse(struct arena *arena, void *record, const char *text,
		 const struct field *fields, size_t nr_fields);

#endif
