// SPDX-License-Identifier: GPL-2.0
#include <codetag.h>

static void fail()
{
	throw 1;
}

extern "C" void throws()
{
	try {
		code_tag_time_stats_start(t);
		fail();
		code_tag_time_stats_finish(t, "never");
	} catch (int) {
	}
}
