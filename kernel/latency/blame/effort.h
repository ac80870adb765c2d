/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which waits are followed to all of their causes. That costs as much as two switches, so a
 * CPU does it only so often, and the longest waits come first. Any other wait goes whole to
 * one culprit. All needs interrupts off.
 */
#ifndef _LATENCY_BLAME_EFFORT_H
#define _LATENCY_BLAME_EFFORT_H

#include <linux/jiffies.h>
#include <linux/time64.h>

/* A shorter wait is not followed, unless it may be one of many in a span. */
#define TSTAT_BRIEF_NS	(500 * NSEC_PER_USEC)

/* A wait of this length is followed whatever that costs. */
extern u64 tstat_telling_ns;
/* In jiffies. */
extern u64 tstat_spans_matter_until;

/* Whether any has lately left its CPU. */
static __always_inline bool tstat_spans_matter(void)
{
	return time_before64(get_jiffies_64(), READ_ONCE(tstat_spans_matter_until));
}

static __always_inline bool tstat_is_brief(u64 ns)
{
	return ns < TSTAT_BRIEF_NS && ns < READ_ONCE(tstat_telling_ns) && !tstat_spans_matter();
}

/* For a wait of @ns that is not brief, and that the caller follows if this is true. */
bool tstat_spend_effort(u64 ns, u64 now);
/* The same with any allowance, of which @spent is the state; 0 at first. */
bool __tstat_spend_effort(u64 *spent, u64 ns, u64 now);

void tstat_span_left_cpu(void);
/* Under tstat_mutex. */
void tstat_effort_set_threshold(u64 least_ns);

#endif /* _LATENCY_BLAME_EFFORT_H */
