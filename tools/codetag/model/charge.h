/* SPDX-License-Identifier: GPL-2.0 */
/* What a time went to, as the kernel says in the ledger and in an outlier's account. */
#ifndef CODETAG_CHARGE_H
#define CODETAG_CHARGE_H

#include "model/callsite.h"

/* See the causes in Documentation/abi.rst. All but @what may be NULL. */
struct charge {
	const char *what;
	const char *at, *at_cgroup;
	const char *blame, *blame_cgroup;
	const char *via;
	const struct callsite *site, *via_site;
	const char *on;		/* the object, such as file:/db/wal or pipe:12 */
	const char *disk;	/* its name. The blame is then a share of that disk's time */
};

/* The same as it stands in a record, which gives its sites by their rows. */
struct charged_time {
	struct charge charge;
	u64 row, via_row;
	u64 ns;
	u64 at_stack, blame_stack;	/* in an account: the ids of user stacks, or 0 */
};

struct charge_site {
	u64 id;
	struct callsite at;
};

/* Replaces @key with text that is equal only for equal charges. */
void charge_key(struct strbuf *key, const struct charge *charge);
struct charge charge_copy(struct arena *arena, const struct charge *charge);

/* A CPU that was idle takes a moment to wake up, which is nobody's fault. */
static inline bool charge_is_idle_cpu(const struct charge *charge)
{
	return streq(or_empty(charge->blame), "idle");
}

#endif
