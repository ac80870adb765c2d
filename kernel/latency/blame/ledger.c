// SPDX-License-Identifier: GPL-2.0
/*
 * Time that finds no room for its entry goes to a coarse one, which names no culprit, and
 * failing that to an ancestor's. The root's are static. An entry that is evicted leaves its
 * total in the same place.
 */
#include <linux/jiffies.h>
#include <linux/xarray.h>

#include "../core/counters.h"
#include "../core/row.h"
#include "../core/settings.h"
#include "actor.h"
#include "ledger.h"

#define CHAIN_BITS	13
/* Of the detailed entries, and again of the coarse ones. */
#define MAX_ENTRIES	16384
/* An entry's claim to its room is its total, and half as much for each of these without growth. */
#define HALF_LIFE	(600 * HZ)

/* By how much other objects may be waited on more, before an entry's own gives way. */
#define OBJECT_LEAD_US	(200 * USEC_PER_MSEC)

/* In place of a cause: the number of a row's outliers. */
#define COUNT		TSTAT_NR_WHATS

/**
 * struct entry_key - what an entry is for
 * @row: a row, for the accounts of its outliers; or NULL
 * @victim: else the actor of a cgroup
 * @cause: see there
 */
struct entry_key {
	struct code_tag_row *row;
	u32 victim;
	union tstat_cause cause;
};

/**
 * struct tstat_entry - a sum
 * @node: in its chain
 * @key: see there
 * @ns: what has been added to it
 * @grew: jiffies, when it last did
 * @object: the actor of what has been waited on the most of late, and below that for how many
 *	    microseconds since it took this place
 * @behind_us: by how much that has lately been behind the others. Races only blur it.
 * @unlisted: in the list of the new ones
 * @link: in the list of all others. This and the rest are under tstat_mutex.
 * @serial: its place there
 * @folded: the totals of the entries that it has taken in
 */
struct tstat_entry {
	struct tstat_node node;
	struct entry_key key;
	atomic64_t ns;
	unsigned long grew;
	atomic64_t object;
	u32 behind_us;
	struct llist_node unlisted;
	struct list_head link;
	u64 serial;
	u64 folded;
};

struct tstat_tills __percpu *tstat_tills __read_mostly;
u32 tstat_ledger_epoch __read_mostly;
bool tstat_ledger_on __read_mostly;

static struct tstat_node __rcu *chains[1 << CHAIN_BITS];
static struct tstat_entry of_root[TSTAT_NR_WHATS];
static LLIST_HEAD(unlisted);
static LIST_HEAD(entries);
/* By whether they are coarse. */
static atomic_t nr_entries[2];
static u64 last_serial = TSTAT_NR_WHATS, began;
static struct latency_work *sweeper;

static struct latency_pool entry_pool = {
	.name = "latency_ledger",
	.size = sizeof(struct tstat_entry),
	.depth = 2048,
};

static struct tstat_entry *to_entry(const struct tstat_node *node)
{
	return container_of(node, struct tstat_entry, node);
}

static struct tstat_node __rcu **chain_of(const struct entry_key *key)
{
	return &chains[hash_64(key->cause.words[0] + 3 * key->cause.words[1] +
			       ((u64)key->victim << 16) + (unsigned long)key->row, CHAIN_BITS)];
}

static __always_inline bool matches(const struct tstat_node *node, const void *arg)
{
	const struct entry_key *a = &to_entry(node)->key, *b = arg;

	return tstat_same_cause(a->cause, b->cause) && a->victim == b->victim && a->row == b->row;
}

static bool is_coarse(const struct entry_key *key)
{
	return key->cause.blame == TSTAT_BLAME_OTHER || key->cause.what >= TSTAT_REST;
}

static bool is_crowded(bool coarse)
{
	int count = atomic_read(&nr_entries[coarse]);

	return count > MAX_ENTRIES * 3 / 4 ||
	       (count > MAX_ENTRIES / 32 && latency_memory_spare_is_low());
}

static noinline struct tstat_entry *add_entry(const struct entry_key *key)
{
	bool coarse = is_coarse(key);
	struct tstat_entry *entry = NULL;
	struct tstat_node *winner;

	if (is_crowded(coarse))
		latency_work_ask(sweeper);
	/* Like rows, the coarse ones come before details. */
	if (atomic_read(&nr_entries[coarse]) < MAX_ENTRIES &&
	    (coarse || latency_pool_has_spare(&entry_pool)))
		entry = latency_pool_take(&entry_pool);
	if (!entry)
		return NULL;
	entry->key = *key;
	entry->grew = jiffies;
	winner = tstat_chain_add(chain_of(key), &entry->node, matches, key);
	if (winner != &entry->node) {
		latency_pool_untake(&entry_pool, entry);
		return to_entry(winner);
	}
	atomic_inc(&nr_entries[coarse]);
	llist_add(&entry->unlisted, &unlisted);
	return entry;
}

static struct tstat_entry *find_entry(const struct entry_key *key)
{
	struct tstat_node *node = tstat_chain_find(chain_of(key), matches, key);

	return node ? to_entry(node) : add_entry(key);
}

/* Takes the time for which @key's own entry is not there. NULL only for a row. */
static struct tstat_entry *find_coarser(struct entry_key key)
{
	enum tstat_what what = key.cause.what;
	struct tstat_entry *entry;

	if (key.row) {
		key.cause = (union tstat_cause){ .what = TSTAT_REST };
		return what == COUNT ? NULL : find_entry(&key);
	}
	if (is_coarse(&key))
		key.victim = tstat_actor(key.victim)->home;
	key.cause = (union tstat_cause){ .what = what, .blame = TSTAT_BLAME_OTHER };
	for (; key.victim >= TSTAT_NR_BLAME_TYPES; key.victim = tstat_actor(key.victim)->home) {
		entry = find_entry(&key);
		if (entry)
			return entry;
	}
	return &of_root[what];
}

static void add(struct tstat_entry *entry, u64 ns)
{
	atomic64_add(ns, &entry->ns);
	WRITE_ONCE(entry->grew, jiffies);
}

static void add_without_room(const struct entry_key *key, u64 ns)
{
	struct tstat_entry *entry = find_coarser(*key);

	tstat_count(TSTAT_LOST_LEDGER);
	if (entry)
		add(entry, ns);
}

/* Its CPU hands over all before it changes the entry, so the exchange fails for a wrong one. */
static void hand_over(struct tstat_till *till)
{
	struct tstat_entry *entry;
	s64 handed, total;

	do {
		/* Pairs with the exchange below, on another CPU. */
		handed = atomic64_read_acquire(&till->handed);
		/* Pairs with the release in tstat_ledger_add(). */
		total = atomic64_read_acquire(&till->total);
		entry = READ_ONCE(till->entry);
		if (total == handed)
			return;
	} while (!atomic64_try_cmpxchg(&till->handed, &handed, total));
	add(entry, total - handed);
}

void tstat_ledger_change_till(struct tstat_till *till, u32 victim, union tstat_cause cause, u64 ns)
{
	/* Pairs with the release in take_out(): an entry that is found is of this epoch. */
	u64 epoch = smp_load_acquire(&tstat_ledger_epoch);
	struct entry_key key = { .victim = victim, .cause = cause };
	struct tstat_entry *entry = find_entry(&key);

	if (!entry) {
		add_without_room(&key, ns);
		return;
	}
	hand_over(till);
	WRITE_ONCE(till->entry, entry);
	till->victim = epoch << 32 | victim;
	till->cause = cause;
	/* As in tstat_ledger_add(). */
	atomic64_set_release(&till->total, atomic64_read(&till->total) + ns);
}

/* Of the time that has been added for @cause, @ns were on @object. An entry has room for one. */
void tstat_ledger_note_object(u32 victim, union tstat_cause cause, u32 object, u64 ns)
{
	struct entry_key key = { .victim = victim, .cause = cause };
	struct tstat_node *node = tstat_chain_find(chain_of(&key), matches, &key);
	u32 us = min_t(u64, div_u64(ns, NSEC_PER_USEC), S32_MAX), behind;
	struct tstat_entry *entry;
	s64 old, new;

	if (!node)
		return;
	entry = to_entry(node);
	behind = READ_ONCE(entry->behind_us);
	old = atomic64_read(&entry->object);
	if (upper_32_bits(old) != object && behind + us < min_t(u32, old, OBJECT_LEAD_US)) {
		WRITE_ONCE(entry->behind_us, behind + us);
		return;
	}
	WRITE_ONCE(entry->behind_us, upper_32_bits(old) == object ? behind - min(behind, us) : 0);
	do {
		new = upper_32_bits(old) == object && (u32)old <= U32_MAX - us ?
		      old + us : (u64)object << 32 | us;
	} while (!atomic64_try_cmpxchg(&entry->object, &old, new));
}

static void add_to_row(struct code_tag_row *row, union tstat_cause cause, u64 ns)
{
	struct entry_key key = { .row = row, .cause = cause };
	struct tstat_entry *entry = find_entry(&key);

	if (entry)
		add(entry, ns);
	else
		add_without_room(&key, ns);
}

void tstat_ledger_add_outlier(struct code_tag_row *row, const struct tstat_account *account)
{
	const struct tstat_portion *portion;

	for_each_portion(portion, account) {
		union tstat_cause cause = portion->cause;

		cause.blame = tstat_without_object(cause.blame);
		add_to_row(row, cause, portion->ns);
	}
	if (account->rest)
		add_to_row(row, (union tstat_cause){ .what = TSTAT_REST }, account->rest);
	add_to_row(row, (union tstat_cause){ .what = COUNT }, 1);
}

/* Brings the sums and the list up to date. It disturbs no other CPU. */
static void gather(void)
{
	struct llist_node *new;
	struct tstat_entry *entry;
	unsigned int i;
	int cpu;

	for_each_possible_cpu(cpu)
		for (i = 0; tstat_tills && i < BIT(TSTAT_TILL_BITS); i++)
			hand_over(&per_cpu_ptr(tstat_tills, cpu)->of[i]);
	new = llist_reverse_order(llist_del_all(&unlisted));
	llist_for_each_entry(entry, new, unlisted) {
		entry->serial = ++last_serial;
		list_add_tail(&entry->link, &entries);
	}
}

static u64 total_of(const struct tstat_entry *entry)
{
	return atomic64_read(&entry->ns) + entry->folded;
}

static void fold(struct tstat_entry *entry)
{
	struct tstat_entry *heir;

	if (latency_pool_is_dry(&entry_pool))
		latency_pool_refill();
	scoped_guard(preempt)
		heir = find_coarser(entry->key);
	tstat_count(heir ? TSTAT_LEDGER_FOLDED : TSTAT_LOST_LEDGER);
	if (heir)
		heir->folded += total_of(entry);
}

static void remove_entry(struct tstat_entry *entry, struct tstat_node **removed)
{
	tstat_chain_remove(chain_of(&entry->key), &entry->node, removed);
	list_del(&entry->link);
	atomic_dec(&nr_entries[is_coarse(&entry->key)]);
}

/* Frees the entries that have been removed. With @keep_time, others take it over. */
static void take_out(struct tstat_node *removed, bool keep_time)
{
	struct tstat_node *node;

	if (!removed)
		return;
	/* Pairs with the acquire in tstat_ledger_change_till(). */
	smp_store_release(&tstat_ledger_epoch, tstat_ledger_epoch + 1);
	synchronize_rcu();
	gather();
	for_each_removed_node(node, removed) {
		if (keep_time)
			fold(to_entry(node));
		latency_pool_free(&entry_pool, to_entry(node));
		cond_resched();
	}
}

static void drop(bool of_rows)
{
	struct tstat_node *removed = NULL;
	struct tstat_entry *entry, *next;

	gather();
	list_for_each_entry_safe(entry, next, &entries, link)
		if (entry->key.row ? of_rows && entry->key.row->settings & TSTAT_DOOMED : !of_rows)
			remove_entry(entry, &removed);
	take_out(removed, false);
}

/* The sums of the rows that have been marked TSTAT_DOOMED for a grace period. */
void tstat_ledger_drop_doomed(void)
{
	drop(true);
}

/* The sums of the cgroups. */
void tstat_ledger_reset(void)
{
	struct tstat_entry *entry;

	drop(false);
	for (entry = of_root; entry < of_root + ARRAY_SIZE(of_root); entry++) {
		atomic64_set(&entry->ns, 0);
		entry->folded = 0;
	}
	began = began ? tstat_new_generation() : 0;
}

static bool may_evict(const struct tstat_entry *entry)
{
	struct cgroup *cgroup;

	if (!is_coarse(&entry->key))
		return true;
	if (entry->key.row)
		return false;
	cgroup = tstat_cgroup_get(tstat_blame_of(entry->key.victim)->name.cgroup);
	tstat_cgroup_put(cgroup);
	return !cgroup;
}

/* Evicts half of the detailed or the coarse entries, if so many may go: the least claims. */
static void evict(bool coarse)
{
	int kept = atomic_read(&nr_entries[coarse]) / 2;
	struct tstat_node *removed = NULL;
	struct tstat_entry *entry, *next;
	unsigned long halvings;
	u64 least;

	gather();
	for (least = BIT(16); least && atomic_read(&nr_entries[coarse]) > kept; least <<= 2) {
		list_for_each_entry_safe(entry, next, &entries, link) {
			halvings = min((jiffies - READ_ONCE(entry->grew)) / HALF_LIFE, 63UL);
			if (is_coarse(&entry->key) == coarse &&
			    total_of(entry) >> halvings < least &&
			    atomic_read(&nr_entries[coarse]) > kept && may_evict(entry))
				remove_entry(entry, &removed);
		}
		cond_resched();
	}
	take_out(removed, true);
}

/* With @for_actors, it does so to let go of some of those. */
void tstat_ledger_make_room(bool for_actors)
{
	if (for_actors || is_crowded(false))
		evict(false);
	if (for_actors || is_crowded(true))
		evict(true);
}

void tstat_ledger_keep_actors(void)
{
	struct tstat_entry *entry;

	gather();
	list_for_each_entry(entry, &entries, link) {
		tstat_actor_keep(entry->key.victim);
		tstat_actor_keep(entry->key.cause.blame);
		tstat_actor_keep(entry->key.cause.at);
	}
}

static void put_object(struct seq_buf *out, u64 object)
{
	const char *name = tstat_actor_name(upper_32_bits(object));

	if (!*name)
		return;
	tstat_put_field(out, "most_on", name);
	tstat_put_number(out, " most_on_ns=", (u64)lower_32_bits(object) * NSEC_PER_USEC);
}

static void put_entry(struct seq_buf *out, const struct tstat_entry *entry)
{
	const struct entry_key *key = &entry->key;

	if (!total_of(entry))
		return;
	if (key->cause.what == COUNT) {
		seq_buf_printf(out, "slow_count n=%llu id=%u count=%llu\n", entry->serial,
			       key->row->id, total_of(entry));
		return;
	}
	tstat_put_number(out, key->row ? "slow n=" : "held n=", entry->serial);
	if (key->row)
		tstat_put_number(out, " id=", key->row->id);
	else
		tstat_put_actor_path(out, "cgroup", tstat_nearest_path(key->victim));
	tstat_put_cause(out, key->cause);
	tstat_put_number(out, " ns=", atomic64_read(&entry->ns));
	if (entry->folded)
		tstat_put_number(out, " folded_ns=", entry->folded);
	put_object(out, atomic64_read(&entry->object));
	seq_buf_puts(out, "\n");
	cond_resched();
}

/* Without memory to remember it by, a site is only printed again. */
static void put_site_once(struct seq_buf *out, struct xarray *printed, u32 row)
{
	if (row && xa_insert(printed, row, xa_mk_value(0), TSTAT_GFP_LOCKED) != -EBUSY)
		tstat_put_site(out, "site", row);
}

void tstat_put_ledger(struct seq_buf *out)
{
	struct tstat_entry *entry;
	struct xarray printed;

	gather();
	tstat_actors_label();
	seq_buf_printf(out, "ledger state=%s gen=%llu since_ns=%llu\n",
		       tstat_ledger_on ? "on" : "off", began, began);
	xa_init(&printed);
	list_for_each_entry(entry, &entries, link) {
		put_site_once(out, &printed, entry->key.cause.row);
		put_site_once(out, &printed, entry->key.cause.via_row);
	}
	xa_destroy(&printed);

	for (entry = of_root; entry < of_root + ARRAY_SIZE(of_root); entry++)
		put_entry(out, entry);
	list_for_each_entry(entry, &entries, link)
		if (!seq_buf_has_overflowed(out))
			put_entry(out, entry);
}

int tstat_ledger_start(struct latency_work *sweep)
{
	enum tstat_what what;

	sweeper = sweep;
	for (what = 0; !tstat_tills && what < TSTAT_NR_WHATS; what++)
		of_root[what] = (struct tstat_entry){
			.key.victim = TSTAT_ROOT_CGROUP,
			.key.cause = { .what = what, .blame = TSTAT_BLAME_OTHER },
			.serial = what + 1,
		};
	if (!tstat_tills)
		tstat_tills = alloc_percpu(struct tstat_tills);
	return tstat_tills ? latency_pool_start(&entry_pool) : -ENOMEM;
}

void tstat_ledger_switch(bool on)
{
	if (on && !began)
		began = tstat_new_generation();
	WRITE_ONCE(tstat_ledger_on, on);
}

/* Once all rows are reaped. */
void tstat_ledger_exit(void)
{
	drop(false);
	latency_pool_stop(&entry_pool);
	free_percpu(tstat_tills);
}

const size_t tstat_ledger_static_size = sizeof(chains) + sizeof(of_root);
