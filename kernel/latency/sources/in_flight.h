/* SPDX-License-Identifier: GPL-2.0 */
/* The requests and bios that disks have, by their address. All needs preemption off. */
#ifndef _LATENCY_SOURCES_IN_FLIGHT_H
#define _LATENCY_SOURCES_IN_FLIGHT_H

#include <linux/hash.h>

#include "../blame/io_owner.h"
#include "../core/cgroup.h"

enum tstat_io_op { TSTAT_READ, TSTAT_WRITE, TSTAT_FLUSH, TSTAT_DISCARD, TSTAT_NR_IO_OPS };

/**
 * struct tstat_in_flight - one of them; only whoever has it in hand writes this
 * @start: the stamp at which it was queued; 0 unless all the rest is filled in
 * @issued: that at which the device last got it, or 0
 * @owner: with a reference to its cgroup
 * @key: its place among the keys of its set
 * @disk: an actor
 * @op: an enum tstat_io_op
 * @splits: how often its disk has cut a piece off and queued the rest again
 */
struct tstat_in_flight {
	u64 start;
	u64 issued;
	struct tstat_io_owner owner;
	const void **key;
	u32 disk;
	u16 op;
	u16 splits;
};

#define TSTAT_WAYS	8

/* @keys are only ever compared, and NULL where free. */
struct tstat_flight_set {
	const void *keys[TSTAT_WAYS];
	struct tstat_in_flight of[TSTAT_WAYS];
};

struct tstat_flights {
	unsigned int bits;
	struct tstat_flight_set sets[] ____cacheline_aligned;
};

extern struct tstat_flights __rcu *tstat_flights;

/* For the probes, which run only while there is a table. */
static __always_inline struct tstat_flight_set *tstat_flight_set(const void *key)
{
	struct tstat_flights *flights = rcu_dereference_raw(tstat_flights);

	return &flights->sets[hash_ptr(key, flights->bits)];
}

static __always_inline struct tstat_in_flight *tstat_flight_find(const void *key)
{
	struct tstat_flight_set *set = tstat_flight_set(key);
	unsigned int way;

	for (way = 0; way < TSTAT_WAYS; way++)
		if (READ_ONCE(set->keys[way]) == key)
			return &set->of[way];
	return NULL;
}

static __always_inline void tstat_flight_end(struct tstat_in_flight *flight)
{
	tstat_cgroup_put(flight->owner.cgroup);
	WRITE_ONCE(flight->start, 0);
	/* Pairs with the exchange in tstat_flight_take(). */
	smp_store_release(flight->key, NULL);
}

static __always_inline bool tstat_flight_take(const void **place, const void *key)
{
	/* Pairs with the release in tstat_flight_end(). */
	return !READ_ONCE(*place) && !cmpxchg_acquire(place, NULL, key);
}

struct tstat_in_flight *tstat_flight_search(struct tstat_flight_set *set, const void *key,
					    unsigned int ways);

/* Among the first @ways of a set. NULL, and counted, if there is no room. */
static __always_inline struct tstat_in_flight *tstat_flight_claim(const void *key,
								  unsigned int ways)
{
	struct tstat_flight_set *set = tstat_flight_set(key);

	return likely(tstat_flight_take(set->keys, key)) ? set->of :
							   tstat_flight_search(set, key, ways);
}

typedef void tstat_flight_fn(const struct tstat_in_flight *copy, void *arg);

/* May sleep, as may @fn, which must not follow the pointer to the cgroup. */
void tstat_visit_flights(tstat_flight_fn *fn, void *arg);

/* Under tstat_mutex. */
int tstat_flights_start(void);
void tstat_flights_stop(void);

#endif /* _LATENCY_SOURCES_IN_FLIGHT_H */
