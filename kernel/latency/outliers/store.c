// SPDX-License-Identifier: GPL-2.0
/*
 * The record path stores rows and addresses. Before either can go stale, and before
 * a reader gets them, tstat_outliers_freeze() makes text, once for each outlier.
 */
#include <linux/hash.h>
#include <linux/latency_pool.h>
#include <linux/latency_tally.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "../blame/account.h"
#include "../blame/ledger.h"
#include "../core/mutex.h"
#include "../core/settings.h"
#include "../core/table.h"
#include "fill.h"
#include "store.h"

#define RING_SIZE	256
#define CHAIN_BITS	8
#define TEXT_ROOM	SZ_256K

/*
 * A storm of short outliers turns the ring over before anybody reads it. So the longest of
 * each row in each second competes for a place among the peaks, where its length counts
 * for half as much every 17 s.
 */
#define PEAK_SET_BITS	4
#define PEAKS_PER_SET	8
#define NR_PEAKS	(PEAKS_PER_SET << PEAK_SET_BITS)
#define SECOND_SHIFT	30
#define HALF_LIFE_SHIFT	34

/**
 * struct slot - a place for an outlier
 * @guard: of @outlier
 * @outlier: written by the record path
 * @frozen: the one that was last made text; under tstat_mutex. Its text is NULL if
 *	    there was no memory for that.
 */
struct slot {
	atomic_t guard;
	struct tstat_outlier outlier;
	struct tstat_outlier_text frozen;
};

struct longest {
	struct tstat_node node;
	struct code_tag_row *row;
	struct slot slot;
};

static struct slot ring[RING_SIZE];
static struct slot peaks[NR_PEAKS];
static atomic64_t last_seq;
static char *text_room;
static struct tstat_node __rcu *chains[1 << CHAIN_BITS];

static struct latency_pool longest_pool = {
	.name = "latency_longest",
	.size = sizeof(struct longest),
	.depth = 128,
};

static void do_freeze(struct work_struct *work);
static DEFINE_LATENCY_WORK(freeze_work, do_freeze, HZ / 20);

static struct longest *to_longest(const struct tstat_node *node)
{
	return container_of(node, struct longest, node);
}

static bool matches(const struct tstat_node *node, const void *row)
{
	return to_longest(node)->row == row;
}

static struct slot *longest_slot(struct code_tag_row *row)
{
	struct tstat_node __rcu **chain = &chains[hash_ptr(row, CHAIN_BITS)];
	struct tstat_node *node = tstat_chain_find(chain, matches, row);
	struct longest *longest;

	if (node)
		return &to_longest(node)->slot;
	longest = latency_memory_has_spare() ? latency_pool_take(&longest_pool) : NULL;
	if (!longest)
		return NULL;
	longest->row = row;
	node = tstat_chain_add(chain, &longest->node, matches, row);
	if (node != &longest->node)
		latency_pool_untake(&longest_pool, longest);
	return &to_longest(node)->slot;
}

static void offer_longest(const struct tstat_outlier *outlier)
{
	struct slot *slot = longest_slot(outlier->row);

	/* Only a hint: it is compared again under the guard. */
	if (slot && outlier->ns <= data_race(slot->outlier.ns))
		return;
	if (!slot || !latency_seq_try_write(&slot->guard)) {
		tstat_count(TSTAT_LOST_LONGEST);
		return;
	}
	if (outlier->ns > slot->outlier.ns)
		slot->outlier = *outlier;
	latency_seq_end_write(&slot->guard);
}

/* A slot that was never used has none. */
static u64 claim_of(const struct slot *slot, const struct tstat_outlier *rival)
{
	/* Only a hint, unless the caller has the guard. */
	u64 ns = data_race(slot->outlier.ns), end = data_race(slot->outlier.start) + ns;
	u64 now = rival->start + rival->ns;

	return ns >> min_t(u64, (now - min(now, end)) >> HALF_LIFE_SHIFT, 63);
}

static u64 second_of(const struct tstat_outlier *outlier)
{
	/* A torn one only picks the wrong rival. */
	return data_race(outlier->start + outlier->ns) >> SECOND_SHIFT;
}

static void offer_peak(const struct tstat_outlier *outlier)
{
	u32 set = hash_64((unsigned long)outlier->row + second_of(outlier), PEAK_SET_BITS);
	struct slot *first = &peaks[set * PEAKS_PER_SET], *slot, *weakest = first;

	for (slot = first; slot < first + PEAKS_PER_SET; slot++) {
		/* Only compared, since that row may be gone. */
		if (data_race(slot->outlier.row) == outlier->row &&
		    second_of(&slot->outlier) == second_of(outlier)) {
			weakest = slot;
			break;
		}
		if (claim_of(slot, outlier) < claim_of(weakest, outlier))
			weakest = slot;
	}
	if (outlier->ns <= claim_of(weakest, outlier))
		return;
	if (!latency_seq_try_write(&weakest->guard)) {
		tstat_count(TSTAT_LOST_LONGEST);
		return;
	}
	if (outlier->ns > claim_of(weakest, outlier))
		weakest->outlier = *outlier;
	latency_seq_end_write(&weakest->guard);
}

void tstat_outlier_add(struct code_tag_row *row, const struct tstat_event *event,
		       const struct tstat_blame *blame, const char *held)
{
	struct tstat_account account __uninitialized;
	bool accounted = tstat_account_of(event, &account);
	struct slot *slot;
	u64 seq;

	if (!accounted)
		account = (struct tstat_account){ .used = 1, .of[0].ns = event->ns };
	tstat_ledger_add_outlier(row, &account);
	if (event->doubt == TSTAT_UNLISTED) {
		tstat_count(TSTAT_LOST_OUTLIERS_DROPPED);
		return;
	}
	tstat_count(TSTAT_OUTLIERS);
	seq = atomic64_inc_return(&last_seq);
	slot = &ring[(unsigned int)seq % RING_SIZE];
	if (!latency_seq_try_write(&slot->guard)) {
		tstat_count(TSTAT_LOST_OUTLIERS_DROPPED);
		return;
	}
	if (slot->outlier.seq)
		tstat_count(TSTAT_LOST_OUTLIERS_OVERWRITTEN);
	/* A writer that was held up may find that the ring has lapped it. */
	if (slot->outlier.seq < seq) {
		slot->outlier.seq = seq;
		slot->outlier.held = held;
		tstat_outlier_fill(&slot->outlier, row, event, blame, accounted ? &account : NULL);
		offer_longest(&slot->outlier);
		if (!event->doubt)
			offer_peak(&slot->outlier);
		if (tstat_outlier_names_cgroup(&slot->outlier))
			latency_work_ask(&freeze_work);
	}
	latency_seq_end_write(&slot->guard);
}

static void freeze(struct slot *slot, const struct tstat_outlier *outlier,
		   enum tstat_kept_as kept_as)
{
	struct seq_buf text;

	if (outlier->seq == slot->frozen.seq)
		return;
	tstat_actors_label();
	text = tstat_text_in(text_room, TEXT_ROOM);
	tstat_put_outlier(&text, outlier);
	kfree(slot->frozen.text);
	slot->frozen = (struct tstat_outlier_text){
		.kept_as = kept_as,
		.id = outlier->row->id,
		.seq = outlier->seq,
		.ns = outlier->ns,
		.text = seq_buf_has_overflowed(&text) ? NULL : kstrdup(text_room, TSTAT_GFP_LOCKED),
	};
	if (!slot->frozen.text)
		tstat_count(TSTAT_LOST_OUTLIERS_DROPPED);
	cond_resched();
}

static void freeze_if_new(struct slot *slot, enum tstat_kept_as kept_as)
{
	static struct tstat_outlier copy;

	/* A writer that is under way names nothing that our caller is about to free. */
	if (data_race(slot->outlier.seq) != slot->frozen.seq &&
	    latency_seq_copy(&slot->guard, &copy, &slot->outlier, sizeof(copy)))
		freeze(slot, &copy, kept_as);
}

/* Call this once no event can name a row or code any more, and before that is freed. */
void tstat_outliers_freeze(void)
{
	struct tstat_node __rcu **chain;
	struct tstat_node *node;
	unsigned int i;

	lockdep_assert_held(&tstat_mutex);
	for (i = 0; i < RING_SIZE; i++)
		freeze_if_new(&ring[i], TSTAT_LATEST);
	for (i = 0; i < NR_PEAKS; i++)
		freeze_if_new(&peaks[i], TSTAT_PEAK);
	for_each_table_node(node, chain, chains)
		freeze_if_new(&to_longest(node)->slot, TSTAT_LONGEST);
}

static void do_freeze(struct work_struct *work)
{
	latency_work_start(&freeze_work);
	guard(mutex)(&tstat_mutex);
	tstat_outliers_freeze();
}

/* In no order. During a flood, those of the ring may be from several laps. */
void tstat_visit_outliers(tstat_outlier_fn *fn, void *arg)
{
	struct tstat_node __rcu **chain;
	struct tstat_node *node;
	unsigned int i;

	tstat_outliers_freeze();
	for (i = 0; i < RING_SIZE; i++)
		if (ring[i].frozen.text)
			fn(&ring[i].frozen, arg);
	for (i = 0; i < NR_PEAKS; i++)
		if (peaks[i].frozen.text &&
		    ring[(unsigned int)peaks[i].frozen.seq % RING_SIZE].frozen.seq >
		    peaks[i].frozen.seq)
			fn(&peaks[i].frozen, arg);
	for_each_table_node(node, chain, chains)
		if (to_longest(node)->slot.frozen.text)
			fn(&to_longest(node)->slot.frozen, arg);
}

struct tstat_node *tstat_longest_remove_doomed(void)
{
	struct tstat_node *node, *removed = NULL;
	struct tstat_node __rcu **chain;

	for_each_table_node(node, chain, chains)
		if (to_longest(node)->row->settings & TSTAT_DOOMED)
			tstat_chain_remove(chain, node, &removed);
	return removed;
}

/* A grace period after they were removed. */
void tstat_longest_free(struct tstat_node *removed)
{
	struct tstat_node *node;

	for_each_removed_node(node, removed) {
		kfree(to_longest(node)->slot.frozen.text);
		latency_pool_free(&longest_pool, to_longest(node));
	}
}

int tstat_outliers_start(void)
{
	if (!text_room)
		text_room = kvmalloc(TEXT_ROOM, GFP_KERNEL);
	return text_room ? latency_pool_start(&longest_pool) : -ENOMEM;
}

/* Once all rows are reaped. */
void tstat_outliers_exit(void)
{
	unsigned int i;

	latency_work_stop(&freeze_work);
	latency_pool_stop(&longest_pool);
	kvfree(text_room);
	for (i = 0; i < RING_SIZE; i++)
		kfree(ring[i].frozen.text);
	for (i = 0; i < NR_PEAKS; i++)
		kfree(peaks[i].frozen.text);
}

const size_t tstat_outliers_static_size = sizeof(ring) + sizeof(peaks) + sizeof(chains);
