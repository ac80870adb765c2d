/* SPDX-License-Identifier: GPL-2.0 */
/* Where in their programs, or in the kernel, the tasks of an outlier were. */
#ifndef _LATENCY_OUTLIERS_WHEREABOUTS_H
#define _LATENCY_OUTLIERS_WHEREABOUTS_H

#include "../blame/history.h"
#include "../blame/samples.h"

/**
 * struct tstat_run_place - see "ran" in abi.rst; there is none without samples
 * @at: the actor that ran, or TSTAT_NOBODY for the late task
 * @ran: see there
 * @places: the id of a user stack, or 0
 * @user_stack: likewise
 */
struct tstat_run_place {
	u32 at;
	struct tstat_ran ran;
	u64 places;
	u64 user_stack;
};

/**
 * struct tstat_whereabouts - see above; an id is 0 where there is no user stack
 * @user_stack: the late task's
 * @let_go: for each portion of the account, that of its "at", or else of its blame
 * @runs: the late task's, and a culprit's
 */
struct tstat_whereabouts {
	u64 user_stack;
	u64 let_go[TSTAT_ACCOUNT_SIZE];
	struct tstat_run_place runs[2];
};

/* On the record path. @account has the largest first. */
void tstat_find_whereabouts(struct tstat_whereabouts *where, const struct tstat_event *event,
			    const struct tstat_account *account);

#endif /* _LATENCY_OUTLIERS_WHEREABOUTS_H */
