// SPDX-License-Identifier: GPL-2.0
/* span: what the macros of <linux/codetag_time_stats.h> call. */
#include <linux/export.h>

#include "../blame/account.h"
#include "../record/record.h"
#include "kinds.h"

u64 __code_tag_time_stats_now(void)
{
	tstat_account_span_begins();
	return tstat_now();
}
EXPORT_SYMBOL(__code_tag_time_stats_now);

void __code_tag_time_stats_finish(struct code_tag_site *site, u64 start)
{
	if (!__code_tag_enabled())
		return;

	preempt_disable_notrace();
	tstat_record_site(site, __tstat_now() - start, start);
	tstat_account_span_ends(start);
	preempt_enable_notrace();
}
EXPORT_SYMBOL(__code_tag_time_stats_finish);

void __code_tag_time_stats_record(struct code_tag_site *site, s64 ns)
{
	if (READ_ONCE(site->row.settings) & CODE_TAG_OFF)
		return;

	preempt_disable_notrace();
	tstat_record_site(site, ns, 0);
	preempt_enable_notrace();
}
EXPORT_SYMBOL(__code_tag_time_stats_record);

struct tstat_kind tstat_span_kind = {
	.name = "span",
	.flags = TSTAT_TAGGED | TSTAT_DEFAULT_ON | TSTAT_ENCLOSES,
	.tag = CODE_TAG_SPAN,
};
