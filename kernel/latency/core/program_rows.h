/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The rows of programs' requests: one for each user, program and callsite. A user gets only
 * so many, and then one row "other" that is that user's alone.
 */
#ifndef _LATENCY_CORE_PROGRAM_ROWS_H
#define _LATENCY_CORE_PROGRAM_ROWS_H

#include <linux/cred.h>
#include <linux/jiffies.h>

#include "../host/chain.h"
#include "row.h"

#define TSTAT_PROGRAM_CHAIN_BITS	10

/**
 * struct tstat_program_row - see above
 * @node: in its chain
 * @hash: of its callsite, without the user
 * @user: whose it is
 * @used: jiffies, within a minute or so of its last event
 * @other: the row "other" of the user against whose limit it counts; that one's is itself
 * @count: in that one, how many such rows there are
 * @next_doubted: in that one, a stamp for tstat_program_may_list()
 * @row: what is counted
 * @callsite: with its text after it
 */
struct tstat_program_row {
	struct tstat_node node;
	u64 hash;
	kuid_t user;
	unsigned long used;
	struct tstat_program_row *other;
	atomic_t count;
	atomic64_t next_doubted;
	struct code_tag_row row ____cacheline_aligned;
	struct tstat_callsite callsite;
};

extern struct tstat_node __rcu *tstat_program_chains[1 << TSTAT_PROGRAM_CHAIN_BITS];

static __always_inline struct tstat_node __rcu **tstat_program_chain(u64 hash, kuid_t user)
{
	return &tstat_program_chains[(hash + __kuid_val(user)) % ARRAY_SIZE(tstat_program_chains)];
}

/* With preemption off. Any @hash will do, since it finds only the rows of @user. */
static __always_inline struct tstat_program_row *tstat_program_row_find(u64 hash, kuid_t user)
{
	struct tstat_program_row *found;
	struct tstat_node *node;

	for_each_chain_node(node, tstat_program_chain(hash, user)) {
		found = container_of(node, struct tstat_program_row, node);
		if (unlikely(found->hash != hash || !uid_eq(found->user, user)))
			continue;
		if (unlikely(jiffies - READ_ONCE(found->used) > 60 * HZ))
			WRITE_ONCE(found->used, jiffies);
		return found;
	}
	return NULL;
}

static inline bool tstat_row_is_a_programs(const struct code_tag_row *row)
{
	return (READ_ONCE(row->settings) & CODE_TAG_KIND_MASK) == CODE_TAG_REQUEST;
}

u64 tstat_hash_callsite(const struct tstat_callsite *callsite);
/*
 * May sleep. Makes the current user's row for @callsite, or failing that the row "other".
 * Returns false if that user has no room left.
 */
bool tstat_program_row_make(const struct tstat_callsite *callsite, u64 hash);
/* With preemption off: that row, or else where its events go, or NULL. Those two are counted. */
struct tstat_program_row *tstat_program_row_or_other(u64 hash);
/* Whether its user may add one more outlier whose length is only a claim. */
bool tstat_program_may_list(struct tstat_program_row *row, u64 now);

/* These need tstat_mutex. */
void tstat_program_rows_init(void);
void tstat_visit_program_rows(tstat_row_fn *fn, void *arg);
bool tstat_program_rows_doom_idle(void);
struct tstat_node *tstat_program_rows_remove_doomed(void);
void tstat_program_rows_free(struct tstat_node *removed);

#endif /* _LATENCY_CORE_PROGRAM_ROWS_H */
