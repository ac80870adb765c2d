/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TEST_SPANS_H
#define TEST_SPANS_H

#include <linux/codetag_time_stats.h>
#include <linux/delay.h>

#include "ops.h"

/* Both objects of the module get a copy of this callsite. */
static inline void record_inline(s64 ns)
{
	code_tag_time_stats_record(ns, "inline");
}

/* Each has a function of this name too, so two stacks read the same. */
static noinline __maybe_unused void namesake(void)
{
	msleep(20);
	/* Not a tail call, so that the function is in the stack. */
	barrier();
}

extern void (*const second_namesake)(void);

/* The operations in contexts.c. */
s64 second_copy(const struct call *call);
s64 finish_in_timer(const struct call *call);
s64 under_raw_lock(const struct call *call);
s64 interrupt_tally(const struct call *call);
s64 crowd(const struct call *call);

#endif
