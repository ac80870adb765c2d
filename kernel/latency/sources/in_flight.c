// SPDX-License-Identifier: GPL-2.0
#include <linux/latency_pool.h>
#include <linux/slab.h>

#include "../core/counters.h"
#include "in_flight.h"

/* The table takes at most this part of the memory cap, as that is when it is made. */
#define SHARE_OF_CAP	48
#define LEAST_BITS	6
#define MOST_BITS	15

struct tstat_flights __rcu *tstat_flights __read_mostly;

struct tstat_in_flight *tstat_flight_search(struct tstat_flight_set *set, const void *key,
					    unsigned int ways)
{
	unsigned int way;

	for (way = 0; way < ways; way++) {
		if (tstat_flight_take(&set->keys[way], key))
			return &set->of[way];
		if (READ_ONCE(set->keys[way]) != key)
			continue;
		/* The one that had this address before has ended unseen. */
		tstat_count(TSTAT_LOST_REQUESTS);
		tstat_cgroup_put(set->of[way].owner.cgroup);
		WRITE_ONCE(set->of[way].start, 0);
		/* Pairs with smp_rmb() in copy_flight(). */
		smp_wmb();
		return &set->of[way];
	}
	tstat_count(TSTAT_LOST_REQUESTS);
	return NULL;
}

/* Copies the first from place *@nr on, and steps past it. Returns false at the end. */
static bool copy_flight(struct tstat_in_flight *copy, unsigned long *nr)
{
	struct tstat_in_flight *flight;
	struct tstat_flights *flights;
	u64 start;

	guard(preempt)();
	flights = rcu_dereference_sched(tstat_flights);
	while (flights && *nr < TSTAT_WAYS << flights->bits) {
		flight = &flights->sets[*nr / TSTAT_WAYS].of[*nr % TSTAT_WAYS];
		++*nr;
		start = READ_ONCE(flight->start);
		if (!start)
			continue;
		/* Pairs with smp_wmb() in io.c's publish(). */
		smp_rmb();
		/* A torn copy has another start. */
		*copy = data_race(*flight);
		/* Pairs with the barriers of tstat_flight_end() and tstat_flight_search(). */
		smp_rmb();
		if (copy->start == start && READ_ONCE(flight->start) == start)
			return true;
	}
	return false;
}

void tstat_visit_flights(tstat_flight_fn *fn, void *arg)
{
	struct tstat_in_flight copy;
	unsigned long nr = 0;

	while (copy_flight(&copy, &nr)) {
		fn(&copy, arg);
		cond_resched();
	}
}

static size_t size_of_table(unsigned int bits)
{
	return sizeof(struct tstat_flights) + (sizeof(struct tstat_flight_set) << bits);
}

int tstat_flights_start(void)
{
	unsigned int bits = LEAST_BITS, way;
	struct tstat_flights *flights;
	struct tstat_flight_set *set;

	while (bits < MOST_BITS && size_of_table(bits + 1) <= latency_memory_limit() / SHARE_OF_CAP)
		bits++;
	flights = kvzalloc(size_of_table(bits), GFP_KERNEL);
	if (!flights)
		return -ENOMEM;
	flights->bits = bits;
	for (set = flights->sets; set < flights->sets + BIT(bits); set++)
		for (way = 0; way < TSTAT_WAYS; way++)
			set->of[way].key = &set->keys[way];
	latency_memory_charge(size_of_table(bits));
	rcu_assign_pointer(tstat_flights, flights);
	return 0;
}

/* No probe is running. */
void tstat_flights_stop(void)
{
	struct tstat_flights *flights = rcu_replace_pointer(tstat_flights, NULL, true);
	struct tstat_flight_set *set;
	unsigned int way;

	for (set = flights->sets; set < flights->sets + BIT(flights->bits); set++)
		for (way = 0; way < TSTAT_WAYS; way++)
			if (set->keys[way])
				tstat_cgroup_put(set->of[way].owner.cgroup);
	latency_memory_uncharge(size_of_table(flights->bits));
	synchronize_rcu();
	kvfree(flights);
}
