/* SPDX-License-Identifier: GPL-2.0 */
/* The run that a CPU is in the middle of, as accounts have it. */
#ifndef _LATENCY_BLAME_CPU_ACCOUNT_H
#define _LATENCY_BLAME_CPU_ACCOUNT_H

#include <linux/minmax.h>
#include <linux/percpu.h>

/**
 * struct tstat_cpu_account - the time of a CPU's task that is not in its timeline yet
 * @since: a stamp
 * @spans: how many more have begun than ended since then
 */
struct tstat_cpu_account {
	u64 since;
	long spans;
};

DECLARE_PER_CPU(struct tstat_cpu_account, tstat_cpu_accounts);
/* The stamp since which accounts are kept, or 0. */
extern u64 tstat_accounts_since;

static __always_inline bool tstat_accounts_are_kept(void)
{
	return READ_ONCE(tstat_accounts_since);
}

/* Since when this CPU's task has run, or been in its activity, for all that is known. */
static __always_inline u64 tstat_running_since(void)
{
	return max(raw_cpu_read(tstat_cpu_accounts.since), READ_ONCE(tstat_accounts_since));
}

#endif /* _LATENCY_BLAME_CPU_ACCOUNT_H */
