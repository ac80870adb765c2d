/* SPDX-License-Identifier: GPL-2.0 */
/* Makes causes of the kernel's charges. They point into the text of those. */
#ifndef CODETAG_CHARGED_H
#define CODETAG_CHARGED_H

#include "explain/account.h"
#include "input/stack-finder.h"

/* Whose time it was. What is not known is NULL. */
struct late_task {
	const char *comm, *cgroup;
	bool is_service;	/* the charges are the ledger's, and tell the victim's own state */
};

/* Of a share of a disk's time. @cgroup is that of the @blame's task, or NULL. */
struct culprit disk_culprit(const char *blame, const char *cgroup);
struct culprit charge_culprit(const struct late_task *late, const struct charge *charge);
struct cause *cause_list_charge(struct arena *arena, struct cause_list *list,
				const struct late_task *late, const struct charge *charge, u64 ns);
/* They add up to its duration. If the kernel gave no account, that is all unknown. */
void cause_list_charge_outlier(struct arena *arena, struct cause_list *list,
			       const struct snapshot *snap, const struct outlier *outlier,
			       struct stack_finder *stacks);
/* That of the cause's culprit, or NULL. */
const struct user_stack *culprit_stack(const struct cause *cause);

#endif
