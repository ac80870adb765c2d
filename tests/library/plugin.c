// SPDX-License-Identifier: GPL-2.0
#include <codetag.h>

void plugged(void)
{
	code_tag_time_stats_start(t);
	code_tag_time_stats_label(t, "from a plugin");
	code_tag_time_stats_finish(t, "plugged");
}
