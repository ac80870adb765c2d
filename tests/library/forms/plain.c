// SPDX-License-Identifier: GPL-2.0
/* This is C and C++. */
#include "forms.h"

static void elsewhere(const uint64_t *stamp)
{
	code_tag_time_stats_finish(*stamp, "elsewhere");
}

void plain(void)
{
	code_tag_time_stats_start(outer);
	code_tag_time_stats_start(inner);
	uint64_t stamp = code_tag_time_stats_now();

	code_tag_time_stats_label(outer, NULL);
	code_tag_time_stats_label(inner, "text");
	code_tag_time_stats_finish(inner, "plain");
	code_tag_time_stats_finish(outer);
	elsewhere(&stamp);
	in_header();
}
