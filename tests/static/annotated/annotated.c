// SPDX-License-Identifier: GPL-2.0
/* With the option off, this must compile to the same bytes as bare.c. */
#include <linux/codetag_time_stats.h>

#include "work.h"

int do_work(struct work *work)
{
	code_tag_time_stats_scope("scope");
	code_tag_time_stats_start(t);
	int result = work->step(work);

	code_tag_time_stats_finish(t);
	code_tag_time_stats_finish(work->stamp, "named");
	code_tag_time_stats_record(work->step(NULL));
	if (code_tag_time_stats_now())
		work->step(NULL);
	return result + 1;
}
