// SPDX-License-Identifier: GPL-2.0
#include "keyed.h"
#include "program_rows.h"
#include "sites.h"
#include "table.h"

struct tstat_kind *tstat_row_kind(const struct code_tag_row *row)
{
	if (tstat_row_is_keyed(row))
		return tstat_keyed_kind(row);
	return tstat_tag_kinds[READ_ONCE(row->settings) & CODE_TAG_KIND_MASK];
}

/* The callsite lasts as long as both the row and @scratch do. */
void tstat_row_describe(const struct code_tag_row *row, struct tstat_callsite *callsite,
			struct seq_buf *scratch)
{
	if (tstat_row_is_keyed(row))
		tstat_keyed_describe(row, callsite, scratch);
	else if (tstat_row_is_a_programs(row))
		*callsite = container_of(row, struct tstat_program_row, row)->callsite;
	else
		tstat_site_describe(container_of(row, struct code_tag_site, row), callsite,
				    scratch);
}

void tstat_visit_rows(tstat_row_fn *fn, void *arg)
{
	tstat_visit_sites(fn, arg);
	tstat_visit_keyed(fn, arg);
	tstat_visit_program_rows(fn, arg);
}
