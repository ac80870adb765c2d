// SPDX-License-Identifier: GPL-2.0
#include <linux/hash.h>
#include <linux/latency_pool.h>
#include <linux/latency_tally.h>

#include "counters.h"
#include "parts.h"
#include "shadow.h"

#define CHAIN_BITS	10

struct lookup {
	const struct code_tag_row *of;
	u64 watcher;
};

const struct tstat_watchers __rcu *tstat_watchers __read_mostly;
void (*tstat_shadow_policy)(struct tstat_shadow *shadow) __ro_after_init;

static struct tstat_node __rcu *chains[1 << CHAIN_BITS];

static struct latency_pool shadow_pool = {
	.name = "latency_shadow",
	.size = sizeof(struct tstat_shadow),
	.depth = 256,
};

static struct tstat_shadow *to_shadow(const struct tstat_node *node)
{
	return container_of(node, struct tstat_shadow, node);
}

static __always_inline bool matches(const struct tstat_node *node, const void *arg)
{
	const struct lookup *lookup = arg;

	return to_shadow(node)->of == lookup->of && to_shadow(node)->watcher == lookup->watcher;
}

static struct tstat_node __rcu **chain_of(const struct code_tag_row *row)
{
	return &chains[hash_ptr(row, CHAIN_BITS)];
}

struct tstat_shadow *tstat_shadow_find(const struct code_tag_row *row, u64 watcher)
{
	struct lookup lookup = { row, watcher };
	struct tstat_node *node = tstat_chain_find(chain_of(row), matches, &lookup);

	return node ? to_shadow(node) : NULL;
}

static noinline struct tstat_shadow *add_shadow(struct code_tag_row *row, u64 watcher)
{
	struct tstat_shadow *shadow = latency_pool_take(&shadow_pool);
	struct lookup lookup = { row, watcher };
	struct tstat_node *winner;

	if (!shadow) {
		tstat_count(TSTAT_LOST_SHADOWS);
		return NULL;
	}
	shadow->of = row;
	shadow->watcher = watcher;
	shadow->row.since = ktime_get_mono_fast_ns();
	if (watcher != TSTAT_SHARES)
		tstat_shadow_policy(shadow);

	winner = tstat_chain_add(chain_of(row), &shadow->node, matches, &lookup);
	if (winner != &shadow->node)
		latency_pool_untake(&shadow_pool, shadow);
	return to_shadow(winner);
}

struct tstat_shadow *tstat_shadow_get(struct code_tag_row *row, u64 watcher)
{
	return tstat_shadow_find(row, watcher) ?: add_shadow(row, watcher);
}

void tstat_visit_shadows(tstat_row_fn *fn, void *arg)
{
	struct tstat_node __rcu **chain;
	struct tstat_node *node;

	for_each_table_node(node, chain, chains)
		fn(&to_shadow(node)->row, arg);
}

struct tstat_node *tstat_shadows_remove_doomed(void)
{
	struct tstat_node *node, *removed = NULL;
	struct tstat_node __rcu **chain;

	for_each_table_node(node, chain, chains)
		if ((to_shadow(node)->of->settings | to_shadow(node)->row.settings) & TSTAT_DOOMED)
			tstat_chain_remove(chain, node, &removed);
	return removed;
}

/* A grace period after they were removed. */
void tstat_shadows_free(struct tstat_node *removed)
{
	struct tstat_node *node;

	for_each_removed_node(node, removed) {
		tstat_row_clear(&to_shadow(node)->row);
		latency_pool_free(&shadow_pool, to_shadow(node));
	}
}

int tstat_shadows_start(void)
{
	return latency_pool_start(&shadow_pool);
}

/* Once all rows are reaped. */
void tstat_shadows_exit(void)
{
	latency_pool_stop(&shadow_pool);
}

const size_t tstat_shadows_static_size = sizeof(chains);
