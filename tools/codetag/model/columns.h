/* SPDX-License-Identifier: GPL-2.0 */
/* The figures that can be shown, sorted by or compared, under the same names everywhere. */
#ifndef CODETAG_COLUMNS_H
#define CODETAG_COLUMNS_H

#include "model/snapshot.h"
#include "util/units.h"

enum column_type {
	COLUMN_COUNT,
	COLUMN_RATE,
	COLUMN_INTERVAL,
	COLUMN_TOTAL,
	COLUMN_SHARE,
	COLUMN_MIN,
	COLUMN_MEAN,
	COLUMN_STDDEV,
	COLUMN_MAX,
	COLUMN_KIND,		/* these two are text, and only for sorting */
	COLUMN_CALLSITE,
	COLUMN_PERCENTILE,
};

struct column {
	enum column_type type;
	u64 percentile;
	struct label name;
};

#define COLUMNS_LIMIT 32

struct columns {
	struct column list[COLUMNS_LIMIT];
	size_t count;
};

int column_parse(struct column *column, const char *name);
/* Adds a numeric column, unless it is there. */
int columns_add(struct columns *columns, const char *name);
/* For a list that is known to be good, with a NULL at its end. */
void columns_add_all(struct columns *columns, const char *const *names);

static inline bool column_is_text(const struct column *column)
{
	return column->type == COLUMN_KIND || column->type == COLUMN_CALLSITE;
}

/* A share is of @whole_ns. */
u64 column_value(const struct column *column, const struct snapshot *snap, const struct row *row,
		 u64 whole_ns);
struct label column_format(const struct column *column, u64 value, bool raw_ns);
/* For JSON and CSV: the name with its unit, as in p999_ns. */
struct label column_field_name(const struct column *column);

/* The columns of JSON and CSV, with a NULL at the end. */
extern const char *const data_columns[];

#endif
