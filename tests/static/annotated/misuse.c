// SPDX-License-Identifier: GPL-2.0
/* Compiles as it is, but with none of these defined, whether the option is on or off. */
#include <linux/codetag_time_stats.h>

#include "work.h"

int do_work(struct work *work)
{
	const char *name __maybe_unused = "not a literal";

#if defined(STAMP_TYPE)
	code_tag_time_stats_finish((u32)work->stamp);
#elif defined(NAME_VARIABLE)
	code_tag_time_stats_finish(work->stamp, name);
#elif defined(SCOPE_VARIABLE)
	code_tag_time_stats_scope(name);
#elif defined(RECORD_POINTER)
	code_tag_time_stats_record(work);
#else
	code_tag_time_stats_finish(work->stamp, "a literal");
#endif
	return 0;
}
