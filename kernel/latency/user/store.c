// SPDX-License-Identifier: GPL-2.0
#include <linux/delay.h>
#include <linux/latency_pool.h>
#include <linux/latency_tally.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "../core/clock.h"
#include "../core/counters.h"
#include "../core/text.h"
#include "maps.h"
#include "store.h"

#define NR_SLOTS	128
/* Twice the service's interval. */
#define KEPT_NS		(20ULL * NSEC_PER_SEC)
/* How long the worker goes on trying an address space that is locked. */
#define PATIENCE_NS	(2ULL * NSEC_PER_SEC)

/**
 * struct slot - a place for a stack
 * @busy: whoever has set this owns all that follows @worth. A new stack keeps it set, from
 *	  the record path until the worker has added @maps.
 * @guard: of @about, for those who only look
 * @about: see there
 * @worth: the length of the event
 * @kept_until: a stamp
 * @interrupt: comes once @task is the current one
 * @task: only ever compared
 * @mm: a reference for the worker, or NULL
 * @maps: or NULL
 * @copy: no stack if its pid is 0
 */
struct slot {
	atomic_t busy;
	atomic_t guard;
	struct tstat_sighting about;
	u64 worth;
	u64 kept_until;
	struct irq_work interrupt;
	struct task_struct *task;
	struct mm_struct *mm;
	char *maps;
	struct tstat_user_copy *copy;
};

/**
 * struct store - all of them. Races on the first three only cost a search or a stack.
 * @least_worth: what an event needs at least, until @full_until
 * @full_until: a stamp
 * @latest: the stamp at which the latest sighting ended
 * @slots: see there
 * @copies: and their stacks
 */
struct store {
	u64 least_worth;
	u64 full_until;
	u64 latest;
	struct slot slots[NR_SLOTS];
	struct tstat_user_copy copies[NR_SLOTS];
};

static struct store __rcu *the_store __read_mostly;

static void add_maps(struct work_struct *work);
static DEFINE_LATENCY_WORK(maps_work, add_maps, 0);

#define for_each_slot(slot, store)	\
	for (slot = (store)->slots; slot < (store)->slots + NR_SLOTS; slot++)

static bool try_own(struct slot *slot)
{
	/* Pairs with the release in let_go(). */
	return !atomic_cmpxchg_acquire(&slot->busy, 0, 1);
}

static void let_go(struct slot *slot)
{
	/* Pairs with the acquire in try_own(). */
	atomic_set_release(&slot->busy, 0);
}

static bool may_have_room(const struct store *store, u64 worth, u64 now)
{
	return worth >= READ_ONCE(store->least_worth) || now >= READ_ONCE(store->full_until);
}

bool tstat_user_store_has_room(u64 worth)
{
	struct store *store = rcu_dereference_sched(the_store);
	bool has = store && may_have_room(store, worth, __tstat_now());

	if (store && !has)
		tstat_count(TSTAT_LOST_USER_STACKS);
	return has;
}

/* The oldest whose time is up, or else the least if that is at most half of @worth. */
static struct slot *find_room(struct store *store, u64 worth, u64 now)
{
	struct slot *slot, *oldest = NULL, *least = NULL;

	for_each_slot(slot, store) {
		if (atomic_read(&slot->busy))
			continue;
		if (!oldest || READ_ONCE(slot->kept_until) < READ_ONCE(oldest->kept_until))
			oldest = slot;
		if (!least || READ_ONCE(slot->worth) < READ_ONCE(least->worth))
			least = slot;
	}
	if (!oldest || READ_ONCE(oldest->kept_until) <= now)
		return oldest;
	if (READ_ONCE(least->worth) <= worth / 2)
		return least;
	WRITE_ONCE(store->least_worth, 2 * READ_ONCE(least->worth));
	WRITE_ONCE(store->full_until, READ_ONCE(oldest->kept_until));
	return NULL;
}

static struct slot *own_room(struct store *store, u64 worth, u64 now)
{
	unsigned int tries;
	struct slot *slot;

	for (tries = 0; tries < 4 && may_have_room(store, worth, now); tries++) {
		slot = find_room(store, worth, now);
		if (slot && try_own(slot))
			return slot;
	}
	return NULL;
}

static void fill(struct slot *slot)
{
	if (slot->task != current || !tstat_has_user_stack(current)) {
		slot->copy->pid = 0;
		WRITE_ONCE(slot->kept_until, 0);
		tstat_count(TSTAT_LOST_USER_STACKS);
		let_go(slot);
		return;
	}
	tstat_copy_own_stack(slot->copy);
	mmget(current->mm);
	/* Pairs with the acquire in add_maps_to(). */
	smp_store_release(&slot->mm, current->mm);
	latency_work_ask(&maps_work);
}

static void fill_on_arrival(struct irq_work *interrupt)
{
	fill(container_of(interrupt, struct slot, interrupt));
}

u64 tstat_take_user_stack(struct task_struct *task, const struct tstat_sighting *about, u64 worth,
			  const struct tstat_places *places)
{
	struct store *store = rcu_dereference_sched(the_store);
	u64 now = __tstat_now(), id;
	struct slot *slot;

	if (!store || in_nmi() || !cpu_online(raw_smp_processor_id()))
		return 0;
	slot = own_room(store, worth, now);
	if (slot && !latency_seq_try_write(&slot->guard)) {
		let_go(slot);
		slot = NULL;
	}
	if (!slot) {
		tstat_count(TSTAT_LOST_USER_STACKS);
		return 0;
	}
	/* By the time, so that none comes again after a reload. */
	id = max(round_down(ktime_get_mono_fast_ns(), NR_SLOTS) + (slot - store->slots),
		 slot->about.id ? slot->about.id + NR_SLOTS : 0);
	slot->about = *about;
	slot->about.id = id;
	latency_seq_end_write(&slot->guard);
	WRITE_ONCE(slot->worth, worth);
	WRITE_ONCE(slot->kept_until, now + KEPT_NS);
	WRITE_ONCE(store->latest, now);

	slot->task = task;
	slot->copy->taken = about->taken;
	slot->copy->nr_places = places ? places->count : 0;
	if (places)
		memcpy(slot->copy->places, places->of, places->count * sizeof(*places->of));
	if (task == current)
		fill(slot);
	else
		irq_work_queue(&slot->interrupt);
	return id;
}

void tstat_sighting_was_on(u64 id, u32 row, u32 object)
{
	struct store *store = rcu_dereference_sched(the_store);
	struct slot *slot = store ? &store->slots[id & (NR_SLOTS - 1)] : NULL;

	if (!slot || !latency_seq_try_write(&slot->guard))
		return;
	if (slot->about.id == id) {
		slot->about.row = row;
		slot->about.object = object;
	}
	latency_seq_end_write(&slot->guard);
}

void tstat_visit_sightings(u64 from, tstat_sighting_fn *fn, void *arg)
{
	struct store *store = rcu_dereference_sched(the_store);
	struct tstat_sighting about;
	struct slot *slot;

	if (!store || READ_ONCE(store->latest) < from)
		return;
	for_each_slot(slot, store)
		/* The first look is only a hint. */
		if (data_race(slot->about.end) >= from &&
		    latency_seq_copy(&slot->guard, &about, &slot->about, sizeof(about)) &&
		    about.end >= from)
			fn(&about, arg);
}

/* Returns false if it has to be tried again. */
static bool add_maps_to(struct slot *slot, bool last_try)
{
	/* Pairs with the release in fill(). */
	struct mm_struct *mm = smp_load_acquire(&slot->mm);
	char *maps = mm ? tstat_describe_maps(slot->copy, mm) : NULL;

	if (!mm)
		return true;
	if (maps == ERR_PTR(-EBUSY) && !last_try &&
	    tstat_now() < slot->kept_until - KEPT_NS + PATIENCE_NS)
		return false;
	kfree(slot->maps);
	slot->maps = IS_ERR(maps) ? NULL : maps;
	WRITE_ONCE(slot->mm, NULL);
	let_go(slot);
	mmput_async(mm);
	return true;
}

static void add_maps(struct work_struct *work)
{
	/* A stop waits for this work before it frees the store. */
	struct store *store = rcu_dereference_raw(the_store);
	struct slot *slot;
	bool done = true;

	latency_work_start(&maps_work);
	if (!store)
		return;
	for_each_slot(slot, store) {
		done &= add_maps_to(slot, false);
		cond_resched();
	}
	if (!done)
		latency_work_repeat(&maps_work, 1);
}

/* With preemption off, so that a throttled reader keeps no slot. Returns false if it is busy. */
static bool try_read(u64 id, struct tstat_user_copy *copy, struct seq_buf *maps)
{
	struct store *store;
	struct slot *slot;

	guard(preempt)();
	store = rcu_dereference_sched(the_store);
	if (!store)
		return true;
	slot = &store->slots[id & (NR_SLOTS - 1)];
	if (!try_own(slot))
		return false;
	if (slot->about.id == id) {
		*copy = *slot->copy;
		seq_buf_puts(maps, slot->maps ?: "");
	}
	let_go(slot);
	return true;
}

int tstat_put_user_stack(struct seq_buf *out, u64 id)
{
	struct {
		struct tstat_user_copy copy;
		char maps[TSTAT_MAPS_SIZE];
	} *room = kvzalloc(sizeof(*room), GFP_KERNEL_ACCOUNT);
	struct seq_buf maps;

	if (!room)
		return -ENOMEM;
	maps = tstat_text_in(room->maps, sizeof(room->maps));
	while (!try_read(id, &room->copy, &maps) && !fatal_signal_pending(current))
		schedule_timeout_idle(1);
	if (room->copy.pid) {
		tstat_put_user_copy(out, id, &room->copy);
		seq_buf_puts(out, room->maps);
	}
	kvfree_sensitive(room, sizeof(*room));
	return 0;
}

size_t tstat_user_store_size(void)
{
	return rcu_access_pointer(the_store) ? sizeof(struct store) : 0;
}

int tstat_user_store_start(void)
{
	struct store *store;
	struct slot *slot;

	if (rcu_access_pointer(the_store))
		return 0;
	store = vzalloc(sizeof(*store));
	if (!store)
		return -ENOMEM;
	for_each_slot(slot, store) {
		slot->interrupt = IRQ_WORK_INIT_HARD(fill_on_arrival);
		slot->copy = &store->copies[slot - store->slots];
	}
	rcu_assign_pointer(the_store, store);
	return 0;
}

void tstat_user_store_stop(void)
{
	struct store *store = rcu_dereference_raw(the_store);
	struct slot *slot;

	if (!store)
		return;
	RCU_INIT_POINTER(the_store, NULL);
	synchronize_rcu();
	for_each_slot(slot, store)
		irq_work_sync(&slot->interrupt);
	latency_work_stop(&maps_work);
	for_each_slot(slot, store) {
		add_maps_to(slot, true);
		kfree(slot->maps);
	}
	kvfree_sensitive(store, sizeof(*store));
}
