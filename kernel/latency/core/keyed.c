// SPDX-License-Identifier: GPL-2.0
/*
 * Stacks that differ only in offsets read the same and must be one row, but finding
 * each frame's function is too slow for every event. So for a kind that reduces its
 * keys, each exact key gets an alias that points to the row.
 */
#include <linux/hash.h>
#include <linux/latency_pool.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/xarray.h>

#include "counters.h"
#include "describe.h"
#include "keyed.h"
#include "mutex.h"
#include "parts.h"
#include "settings.h"

#define CHAIN_BITS	13
/* Rows and aliases together, for each kind. */
#define MAX_ENTRIES	8192

/**
 * struct entry - a row, or an alias for one
 * @node: in its chain
 * @target: the row that its events go to; @row unless it is an alias
 * @identity: see identify()
 * @key: see struct tstat_kind
 * @kind: whose it is
 * @init_of: the module whose init text, now freed, the key pointed into
 * @name: its callsite, kept from the first time that it was read
 * @unlisted: in the list of the rows that are not yet known by their id
 * @last_word: of the key; see tstat_keyed_last_word()
 * @row: unused in an alias. Apart from the rest, which every event only reads.
 */
struct entry {
	struct tstat_node node;
	struct code_tag_row *target;
	unsigned long identity;
	struct tstat_stack key;
	struct tstat_kind *kind;
	struct module *init_of;
	struct tstat_callsite *name;
	struct llist_node unlisted;
	aligned_u64 last_word;
	struct code_tag_row row;
};

static_assert(offsetofend(struct entry, last_word) == offsetof(struct entry, row));

struct lookup {
	const unsigned long *key;
	unsigned long len;
	unsigned long identity;
};

static struct tstat_node __rcu *chains[1 << CHAIN_BITS];

static LLIST_HEAD(unlisted);
static DEFINE_XARRAY(rows_by_id);

static struct latency_pool entry_pool = {
	.name = "latency_row",
	.size = sizeof(struct entry),
	.depth = 512,
};

static struct entry *to_entry(const struct tstat_node *node)
{
	return container_of(node, struct entry, node);
}

static bool is_alias(const struct entry *entry)
{
	return entry->target != &entry->row;
}

/* All of an entry's identity but the words of its key, for one comparison. */
static unsigned long identify(const struct tstat_kind *kind, unsigned long len, bool alias)
{
	return (kind->index * 2 + alias) * (TSTAT_STACK_DEPTH + 1) + len;
}

static __always_inline struct tstat_node __rcu **chain_of(const struct lookup *lookup)
{
	unsigned long hash = lookup->identity, i = lookup->len;

	/* In pairs, here and below, to halve what the loop itself costs. */
	if (i % 2)
		hash += lookup->key[--i];
	for (; i; i -= 2)
		hash = (hash * 5 + lookup->key[i - 1]) * 9 + lookup->key[i - 2];
	return &chains[hash_long(hash, CHAIN_BITS)];
}

static __always_inline bool differs(const struct entry *entry, const struct lookup *lookup,
				    unsigned long i)
{
	/* An address that is being zeroed matches or not, and either is right. */
	return unlikely(data_race(entry->key.frames[i]) != lookup->key[i]);
}

static __always_inline bool matches(const struct tstat_node *node, const void *arg)
{
	const struct entry *entry = to_entry(node);
	const struct lookup *lookup = arg;
	unsigned long i = lookup->len;

	if (entry->identity != lookup->identity || (i % 2 && differs(entry, lookup, --i)))
		return false;
	for (; i; i -= 2)
		if (differs(entry, lookup, i - 1) || differs(entry, lookup, i - 2))
			return false;
	return true;
}

/* Adds an alias for @target, or a row if that is NULL. Returns the row, or NULL. */
static struct code_tag_row *add_entry(struct tstat_kind *kind, const struct lookup *lookup,
				      struct code_tag_row *target)
{
	struct entry *entry, *winner;

	if (!atomic_add_unless(&kind->entries, 1, MAX_ENTRIES))
		return target;
	entry = latency_pool_take(&entry_pool);
	if (!entry) {
		atomic_dec(&kind->entries);
		return target;
	}

	entry->kind = kind;
	entry->identity = lookup->identity;
	entry->key.len = lookup->len;
	memcpy(entry->key.frames, lookup->key, lookup->len * sizeof(*lookup->key));
	entry->last_word = lookup->len ? lookup->key[lookup->len - 1] : 0;
	entry->target = target ?: &entry->row;
	if (!target) {
		entry->row.id = tstat_new_id();
		entry->row.since = ktime_get_mono_fast_ns();
		entry->row.settings = CODE_TAG_NONE;
		entry->row.settings |= tstat_row_policy(&entry->row);
	}

	winner = to_entry(tstat_chain_add(chain_of(lookup), &entry->node, matches, lookup));
	if (winner != entry) {
		latency_pool_untake(&entry_pool, entry);
		atomic_dec(&kind->entries);
	} else if (!target) {
		llist_add(&entry->unlisted, &unlisted);
	}
	return winner->target;
}

static noinline struct code_tag_row *add_with_alias(struct tstat_kind *kind,
						    const struct lookup *exact)
{
	struct tstat_stack key = { .len = exact->len };
	struct code_tag_row *row;
	struct tstat_node *node;
	struct lookup lookup;

	memcpy(key.frames, exact->key, exact->len * sizeof(*exact->key));
	kind->reduce(&key);
	lookup = (struct lookup){ key.frames, key.len, identify(kind, key.len, false) };
	node = tstat_chain_find(chain_of(&lookup), matches, &lookup);
	row = node ? to_entry(node)->target : add_entry(kind, &lookup, NULL);
	/* An alias that came after tstat_keyed_remove_doomed() would dangle. */
	if (!row || READ_ONCE(row->settings) & TSTAT_DOOMED)
		return row;
	return add_entry(kind, exact, row);
}

struct code_tag_row *tstat_keyed_add(struct tstat_kind *kind, const unsigned long *key,
				     unsigned int len)
{
	struct lookup lookup = { key, len, kind->identity + len };
	struct code_tag_row *row = NULL;

	/* A full table must not cost every event its symbol lookups. */
	if (atomic_read(&kind->entries) < MAX_ENTRIES && !latency_pool_is_dry(&entry_pool))
		row = kind->reduce ? add_with_alias(kind, &lookup) : add_entry(kind, &lookup, NULL);
	if (row)
		return row;
	tstat_count(TSTAT_LOST_ROWS);
	return &kind->other;
}

struct code_tag_row *tstat_keyed_find(struct tstat_kind *kind, const unsigned long *key,
				      unsigned int len)
{
	struct lookup lookup = { key, len, kind->identity + len };
	struct tstat_node *node = tstat_chain_find(chain_of(&lookup), matches, &lookup);

	return likely(node) ? to_entry(node)->target : NULL;
}

struct code_tag_row *tstat_keyed_add_word(struct tstat_kind *kind, unsigned long key)
{
	return tstat_keyed_add(kind, &key, 1);
}

struct code_tag_row *tstat_keyed_find_word(struct tstat_kind *kind, unsigned long key)
{
	unsigned long word = key;
	struct lookup lookup = { &word, 1, kind->identity + 1 };
	struct tstat_node *node = tstat_chain_find(chain_of(&lookup), matches, &lookup);

	return likely(node) ? to_entry(node)->target : NULL;
}

/* NULL for a kind's row "other". */
static struct entry *entry_of(const struct code_tag_row *row)
{
	struct tstat_kind *kind;

	for_each_kind(kind)
		if (row == &kind->other)
			return NULL;
	return container_of(row, struct entry, row);
}

struct tstat_kind *tstat_keyed_kind(const struct code_tag_row *row)
{
	struct entry *entry = entry_of(row);

	return entry ? entry->kind : container_of(row, struct tstat_kind, other);
}

/* Returns its length, which is 0 for "other". */
unsigned int tstat_keyed_key(const struct code_tag_row *row, const unsigned long **key)
{
	struct entry *entry = entry_of(row);

	if (!entry)
		return 0;
	*key = entry->key.frames;
	return entry->key.len;
}

const struct tstat_callsite *tstat_keyed_kept_name(const struct code_tag_row *row)
{
	struct entry *entry = entry_of(row);

	return entry ? READ_ONCE(entry->name) : NULL;
}

void tstat_keyed_describe(const struct code_tag_row *row, struct tstat_callsite *callsite,
			  struct seq_buf *scratch)
{
	struct entry *entry = entry_of(row);
	const struct tstat_callsite *kept = entry ? READ_ONCE(entry->name) : NULL;

	if (kept) {
		*callsite = *kept;
		return;
	}
	*callsite = (struct tstat_callsite){ .kind = tstat_keyed_kind(row) };
	if (entry)
		entry->kind->describe(callsite, entry->key.frames, entry->key.len, scratch);
	else
		callsite->fields[TSTAT_SITE] = "other";
}

static void keep_name(struct entry *entry)
{
	struct seq_buf scratch = tstat_locked_scratch();
	struct tstat_callsite callsite;
	size_t size;
	void *room;

	tstat_keyed_describe(&entry->row, &callsite, &scratch);
	size = tstat_callsite_size(&callsite);
	room = kmalloc(size, TSTAT_GFP_LOCKED);
	if (!room)
		return;
	latency_memory_charge(size);
	/* Pairs with the READ_ONCE() of each reader, whose loads depend on it. */
	smp_store_release(&entry->name, tstat_callsite_copy(room, &callsite));
	cond_resched();
}

/* Spares readers and tracepoints the symbol lookups, if there is memory to spare. */
void tstat_keyed_keep_name(struct code_tag_row *row, void *unused)
{
	struct entry *entry = entry_of(row);

	if (entry && !entry->name && latency_memory_has_plenty())
		keep_name(entry);
}

/* Without memory, a row is only not found. */
static void list_new_rows(void)
{
	struct entry *entry;

	llist_for_each_entry(entry, llist_del_all(&unlisted), unlisted)
		xa_store(&rows_by_id, entry->row.id, &entry->row, TSTAT_GFP_LOCKED);
}

/* NULL if it has been freed. */
struct code_tag_row *tstat_keyed_row_by_id(u32 id)
{
	struct tstat_kind *kind;

	for_each_kind(kind)
		if (kind->other.id == id)
			return &kind->other;
	list_new_rows();
	return xa_load(&rows_by_id, id);
}

void tstat_visit_keyed(tstat_row_fn *fn, void *arg)
{
	struct tstat_node __rcu **chain;
	struct tstat_node *node;
	struct tstat_kind *kind;
	bool any = false;

	lockdep_assert_held(&tstat_mutex);
	for_each_kind(kind) {
		if (!(kind->flags & TSTAT_TAGGED))
			fn(&kind->other, arg);
		any |= atomic_read(&kind->entries);
	}
	if (!any)
		return;
	for_each_table_node(node, chain, chains)
		if (!is_alias(to_entry(node)))
			fn(&to_entry(node)->row, arg);
}

/* With @forget, it zeroes those addresses, so that they match no code that takes their place. */
static bool points_into(struct entry *entry, struct module *mod, bool init_only, bool forget)
{
	unsigned long *frame = entry->key.frames;
	bool any = false;

	for (; frame < entry->key.frames + entry->key.len; frame++) {
		if (!(init_only ? within_module_init(*frame, mod) : within_module(*frame, mod)))
			continue;
		any = true;
		if (forget)
			WRITE_ONCE(*frame, 0);
	}
	return any;
}

/* Returns whether there were any rows that point into @mod. */
bool tstat_keyed_doom_module(struct module *mod)
{
	struct tstat_node __rcu **chain;
	struct tstat_node *node;
	bool any = false;

	for_each_table_node(node, chain, chains) {
		struct entry *entry = to_entry(node);

		/* An alias's row stays if the module's frames lie beyond those that are shown. */
		if ((!points_into(entry, mod, false, is_alias(entry)) && entry->init_of != mod) ||
		    is_alias(entry))
			continue;
		tstat_row_doom(&entry->row, NULL);
		any = true;
	}
	return any;
}

/* Keeps rows readable, and unmatched, when other code takes the init text's place. */
void tstat_keyed_forget_init(struct module *mod)
{
	struct tstat_node __rcu **chain;
	struct tstat_node *node;

	for_each_table_node(node, chain, chains) {
		struct entry *entry = to_entry(node);

		if (!points_into(entry, mod, true, false))
			continue;
		if (!is_alias(entry) && !entry->name)
			keep_name(entry);
		entry->init_of = mod;
		points_into(entry, mod, true, true);
	}
}

struct tstat_node *tstat_keyed_remove_doomed(void)
{
	struct tstat_node *node, *removed = NULL;
	struct tstat_node __rcu **chain;

	for_each_table_node(node, chain, chains) {
		if (!(to_entry(node)->target->settings & TSTAT_DOOMED))
			continue;
		tstat_chain_remove(chain, node, &removed);
		atomic_dec(&to_entry(node)->kind->entries);
	}
	return removed;
}

/* A grace period after they were removed. */
void tstat_keyed_free(struct tstat_node *removed)
{
	struct tstat_node *node;

	list_new_rows();
	for_each_removed_node(node, removed) {
		struct entry *entry = to_entry(node);

		xa_erase(&rows_by_id, entry->row.id);
		tstat_row_clear(&entry->row);
		if (entry->name)
			latency_memory_uncharge(tstat_callsite_size(entry->name));
		kfree(entry->name);
		latency_pool_free(&entry_pool, entry);
	}
}

void __init tstat_keyed_init(void)
{
	struct tstat_kind *kind;

	for_each_kind(kind) {
		kind->identity = identify(kind, 0, kind->reduce);
		kind->other.id = tstat_new_id();
		kind->other.since = tstat_new_generation();
	}
}

/* A kernel that never turns such a kind on pays nothing for the reserve. */
int tstat_keyed_start(void)
{
	return latency_pool_start(&entry_pool);
}

void tstat_keyed_exit(void)
{
	latency_pool_stop(&entry_pool);
}

const size_t tstat_keyed_static_size = sizeof(chains);
