// SPDX-License-Identifier: GPL-2.0
// What two files both define, so that the linker drops one of each.
#include <codetag.h>

__attribute__((noinline)) inline void kept_inline()
{
	code_tag_time_stats_start(t);
	code_tag_time_stats_finish(t, "kept_inline");
}

template <typename T> void generic(T)
{
	code_tag_time_stats_start(t);
	code_tag_time_stats_finish(t, "generic");
}

template <typename T> struct handler {
	void member() const
	{
		code_tag_time_stats_start(t);
		[t] { code_tag_time_stats_finish(t, "operator()"); }();
		code_tag_time_stats_finish(t, "member");
	}
};

void second();
