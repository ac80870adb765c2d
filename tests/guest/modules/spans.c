// SPDX-License-Identifier: GPL-2.0
/* Every annotation macro, used in task context. */
#include <linux/irqflags.h>

#include "spans.h"
#include "timing.h"

/* Arguments: the duration, and how many more times to record it. */
static s64 record(const struct call *call)
{
	for (s64 i = 0; i <= call->arg[1]; i++)
		code_tag_time_stats_record(call->arg[0], "value");
	return 0;
}

static s64 record_unnamed(const struct call *call)
{
	code_tag_time_stats_record(call->arg[0]);
	return 0;
}

static s64 record_hostile(const struct call *call)
{
	code_tag_time_stats_record(call->arg[0], "a b\n\"<c>\\\377");
	return 0;
}

static s64 first_copy(const struct call *call)
{
	record_inline(call->arg[0]);
	return 0;
}

static s64 finish_twice(const struct call *call)
{
	code_tag_time_stats_start(stamp);

	spin_ns(call->arg[0]);
	code_tag_time_stats_finish(stamp);
	spin_ns(call->arg[0]);
	code_tag_time_stats_finish(stamp, "again");
	return 0;
}

static s64 now(const struct call *call)
{
	return code_tag_time_stats_now();
}

/* Returns the stamp as the finish left it. */
static s64 finish(const struct call *call)
{
	u64 carried = call->arg[0];

	code_tag_time_stats_finish(carried, "carried");
	return carried;
}

enum way_out { BY_END, BY_BREAK, BY_GOTO, BY_RETURN };

/* Arguments: the way out, the time inside the scope, and the time after it. */
static s64 leave_scope(const struct call *call)
{
	do {
		code_tag_time_stats_scope();

		spin_ns(call->arg[1]);
		if (call->arg[0] == BY_BREAK)
			break;
		if (call->arg[0] == BY_GOTO)
			goto out;
		if (call->arg[0] == BY_RETURN)
			return 0;
	} while (false);
out:
	spin_ns(call->arg[2]);
	return 0;
}

static s64 two_scopes(const struct call *call)
{
	code_tag_time_stats_scope("first");
	code_tag_time_stats_scope("second");

	spin_ns(call->arg[0]);
	return 0;
}

static noinline void descend(int depth, u64 step_ns)
{
	code_tag_time_stats_scope("recursive");

	spin_ns(step_ns);
	if (depth > 1)
		descend(depth - 1, step_ns);
}

/* Arguments: the depth, and the time that each level takes by itself. */
static s64 recurse(const struct call *call)
{
	descend(call->arg[0], call->arg[1]);
	return 0;
}

#define SIX_SITES(prefix) do {				\
	code_tag_time_stats_record(ns, #prefix "0");	\
	code_tag_time_stats_record(ns, #prefix "1");	\
	code_tag_time_stats_record(ns, #prefix "2");	\
	code_tag_time_stats_record(ns, #prefix "3");	\
	code_tag_time_stats_record(ns, #prefix "4");	\
	code_tag_time_stats_record(ns, #prefix "5");	\
} while (0)

static noinline void burst_sites(s64 ns)
{
	SIX_SITES(burst_a);
	SIX_SITES(burst_b);
	SIX_SITES(burst_c);
	SIX_SITES(burst_d);
	SIX_SITES(burst_e);
	SIX_SITES(burst_f);
}

/*
 * Arguments: the first duration, and the number of octaves. With interrupts
 * off, nothing can refill the reserve of storage meanwhile.
 */
static s64 burst(const struct call *call)
{
	local_irq_disable();
	for (int octave = 0; octave < call->arg[1]; octave++)
		burst_sites(call->arg[0] << octave);
	local_irq_enable();
	return 0;
}

/* Argument: which of the two. */
static s64 sleep_in_namesake(const struct call *call)
{
	(call->arg[0] ? second_namesake : namesake)();
	return 0;
}

static const struct op ops[] = {
	OP(record), OP(record_unnamed), OP(record_hostile), OP(first_copy),
	OP(finish_twice), OP(now), OP(finish), OP(leave_scope), OP(two_scopes),
	OP(recurse), OP(burst), OP(second_copy), OP(finish_in_timer),
	OP(under_raw_lock), OP(interrupt_tally), OP(crowd), OP(sleep_in_namesake), {}
};

static int __init spans_init(void)
{
	return ops_publish(ops);
}
module_init(spans_init);
module_exit(ops_withdraw);

MODULE_DESCRIPTION("Annotated spans for the guest tests");
MODULE_LICENSE("GPL");
