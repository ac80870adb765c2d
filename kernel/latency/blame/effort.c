// SPDX-License-Identifier: GPL-2.0
#include <linux/minmax.h>
#include <linux/percpu.h>

#include "effort.h"

/* A CPU follows one wait in this time, which takes it under 1% of that. */
#define PAUSE_NS	(500 * NSEC_PER_USEC)
/* It may save up for this long. */
#define SAVINGS_NS	NSEC_PER_SEC
#define LONG_NS		(100 * NSEC_PER_MSEC)

#define SPANS_MATTER_FOR	(600 * HZ)

u64 tstat_telling_ns __read_mostly = LONG_NS;
u64 tstat_spans_matter_until __read_mostly;

/* The stamp until which a CPU has spent its allowance. */
static DEFINE_PER_CPU(u64, spent_until);

/* A wait may borrow its own length, so the deeper the debt, the longer it has to be. */
bool __tstat_spend_effort(u64 *spent, u64 ns, u64 now)
{
	u64 until = *spent;

	if (until > now + ns)
		return ns >= READ_ONCE(tstat_telling_ns);
	until = max(until, now - min_t(u64, now, SAVINGS_NS)) + PAUSE_NS;
	*spent = min_t(u64, until, now + LONG_NS);
	return true;
}

bool tstat_spend_effort(u64 ns, u64 now)
{
	return __tstat_spend_effort(raw_cpu_ptr(&spent_until), ns, now);
}

void tstat_span_left_cpu(void)
{
	u64 until = get_jiffies_64() + SPANS_MATTER_FOR;

	if (until > READ_ONCE(tstat_spans_matter_until) + HZ)
		WRITE_ONCE(tstat_spans_matter_until, until);
}

/* So an outlier is never cut short. */
void tstat_effort_set_threshold(u64 least_ns)
{
	WRITE_ONCE(tstat_telling_ns, min_t(u64, least_ns, LONG_NS));
}
