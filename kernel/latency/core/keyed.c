// SPDX-License-Identifier: GPL-2.0
/*
 * Rows that are made as events come: one for each stack, address or class.
 *
 * Stacks that differ only in offsets read the same and must be one row, but
 * finding each frame's function is too slow for every event. So a row's key is
 * its functions, and each exact stack gets an alias that points to the row.
 */
#include <linux/hash.h>
#include <linux/latency_pool.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "chain.h"
#include "latency.h"
#include "sleeper.h"

#define CHAIN_BITS	10
/* Rows and aliases together, for each kind. */
#define MAX_ENTRIES	8192

/**
 * struct entry - a row, or an alias for one
 * @node: in its chain
 * @target: the row that its events go to; @row unless it is an alias
 * @hash: of @key
 * @init_of: the module whose init text, now freed, the key pointed into
 * @text: the callsite, saved before that text was freed
 * @row: unused in an alias
 * @key: addresses, or for a wake-up the address of its class's name
 * @layout: of an alias's stack
 */
struct entry {
	struct tstat_node node;
	struct code_tag_row *target;
	unsigned long hash;
	struct module *init_of;
	char *text;
	struct code_tag_row row;
	struct tstat_stack key;
	struct tstat_layout layout;
};

struct table {
	atomic_t entries;
	/* Takes the events that find no room. */
	struct code_tag_row other;
};

struct lookup {
	const unsigned long *key;
	unsigned int len;
	unsigned long hash;
	/* The task whose exact stack @key is, if an alias is wanted. */
	struct task_struct *sleeper;
};

static struct table tables[CODE_TAG_NR_KINDS - TSTAT_FIRST_KEYED];
/* Apart from the tables, so that finding one takes a shift and no multiplication. */
static struct tstat_node *chains[ARRAY_SIZE(tables)][1 << CHAIN_BITS];

static struct latency_pool entry_pool = {
	.name = "latency_row",
	.size = sizeof(struct entry),
	.depth = 512,
};

static struct table *table_of(enum code_tag_kind kind)
{
	return &tables[kind - TSTAT_FIRST_KEYED];
}

static struct tstat_node **chains_of(enum code_tag_kind kind)
{
	return chains[(size_t)kind - TSTAT_FIRST_KEYED];
}

static struct entry *to_entry(const struct tstat_node *node)
{
	return container_of(node, struct entry, node);
}

static bool is_alias(const struct entry *entry)
{
	return entry->target != &entry->row;
}

static bool has_stacks(enum code_tag_kind kind)
{
	return kind == CODE_TAG_SLEEP || kind == CODE_TAG_ISLEEP;
}

static void init_row(struct code_tag_row *row, enum code_tag_kind kind, u64 since)
{
	row->settings = kind;
	row->id = tstat_new_id();
	row->since = since;
}

/* Readies the tables. A kernel that never turns such a kind on pays nothing. */
int tstat_keyed_start(void)
{
	enum code_tag_kind kind;

	for_each_keyed_kind(kind)
		if (!table_of(kind)->other.id)
			init_row(&table_of(kind)->other, kind, tstat_new_generation());
	return latency_pool_start(&entry_pool);
}

static __always_inline struct lookup make_lookup(const unsigned long *key, unsigned int len,
						 struct task_struct *sleeper)
{
	unsigned long hash = 0;
	unsigned int i;

	for (i = 0; i < len; i++)
		hash = hash * 31 + key[i];
	return (struct lookup){ key, len, hash, sleeper };
}

static unsigned int chain_index(const struct lookup *lookup)
{
	return hash_long(lookup->hash, CHAIN_BITS);
}

static struct tstat_node **chain_of(enum code_tag_kind kind, const struct lookup *lookup)
{
	return &chains_of(kind)[chain_index(lookup)];
}

static __always_inline bool matches(const struct tstat_node *node, const void *key)
{
	const struct entry *entry = to_entry(node);
	const struct lookup *lookup = key;
	unsigned int i;

	if (entry->hash != lookup->hash || entry->key.len != lookup->len ||
	    is_alias(entry) != !!lookup->sleeper)
		return false;
	for (i = 0; i < lookup->len; i++)
		if (READ_ONCE(entry->key.frames[i]) != lookup->key[i])
			return false;
	return true;
}

/* Adds an alias for @target, or a row if that is NULL. Returns the row, or NULL. */
static struct code_tag_row *add_entry(enum code_tag_kind kind, const struct lookup *lookup,
				      struct code_tag_row *target)
{
	struct table *table = table_of(kind);
	struct entry *entry, *winner;

	if (!atomic_add_unless(&table->entries, 1, MAX_ENTRIES))
		return target;
	entry = latency_pool_take(&entry_pool);
	if (!entry) {
		atomic_dec(&table->entries);
		return target;
	}

	entry->hash = lookup->hash;
	entry->key.len = lookup->len;
	memcpy(entry->key.frames, lookup->key, lookup->len * sizeof(*lookup->key));
	entry->target = target ?: &entry->row;
	if (!target)
		init_row(&entry->row, kind, ktime_get_mono_fast_ns());
	else if (IS_ENABLED(CONFIG_CODETAG_TIME_STATS_SCHED))
		tstat_layout_of_sleeper(&entry->layout, lookup->sleeper, lookup->len);

	winner = to_entry(tstat_chain_add(chain_of(kind, lookup), &entry->node, matches, lookup));
	if (winner != entry) {
		latency_pool_untake(&entry_pool, entry);
		atomic_dec(&table->entries);
	}
	return winner->target;
}

static struct code_tag_row *add_stack(enum code_tag_kind kind, const struct lookup *exact)
{
	struct tstat_stack functions;
	struct code_tag_row *row;
	struct tstat_node *node;
	struct lookup lookup;

	tstat_stack_to_functions(&functions, exact->key, exact->len);
	lookup = make_lookup(functions.frames, functions.len, NULL);
	node = tstat_chain_find(chain_of(kind, &lookup), matches, &lookup);
	row = node ? to_entry(node)->target : add_entry(kind, &lookup, NULL);
	return row ? add_entry(kind, exact, row) : NULL;
}

static noinline struct code_tag_row *add_key(enum code_tag_kind kind, const struct lookup *lookup)
{
	struct table *table = table_of(kind);
	struct code_tag_row *row = NULL;

	/* A full table must not cost every event its symbol lookups. */
	if (atomic_read(&table->entries) < MAX_ENTRIES && !latency_pool_is_dry(&entry_pool))
		row = lookup->sleeper ? add_stack(kind, lookup) : add_entry(kind, lookup, NULL);
	if (row)
		return row;
	tstat_count(TSTAT_LOST_ROWS);
	return &table->other;
}

static __always_inline struct code_tag_row *find_row(enum code_tag_kind kind,
						     const struct lookup *lookup)
{
	struct tstat_node *node;

	node = tstat_chain_find(chain_of(kind, lookup), matches, lookup);
	return likely(node) ? to_entry(node)->target : add_key(kind, lookup);
}

/* Finds or makes a row, on the record path. Never fails. */
struct code_tag_row *tstat_keyed_row(enum code_tag_kind kind, unsigned long key)
{
	struct lookup lookup = make_lookup(&key, 1, NULL);

	return find_row(kind, &lookup);
}

#ifdef CONFIG_CODETAG_TIME_STATS_SCHED
static __always_inline struct entry *recognise(struct task_struct *task, unsigned int chain)
{
	struct tstat_node *node;

	for_each_chain_node(node, &chains_of(task->time_stats.blocked_kind)[chain])
		if (tstat_sleeper_has_stack(task, &to_entry(node)->key, &to_entry(node)->layout))
			return to_entry(node);
	return NULL;
}

static noinline struct code_tag_row *search_sleeper(struct task_struct *task)
{
	struct code_tag_task *open = &task->time_stats;
	struct tstat_stack stack;
	struct lookup lookup;
	struct entry *entry;
	unsigned int i;

	for (i = 1; i < ARRAY_SIZE(open->recent_chains); i++) {
		entry = recognise(task, open->recent_chains[i]);
		if (entry) {
			swap(open->recent_chains[0], open->recent_chains[i]);
			return entry->target;
		}
	}

	tstat_stack_of_sleeper(&stack, task);
	lookup = make_lookup(stack.frames, stack.len, task);
	for (i = ARRAY_SIZE(open->recent_chains) - 1; i; i--)
		open->recent_chains[i] = open->recent_chains[i - 1];
	open->recent_chains[0] = chain_index(&lookup);
	return find_row(open->blocked_kind, &lookup);
}

/*
 * The same for a sleeper's stack. A task tends to sleep in the same few places, and
 * checking a known stack in place is far cheaper than copying and hashing it.
 */
struct code_tag_row *tstat_keyed_row_of_sleeper(struct task_struct *task)
{
	struct entry *entry = recognise(task, task->time_stats.recent_chains[0]);

	return likely(entry) ? entry->target : search_sleeper(task);
}
#endif

void tstat_keyed_describe(struct tstat_text *out, const struct code_tag_row *row)
{
	enum code_tag_kind kind = tstat_row_kind(row);
	const struct entry *entry = container_of(row, struct entry, row);

	if (row == &table_of(kind)->other)
		tstat_puts(out, "other");
	else if (READ_ONCE(entry->text))
		tstat_puts(out, entry->text);
	else if (has_stacks(kind))
		tstat_put_stack(out, entry->key.frames, entry->key.len);
	else if (kind == CODE_TAG_WAKEUP)
		tstat_puts(out, (const char *)entry->key.frames[0]);
	else
		tstat_put_symbol(out, READ_ONCE(entry->key.frames[0]), TSTAT_SYMBOL_SPACED |
				 (kind == CODE_TAG_TIMER ? 0 : TSTAT_SYMBOL_OFFSET));
}

#define for_each_table_node(node, chain, kind)					\
	for (chain = chains_of(kind); chain < chains_of(kind) + BIT(CHAIN_BITS); chain++) \
		for_each_chain_node(node, chain)

void tstat_visit_keyed(enum code_tag_kind kind, tstat_row_fn *fn, void *arg)
{
	struct table *table = table_of(kind);
	struct tstat_node **chain, *node;

	if (!table->other.id)
		return;
	fn(&table->other, arg);
	for_each_table_node(node, chain, kind)
		if (!is_alias(to_entry(node)))
			fn(&to_entry(node)->row, arg);
}

static bool points_into(const struct entry *entry, struct module *mod, bool init_only)
{
	unsigned int i;

	for (i = 0; i < entry->key.len; i++)
		if (init_only ? within_module_init(entry->key.frames[i], mod) :
				within_module(entry->key.frames[i], mod))
			return true;
	return false;
}

/* Removes a kind's entries of @mod, or all of them if that is NULL. */
static void remove_entries(enum code_tag_kind kind, struct module *mod,
			   struct tstat_node **removed)
{
	struct table *table = table_of(kind);
	struct tstat_node **chain, *node;

	for_each_table_node(node, chain, kind) {
		struct entry *entry = to_entry(node);

		if (mod && entry->init_of != mod && !points_into(entry, mod, false))
			continue;
		tstat_chain_remove(chain, node, removed);
		atomic_dec(&table->entries);
	}
}

static void free_entries(struct tstat_node *removed)
{
	if (removed)
		tstat_outliers_freeze();

	while (removed) {
		struct entry *entry = to_entry(removed);

		removed = removed->next_removed;
		tstat_row_clear(&entry->row);
		tstat_free_text(entry->text);
		latency_pool_free(&entry_pool, entry);
	}
}

/* The kind must have been resetting for a grace period. */
void tstat_keyed_reset(enum code_tag_kind kind, u64 generation)
{
	struct tstat_node *removed = NULL;

	remove_entries(kind, NULL, &removed);
	free_entries(removed);
	tstat_row_clear(&table_of(kind)->other);
	table_of(kind)->other.since = generation;
}

void tstat_keyed_remove_module(struct module *mod)
{
	struct tstat_node *removed = NULL;
	enum code_tag_kind kind;

	for_each_keyed_kind(kind)
		remove_entries(kind, mod, &removed);
	if (removed)
		synchronize_rcu();
	free_entries(removed);
}

static void forget_init(struct entry *entry, struct module *mod)
{
	struct tstat_text text = { .gfp = GFP_KERNEL };
	unsigned int i;

	if (!is_alias(entry) && !entry->text) {
		tstat_keyed_describe(&text, &entry->row);
		/* Pairs with the READ_ONCE() in tstat_keyed_describe(). */
		smp_store_release(&entry->text, text.failed ? NULL : tstat_keep_text(text.buf));
		tstat_text_free(&text);
	}
	entry->init_of = mod;
	for (i = 0; i < entry->key.len; i++)
		if (within_module_init(entry->key.frames[i], mod))
			WRITE_ONCE(entry->key.frames[i], 0);
}

/* Keeps rows readable, and unmatched, when other code takes the init text's place. */
void tstat_keyed_forget_init(struct module *mod)
{
	struct tstat_node **chain, *node;
	enum code_tag_kind kind;

	for_each_keyed_kind(kind)
		for_each_table_node(node, chain, kind)
			if (points_into(to_entry(node), mod, true))
				forget_init(to_entry(node), mod);
}

size_t tstat_keyed_static_size(void)
{
	return sizeof(tables) + sizeof(chains);
}
