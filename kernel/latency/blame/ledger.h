/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Sums of time by cause, which never lose any: for each cgroup the time in which its tasks
 * were held up, and for each row the accounts of its events over their threshold.
 */
#ifndef _LATENCY_BLAME_LEDGER_H
#define _LATENCY_BLAME_LEDGER_H

#include <linux/hash.h>
#include <linux/latency_pool.h>
#include <linux/percpu.h>

#include "cause.h"

struct code_tag_row;
struct tstat_entry;

#define TSTAT_TILL_BITS	6

/**
 * struct tstat_till - where a CPU sums for one entry, without a locked instruction
 * @victim: the entry's cgroup, and above that tstat_ledger_epoch
 * @cause: and its cause
 * @total: all that was ever added here, for whichever entry; only its CPU writes it
 * @handed: how much of that has gone to the entries; any CPU may hand over the rest
 * @entry: it dangles once the epoch is over, but then there is nothing to hand over
 */
struct tstat_till {
	u64 victim;
	union tstat_cause cause;
	atomic64_t total;
	atomic64_t handed;
	struct tstat_entry *entry;
};

struct tstat_tills {
	struct tstat_till of[1 << TSTAT_TILL_BITS];
};

extern struct tstat_tills __percpu *tstat_tills;
extern u32 tstat_ledger_epoch;
extern bool tstat_ledger_on;

static __always_inline bool tstat_ledger_is_on(void)
{
	return READ_ONCE(tstat_ledger_on);
}

void tstat_ledger_change_till(struct tstat_till *till, u32 victim, union tstat_cause cause, u64 ns);

/* With interrupts off. @victim is the actor of a cgroup. */
static __always_inline void tstat_ledger_add(u32 victim, union tstat_cause cause, u64 ns)
{
	struct tstat_till *till = raw_cpu_ptr(tstat_tills)->of +
				  hash_64(cause.words[0] + ((u64)victim << 16), TSTAT_TILL_BITS);

	if (unlikely(till->victim != ((u64)READ_ONCE(tstat_ledger_epoch) << 32 | victim) ||
		     !tstat_same_cause(till->cause, cause))) {
		tstat_ledger_change_till(till, victim, cause, ns);
		return;
	}
	/* Pairs with the acquire in hand_over(), which then sees this entry or a later one. */
	atomic64_set_release(&till->total, atomic64_read(&till->total) + ns);
}

/* In any context, with preemption off. */
void tstat_ledger_note_object(u32 victim, union tstat_cause cause, u32 object, u64 ns);
void tstat_ledger_add_outlier(struct code_tag_row *row, const struct tstat_account *account);

/* These need tstat_mutex. */
int tstat_ledger_start(struct latency_work *sweep);
void tstat_ledger_switch(bool on);
void tstat_ledger_reset(void);
void tstat_ledger_drop_doomed(void);
void tstat_ledger_make_room(bool for_actors);
void tstat_ledger_keep_actors(void);
void tstat_put_ledger(struct seq_buf *out);
void tstat_ledger_exit(void);
extern const size_t tstat_ledger_static_size;

#endif /* _LATENCY_BLAME_LEDGER_H */
