// SPDX-License-Identifier: GPL-2.0
#include "model/blame-sums.h"
#include "model/blame.h"
#include "output/culprits.h"
#include "util/units.h"

/* Returns the parts, the largest first, for the caller to free. */
static struct row **rank(const struct row *row, size_t *count)
{
	struct row **parts;

	*count = row_has_blame(row) ? row->nr_parts : 0;
	parts = zalloc(*count * sizeof(struct row *));
	for (size_t i = 0; i < *count; i++)
		parts[i] = row->parts[i];
	sort(parts, *count, sizeof(struct row *), compare_totals);
	return parts;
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
	size_t count;
	struct row **parts = rank(row, &count);
	struct strbuf words = {};

	for (size_t i = 0; i < count && i <= CULPRITS_SHOWN; i++) {
		u64 ns = parts[i]->tally.total;

		strbuf_reset(&words);
		if (i < CULPRITS_SHOWN) {
			describe(&words, parts[i]);
		} else {
			strbuf_printf(&words, "%zu more", count - i);
			for (size_t j = i + 1; j < count; j++)
				ns = add_sat(ns, parts[j]->tally.total);
		}
		fprintf(out, "%s%6s %7s  %s\n", indent, share_in(row, ns).text,
			format_duration(ns).text, strbuf_text(&words));
	}
	strbuf_release(&words);
	free(parts);
}

void format_culprits(struct strbuf *out, const struct row *row)
{
	size_t count;
	struct row **parts = rank(row, &count);

	for (size_t i = 0; i < count && i < CULPRITS_SHOWN; i++) {
		strbuf_printf(out, "%s%s ", i ? ", " : "",
			      share_in(row, parts[i]->tally.total).text);
		describe(out, parts[i]);
	}
	free(parts);
}
