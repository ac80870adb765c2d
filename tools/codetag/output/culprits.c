// SPDX-License-Identifier: GPL-2.0
#include "model/blame.h"
#include "output/culprits.h"
#include "util/units.h"

#define TOP_CULPRITS 3

struct culprits {
	const struct row *top[TOP_CULPRITS];
	size_t count, nr_more;
	u64 more_ns;
};

static struct culprits rank(const struct row *row)
{
	struct culprits culprits = {};
	struct row **parts;

	if (!row_has_blame(row))
		return culprits;
	parts = zalloc(row->nr_parts * sizeof(struct row *));
	memcpy(parts, row->parts, row->nr_parts * sizeof(struct row *));
	sort(parts, row->nr_parts, sizeof(struct row *), compare_totals);
	for (size_t i = 0; i < row->nr_parts; i++) {
		if (i < TOP_CULPRITS) {
			culprits.top[culprits.count++] = parts[i];
		} else {
			culprits.nr_more++;
			culprits.more_ns = add_sat(culprits.more_ns, parts[i]->tally.total);
		}
	}
	free(parts);
	return culprits;
}

static void describe(struct strbuf *out, const struct row *part)
{
	if (!part_describe(out, part))
		strbuf_puts(out, "not told apart: from before the split, or without room");
}

static struct label share_in(const struct row *row, u64 ns)
{
	return format_share(share_of(ns, row->tally.total));
}

void print_culprits(FILE *out, const struct row *row, const char *indent)
{
	struct culprits culprits = rank(row);
	struct strbuf words = {};

	for (size_t i = 0; i < culprits.count; i++) {
		u64 ns = culprits.top[i]->tally.total;

		strbuf_reset(&words);
		describe(&words, culprits.top[i]);
		fprintf(out, "%s%6s %7s  %s\n", indent, share_in(row, ns).text,
			format_duration(ns).text, strbuf_text(&words));
	}
	if (culprits.nr_more)
		fprintf(out, "%s%6s %7s  %zu more\n", indent, share_in(row, culprits.more_ns).text,
			format_duration(culprits.more_ns).text, culprits.nr_more);
	strbuf_release(&words);
}

void format_culprits(struct strbuf *out, const struct row *row)
{
	struct culprits culprits = rank(row);

	for (size_t i = 0; i < culprits.count; i++) {
		strbuf_printf(out, "%s%s ", i ? ", " : "",
			      share_in(row, culprits.top[i]->tally.total).text);
		describe(out, culprits.top[i]);
	}
}
