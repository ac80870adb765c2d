// SPDX-License-Identifier: GPL-2.0
#include "shared.hh"

void second()
{
	code_tag_time_stats_start(t);
	kept_inline();
	generic(1);
	handler<int>().member();
	code_tag_time_stats_finish(t, "second");
}
