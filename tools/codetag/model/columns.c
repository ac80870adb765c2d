// SPDX-License-Identifier: GPL-2.0
#include <strings.h>

#include "model/columns.h"

static const char *const type_names[] = {
	[COLUMN_COUNT] = "count",
	[COLUMN_RATE] = "rate",
	[COLUMN_INTERVAL] = "interval",
	[COLUMN_TOTAL] = "total",
	[COLUMN_SHARE] = "share",
	[COLUMN_MIN] = "min",
	[COLUMN_MEAN] = "mean",
	[COLUMN_STDDEV] = "stddev",
	[COLUMN_MAX] = "max",
	[COLUMN_KIND] = "kind",
	[COLUMN_CALLSITE] = "callsite",
};

const char *const data_columns[] = {
	"count", "total", "min", "mean", "stddev", "p50", "p90", "p99", "p999", "max", NULL
};

/* "99.9", or "999" as in the kernel's table. */
static bool parse_percentile(const char *text, u64 *percentile)
{
	struct label decimal;
	const char *end;

	if (after_prefix(text, "99") && text[2] && text[2] != '.') {
		decimal = label_of("99.%s", text + 2);
		text = decimal.text;
	}
	end = scan_decimal(text, PERCENT, percentile);
	return end && !*end && *percentile <= WHOLE;
}

int column_parse(struct column *column, const char *name)
{
	const char *number = name + (*name == 'p' || *name == 'P');

	*column = (struct column){ .type = COLUMN_PERCENTILE };
	for (size_t type = 0; type < ARRAY_SIZE(type_names); type++) {
		if (strcasecmp(name, type_names[type]) == 0) {
			*column = (struct column){ type, .name = label_of("%s", type_names[type]) };
			return 0;
		}
	}
	if (!parse_percentile(number, &column->percentile))
		return fail("'%s' is not a column; expected %s", name,
			    "count, rate, interval, total, share, min, mean, stddev, max, kind, callsite, or p0 to p100");
	column->name = label_of("p%.12s", number);
	return 0;
}

int columns_add(struct columns *columns, const char *name)
{
	struct column column;

	if (column_parse(&column, name))
		return -1;
	if (column_is_text(&column))
		return 0;
	for (size_t i = 0; i < columns->count; i++)
		if (columns->list[i].type == column.type &&
		    columns->list[i].percentile == column.percentile)
			return 0;
	if (columns->count == COLUMNS_LIMIT)
		return fail("too many columns; the limit is %d", COLUMNS_LIMIT);
	columns->list[columns->count++] = column;
	return 0;
}

void columns_add_all(struct columns *columns, const char *const *names)
{
	while (*names)
		columns_add(columns, *names++);
}

static u64 rate_of(u64 count, u64 window_ns)
{
	if (!window_ns)
		return 0;
	return round_sat((double)count * (RATE_SCALE * NSEC_PER_SEC) / (double)window_ns);
}

u64 column_value(const struct column *column, const struct snapshot *snap, const struct row *row,
		 u64 whole_ns)
{
	const struct tally *tally = &row->tally;

	switch (column->type) {
	case COLUMN_COUNT:
		return tally->count;
	case COLUMN_RATE:
		return rate_of(tally->count, snapshot_window(snap, row));
	case COLUMN_INTERVAL:
		return tally->count ? snapshot_window(snap, row) / tally->count : 0;
	case COLUMN_TOTAL:
		return tally->total;
	case COLUMN_SHARE:
		return share_of(tally->total, whole_ns);
	case COLUMN_MIN:
		return tally->min;
	case COLUMN_MEAN:
		return tally_mean(tally);
	case COLUMN_STDDEV:
		return tally_stddev(tally);
	case COLUMN_MAX:
		return tally->max;
	case COLUMN_PERCENTILE:
		return tally_percentile(tally, column->percentile);
	default:
		return 0;
	}
}

struct label column_format(const struct column *column, u64 value, bool raw_ns)
{
	if (column->type == COLUMN_RATE)
		return format_rate(value);
	if (column->type == COLUMN_SHARE)
		return format_share(value);
	if (raw_ns || column->type == COLUMN_COUNT)
		return format_count(value);
	return format_duration(value);
}

struct label column_field_name(const struct column *column)
{
	return label_of("%.16s%s", column->name.text, column->type == COLUMN_COUNT ? "" : "_ns");
}
