// SPDX-License-Identifier: GPL-2.0
/* Anybody can make one, so that takes no lock, and each user has a limit. */
#include <linux/latency_pool.h>
#include <linux/random.h>
#include <linux/siphash.h>
#include <linux/slab.h>
#include <linux/user_namespace.h>

#include "counters.h"
#include "mutex.h"
#include "parts.h"
#include "program_rows.h"

#define MAX_ROWS	8192
/* A user has no more rows than this part of those that are free, so the last find some too. */
#define FAIR_SHARE	31
/* Such a row gives way when its user needs the room, as after many releases of a program. */
#define IDLE_AFTER	(24UL * 3600 * HZ)

/* Of outliers whose length is only a claim, a user gets this many at once, and so often. */
#define DOUBTED_BURST		64
#define DOUBTED_EVERY_NS	(200ULL * NSEC_PER_MSEC)

struct tstat_node __rcu *tstat_program_chains[1 << TSTAT_PROGRAM_CHAIN_BITS];

static atomic_t nr_rows;
/* Users choose the text, and must not find two callsites with one hash. */
static siphash_key_t secret __ro_after_init;
static u64 hash_of_other __ro_after_init;

static struct tstat_program_row *to_program_row(const struct tstat_node *node)
{
	return container_of(node, struct tstat_program_row, node);
}

static bool matches(const struct tstat_node *node, const void *arg)
{
	const struct tstat_program_row *a = to_program_row(node), *b = arg;

	return a->hash == b->hash && uid_eq(a->user, b->user);
}

u64 tstat_hash_callsite(const struct tstat_callsite *callsite)
{
	u64 hash = callsite->line;
	enum tstat_field field;
	const char *text;

	for (field = 0; field < TSTAT_NR_FIELDS; field++) {
		text = callsite->fields[field];
		if (text)
			hash = siphash_3u64(hash, field,
					    __siphash_unaligned(text, strlen(text), &secret),
					    &secret);
	}
	return hash;
}

/* All the ids of a user namespace count as one: its maker, or its root if that was the host's. */
static kuid_t limited_user(void)
{
	struct user_namespace *namespace = current_user_ns();
	kuid_t root;

	if (!namespace->parent)
		return current_uid();
	while (namespace->parent->parent)
		namespace = namespace->parent;
	root = make_kuid(namespace, 0);
	return uid_eq(namespace->owner, GLOBAL_ROOT_UID) && uid_valid(root) ? root :
									      namespace->owner;
}

static size_t size_of(const struct tstat_callsite *callsite)
{
	return offsetof(struct tstat_program_row, callsite) + tstat_callsite_size(callsite);
}

/* With preemption off. */
static struct tstat_program_row *find_other(void)
{
	return tstat_program_row_find(hash_of_other, limited_user());
}

static bool has_room(const struct tstat_program_row *other)
{
	return (other ? atomic_read(&other->count) : 0) <
	       (MAX_ROWS - atomic_read(&nr_rows)) / FAIR_SHARE;
}

/* With preemption off, as for any row that the rules are to reach. Returns whether it is in. */
static bool publish(struct tstat_program_row *new)
{
	new->other = new->hash == hash_of_other ? new : find_other();
	/* Rules that turn the kind on wait for nobody who makes a row meanwhile. */
	if (!new->other || !tstat_kind_is_on(new->callsite.kind))
		return false;
	if (READ_ONCE(new->other->row.settings) & TSTAT_DOOMED)
		return false;
	new->row.id = tstat_new_id();
	new->row.since = ktime_get_mono_fast_ns();
	new->row.settings = CODE_TAG_REQUEST;
	new->row.settings |= tstat_row_policy(&new->row);
	if (tstat_chain_add(tstat_program_chain(new->hash, new->user), &new->node, matches, new) !=
	    &new->node)
		return false;
	atomic_inc(&new->other->count);
	atomic_inc(&nr_rows);
	return true;
}

static void make(struct tstat_callsite callsite, u64 hash, kuid_t user)
{
	struct tstat_program_row *new;
	char number[12];

	snprintf(number, sizeof(number), "%u", from_kuid_munged(&init_user_ns, user));
	callsite.fields[TSTAT_UID] = uid_eq(user, GLOBAL_ROOT_UID) ? NULL : number;
	if (!latency_memory_try_charge(size_of(&callsite)))
		return;
	new = kzalloc(size_of(&callsite), GFP_KERNEL | __GFP_NOWARN);
	if (new) {
		tstat_callsite_copy(&new->callsite, &callsite);
		new->hash = hash;
		new->user = user;
		new->used = jiffies;
		scoped_guard(preempt)
			if (publish(new))
				return;
	}
	kfree(new);
	latency_memory_uncharge(size_of(&callsite));
}

bool tstat_program_row_make(const struct tstat_callsite *callsite, u64 hash)
{
	bool has_other, fits;

	scoped_guard(preempt) {
		if (tstat_program_row_find(hash, current_uid()))
			return true;
		has_other = find_other();
		fits = has_room(find_other());
	}
	if (fits && !has_other)
		make((struct tstat_callsite){ callsite->kind, .fields[TSTAT_SITE] = "other" },
		     hash_of_other, limited_user());
	if (fits)
		make(*callsite, hash, current_uid());
	return fits;
}

struct tstat_program_row *tstat_program_row_or_other(u64 hash)
{
	struct tstat_program_row *row = tstat_program_row_find(hash, current_uid());

	if (row)
		return row;
	tstat_count(TSTAT_LOST_ROWS);
	return find_other();
}

bool tstat_program_may_list(struct tstat_program_row *row, u64 now)
{
	s64 due = atomic64_read(&row->other->next_doubted);

	do {
		if (due > now + DOUBTED_BURST * DOUBTED_EVERY_NS)
			return false;
	} while (!atomic64_try_cmpxchg(&row->other->next_doubted, &due,
				       max_t(u64, due, now) + DOUBTED_EVERY_NS));
	return true;
}

void __init tstat_program_rows_init(void)
{
	get_random_bytes(&secret, sizeof(secret));
	hash_of_other = siphash_1u64(0, &secret);
}

void tstat_visit_program_rows(tstat_row_fn *fn, void *arg)
{
	struct tstat_node __rcu **chain;
	struct tstat_node *node;

	lockdep_assert_held(&tstat_mutex);
	if (!atomic_read(&nr_rows))
		return;
	for_each_table_node(node, chain, tstat_program_chains)
		fn(&to_program_row(node)->row, arg);
}

/* Of the users that have no room left. Returns whether there were any such rows. */
bool tstat_program_rows_doom_idle(void)
{
	struct tstat_program_row *each;
	struct tstat_node __rcu **chain;
	struct tstat_node *node;
	bool any = false;

	for_each_table_node(node, chain, tstat_program_chains) {
		each = to_program_row(node);
		if (each == each->other || has_room(each->other) ||
		    jiffies - READ_ONCE(each->used) < IDLE_AFTER)
			continue;
		tstat_row_doom(&each->row, NULL);
		any = true;
	}
	return any;
}

static void remove_doomed(bool others, struct tstat_node **removed)
{
	struct tstat_program_row *each;
	struct tstat_node __rcu **chain;
	struct tstat_node *node;

	for_each_table_node(node, chain, tstat_program_chains) {
		each = to_program_row(node);
		if (!(each->row.settings & TSTAT_DOOMED) ||
		    (others ? atomic_read(&each->count) != 1 : each == each->other))
			continue;
		tstat_chain_remove(chain, node, removed);
		atomic_dec(&each->other->count);
		atomic_dec(&nr_rows);
	}
}

/* A row "other" goes only with the last that points to it. None can come while it is doomed. */
struct tstat_node *tstat_program_rows_remove_doomed(void)
{
	struct tstat_node *removed = NULL;

	remove_doomed(false, &removed);
	remove_doomed(true, &removed);
	return removed;
}

/* A grace period after they were removed. */
void tstat_program_rows_free(struct tstat_node *removed)
{
	struct tstat_program_row *each;
	struct tstat_node *node;

	for_each_removed_node(node, removed) {
		each = to_program_row(node);
		tstat_row_clear(&each->row);
		latency_memory_uncharge(size_of(&each->callsite));
		kfree(each);
	}
}
