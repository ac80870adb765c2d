// SPDX-License-Identifier: GPL-2.0
#include "forms.h"
#include "shared.hh"

void more()
{
	code_tag_time_stats_start(t);
	auto lambda = [&] { code_tag_time_stats_finish(t, "operator()"); };

	lambda();
	kept_inline();
	generic(1);
	generic(1.0);
	handler<int>().member();
	in_header();
	second();
	code_tag_time_stats_finish(t, "more");
}
