/* SPDX-License-Identifier: GPL-2.0 */
/* Each line stands for a struct tstat_kind called tstat_NAME_kind. */
TSTAT_KIND(span);
TSTAT_KIND(wait);
TSTAT_KIND(iwait);
TSTAT_KIND(sleep);
TSTAT_KIND(isleep);
TSTAT_KIND(wakeup);
TSTAT_KIND(irqsoff);
TSTAT_KIND(preemptoff);
TSTAT_KIND(critical);
TSTAT_KIND(timer);
TSTAT_KIND(preempted);
TSTAT_KIND(throttled);
TSTAT_KIND(lock);
TSTAT_KIND(reclaim);
TSTAT_KIND(hardirq);
TSTAT_KIND(softirq);
TSTAT_KIND(call);
TSTAT_KIND(io);
TSTAT_KIND(request);
