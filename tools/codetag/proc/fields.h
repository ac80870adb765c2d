/* SPDX-License-Identifier: GPL-2.0 */
/* The key=value records of "histograms", "sites" and "outliers". */
#ifndef CODETAG_FIELDS_H
#define CODETAG_FIELDS_H

#include "util/arena.h"

enum field_type {
	FIELD_NUMBER,
	FIELD_SIGNED,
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

/* Fills @record from @text by a table of at most 64 @fields. Unknown keys are skipped. */
int fields_parse(struct arena *arena, void *record, const char *text,
		 const struct field *fields, size_t nr_fields);

#endif
