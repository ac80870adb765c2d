// SPDX-License-Identifier: GPL-2.0
/*
 * An id is never used twice, so a name cannot go stale, and none is removed. A table
 * that has filled up, perhaps with rows that are gone, makes way for an empty one.
 */
#include <linux/cleanup.h>
#include <linux/latency_pool.h>
#include <linux/mutex.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/string.h>

#include "trace_names.h"

#define NR_CHAINS	2048

struct table {
	struct rcu_head rcu;
	atomic_t used;
	struct tstat_node __rcu *chains[NR_CHAINS];
	char room[] __aligned(sizeof(long));
};

/* For some 10,000 stacks. */
#define TABLE_SIZE	SZ_2M
#define ROOM		(TABLE_SIZE - sizeof(struct table))

static struct table __rcu *names __read_mostly;
static DEFINE_MUTEX(names_mutex);
static unsigned int users;

static void renew(struct work_struct *work);
static DEFINE_LATENCY_WORK(renewal, renew, HZ);

static __always_inline bool has_id(const struct tstat_node *node, const void *id)
{
	return container_of(node, struct tstat_trace_name, node)->id == *(const u32 *)id;
}

const struct tstat_trace_name *tstat_trace_name_find(u32 id)
{
	struct table *table = rcu_dereference_raw(names);

	if (!table)
		return NULL;
	return (void *)tstat_chain_find(&table->chains[id % NR_CHAINS], has_id, &id);
}

void tstat_trace_name_add(const struct tstat_trace_name *name)
{
	unsigned int size = ALIGN(sizeof(*name) + name->size, sizeof(long)), end;
	struct table *table = rcu_dereference_raw(names);
	struct tstat_trace_name *kept;

	if (!table || atomic_read(&table->used) > ROOM)
		return;
	end = atomic_add_return(size, &table->used);
	if (end > ROOM) {
		latency_work_ask(&renewal);
		return;
	}
	kept = (void *)&table->room[end - size];
	*kept = *name;
	kept->callsite = memcpy(&table->room[end - size + sizeof(*kept)], name->callsite,
				name->size);
	tstat_chain_add(&table->chains[name->id % NR_CHAINS], &kept->node, has_id, &name->id);
}

static void replace_table(struct table *table)
{
	struct table *old = rcu_replace_pointer(names, table, lockdep_is_held(&names_mutex));

	if (old)
		kvfree_rcu(old, rcu);
}

static int start_table(void)
{
	struct table *table = kvzalloc(TABLE_SIZE, GFP_KERNEL);

	if (!table)
		return -ENOMEM;
	replace_table(table);
	return 0;
}

static void renew(struct work_struct *work)
{
	latency_work_start(&renewal);
	guard(mutex)(&names_mutex);
	if (users && start_table())
		latency_work_repeat(&renewal, HZ);
}

int tstat_trace_names_get(void)
{
	guard(mutex)(&names_mutex);
	if (!users && start_table())
		return -ENOMEM;
	users++;
	return 0;
}

void tstat_trace_names_put(void)
{
	guard(mutex)(&names_mutex);
	if (!--users)
		replace_table(NULL);
}

void tstat_trace_names_exit(void)
{
	latency_work_stop(&renewal);
}
