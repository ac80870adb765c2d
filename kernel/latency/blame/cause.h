/* SPDX-License-Identifier: GPL-2.0 */
/* What some time went to, and sums of such time in a fixed room. */
#ifndef _LATENCY_BLAME_CAUSE_H
#define _LATENCY_BLAME_CAUSE_H

#include <linux/seq_buf.h>
#include <linux/types.h>

enum tstat_what {
	TSTAT_UNKNOWN,
	TSTAT_RUNNING,
	TSTAT_WAKEUP,
	TSTAT_PREEMPTED,
	TSTAT_THROTTLED,
	TSTAT_SLEEP,
	TSTAT_HELD_ISLEEP,
	TSTAT_IDLE_ISLEEP,
	TSTAT_LOCK,
	TSTAT_RECLAIM,
	TSTAT_REST,
	TSTAT_NR_WHATS
};

/**
 * union tstat_cause - the end of a path, and its first step; zero where unused
 * @row: the id of a sleep's row
 * @what: an enum tstat_what
 * @blame: an actor
 * @at: the actor at which the path ended, unless that is the task itself
 * @via_row: as @row, of the task's own sleep, if there is an @at
 * @via: as @what, likewise
 * @words: all of it
 */
union tstat_cause {
	struct {
		u32 row:28;
		u32 what:4;
		u32 blame;
		u32 at;
		u32 via_row:28;
		u32 via:4;
	};
	u64 words[2];
};

struct tstat_portion {
	union tstat_cause cause;
	u64 ns;
};

#define TSTAT_ACCOUNT_SIZE	12

/**
 * struct tstat_account - causes that add up to a duration
 * @rest: the time of those that found no room, which are the smallest
 * @used: how many of @of there are
 * @of: in no order
 */
struct tstat_account {
	u64 rest;
	unsigned int used;
	struct tstat_portion of[TSTAT_ACCOUNT_SIZE];
};

static __always_inline bool tstat_same_cause(union tstat_cause a, union tstat_cause b)
{
	return a.words[0] == b.words[0] && a.words[1] == b.words[1];
}

u64 tstat_displace_least(struct tstat_portion *of, unsigned int size, union tstat_cause cause,
			 u64 ns);

/* Adds to the @used of @size portions. Time that loses its name by that goes to @rest. */
static __always_inline void __tstat_add_portion(struct tstat_portion *of, unsigned int *used,
						u64 *rest, unsigned int size,
						union tstat_cause cause, u64 ns)
{
	struct tstat_portion *portion, *end = of + *used;

	for (portion = of; portion != end; portion++) {
		if (tstat_same_cause(portion->cause, cause)) {
			portion->ns += ns;
			return;
		}
	}
	if (unlikely(end == of + size)) {
		*rest += tstat_displace_least(of, size, cause, ns);
		return;
	}
	*end = (struct tstat_portion){ cause, ns };
	*used = end - of + 1;
}

/* For anything that has the fields of a struct tstat_account. */
#define tstat_add_portion(sum, cause, ns)	\
	__tstat_add_portion((sum)->of, &(sum)->used, &(sum)->rest, ARRAY_SIZE((sum)->of), cause, ns)

#define for_each_portion(portion, sum)	\
	for (portion = (sum)->of; portion < (sum)->of + (sum)->used; portion++)

/* These need tstat_mutex, and labels for the actors. */
void tstat_put_cause(struct seq_buf *out, union tstat_cause cause);
void tstat_put_site(struct seq_buf *out, const char *type, u32 row);

#endif /* _LATENCY_BLAME_CAUSE_H */
