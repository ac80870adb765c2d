// SPDX-License-Identifier: GPL-2.0
/*
 * Each reserve is a ring with one producer, who holds pool_mutex, and any number
 * of consumers, who claim a slot by advancing @taken. The counters only grow, so
 * a claim that succeeds proves that the slot was not reused meanwhile.
 */
#include <linux/cleanup.h>
#include <linux/latency_pool.h>
#include <linux/minmax.h>
#include <linux/mutex.h>
#include <linux/slab.h>

/* Under a small cap, no one reserve may hold over a sixteenth of it, nor all over this many. */
#define FOR_RESERVES	5

/*
 * In sixteenths of the cap. Tasks and details each have room that the other cannot take,
 * what only saves time stops before the details do, and the end is left to rows.
 */
#define FOR_TASKS	7
#define FOR_SPEED	6
#define FOR_DETAILS	8
#define FOR_ALL_THREE	14

static void do_refill(struct work_struct *work);
static DEFINE_LATENCY_WORK(refill_work, do_refill, 0);
/* The delay spares the end of each task a worker's turn. */
static void do_reuse(struct work_struct *work);
static DEFINE_LATENCY_WORK(reuse_work, do_reuse, HZ / 10);

static DEFINE_MUTEX(pool_mutex);
static LIST_HEAD(pools);
static unsigned int nr_pools;
/* All that is charged, and the share of it that is not in a reserve. */
static atomic_long_t memory_used, memory_in_use;
/* The share of the latter that grows with the number of tasks. */
static atomic_long_t memory_of_tasks;
static unsigned long memory_limit;
/* The cap stopped the last refill, so asking for another is useless. */
static bool at_limit;

static bool charge_below(size_t bytes, unsigned long limit)
{
	long used = atomic_long_read(&memory_used);

	do {
		if (used + bytes > limit)
			return false;
	} while (!atomic_long_try_cmpxchg(&memory_used, &used, used + bytes));
	return true;
}

static bool is_below(unsigned long bytes, unsigned int sixteenths, unsigned int margin)
{
	unsigned long sixteenth = latency_memory_limit() / 16;

	return bytes < sixteenth * (sixteenths - margin) &&
	       latency_memory_in_use() < sixteenth * (FOR_ALL_THREE - margin);
}

static unsigned long memory_of_tallies(void)
{
	long bytes = atomic_long_read(&memory_in_use) - atomic_long_read(&memory_of_tasks);

	return max(bytes, 0L);
}

/**
 * latency_memory_has_spare() - tell whether there is room for details
 *
 * Return: true while less than half of the cap is in use, apart from what tasks have.
 */
bool latency_memory_has_spare(void)
{
	return is_below(memory_of_tallies(), FOR_DETAILS, 0);
}

/**
 * latency_memory_spare_is_low() - tell whether details should make room for new ones
 *
 * Return: true from a little before latency_memory_has_spare() turns false.
 */
bool latency_memory_spare_is_low(void)
{
	return !is_below(memory_of_tallies(), FOR_DETAILS, 1);
}

/**
 * latency_memory_has_plenty() - tell whether there is room for what only saves time
 *
 * Return: true while that would leave room for details.
 */
bool latency_memory_has_plenty(void)
{
	return is_below(memory_of_tallies(), FOR_SPEED, 0);
}

/**
 * latency_memory_has_task_room() - tell whether the pools of tasks are within their share
 * @soon: ask about a little later, when they have grown
 *
 * Return: true if they are.
 */
bool latency_memory_has_task_room(bool soon)
{
	return is_below(atomic_long_read(&memory_of_tasks), FOR_TASKS, soon);
}

/**
 * latency_memory_try_charge() - charge memory, if the cap has room for it
 * @bytes: how much
 *
 * Return: whether it was charged.
 */
bool latency_memory_try_charge(size_t bytes)
{
	if (!charge_below(bytes, latency_memory_limit()))
		return false;
	atomic_long_add(bytes, &memory_in_use);
	return true;
}

/**
 * latency_memory_charge_spare() - charge memory that only saves time
 * @bytes: how much
 *
 * Return: false, with nothing charged, if there would not be plenty left.
 */
bool latency_memory_charge_spare(size_t bytes)
{
	return is_below(memory_of_tallies() + bytes, FOR_SPEED, 0) &&
	       latency_memory_try_charge(bytes);
}

/**
 * latency_memory_charge() - charge memory that has to be had
 * @bytes: how much; the reserves make way for it if the cap is reached
 */
void latency_memory_charge(size_t bytes)
{
	atomic_long_add(bytes, &memory_in_use);
	if (atomic_long_add_return(bytes, &memory_used) > latency_memory_limit())
		latency_pool_refill();
}

/**
 * latency_memory_uncharge() - undo a charge
 * @bytes: how much
 */
void latency_memory_uncharge(size_t bytes)
{
	atomic_long_sub(bytes, &memory_in_use);
	atomic_long_sub(bytes, &memory_used);
	if (READ_ONCE(at_limit))
		latency_work_repeat(&refill_work, 0);
}

static void count_for_tasks(struct latency_pool *pool, long objects)
{
	if (pool->per_task)
		atomic_long_add(objects * pool->size, &memory_of_tasks);
}

static unsigned long pool_level(struct latency_pool *pool)
{
	long taken = atomic_long_read(&pool->taken);

	return READ_ONCE(pool->filled) - taken;
}

static void *ring_pop(struct latency_pool *pool)
{
	void *object;
	long taken;

	do {
		/* Pairs with the cmpxchg below: @filled is at least as new. */
		taken = atomic_long_read_acquire(&pool->taken);
		/* Pairs with the release in ring_push(). */
		if (taken == smp_load_acquire(&pool->filled))
			return NULL;
		object = READ_ONCE(pool->ring[taken & (pool->depth - 1)]);
	} while (!atomic_long_try_cmpxchg(&pool->taken, &taken, taken + 1UL));
	return object;
}

/**
 * latency_pool_take() - take a zeroed object from a reserve
 * @pool: the pool, which is empty until it is started
 *
 * Context: any, with preemption off.
 * Return: the object, or NULL if the reserve is empty.
 */
void *latency_pool_take(struct latency_pool *pool)
{
	void *object = ring_pop(pool);

	if (object) {
		atomic_long_add(pool->size, &memory_in_use);
		count_for_tasks(pool, 1);
	}
	if (pool_level(pool) < READ_ONCE(pool->low_mark) && !READ_ONCE(at_limit))
		latency_work_ask(&refill_work);
	return object;
}

/**
 * latency_pool_is_dry() - tell whether a take would fail now
 * @pool: the pool
 *
 * Return: true if the reserve is empty. The take that emptied it asked for more.
 */
bool latency_pool_is_dry(struct latency_pool *pool)
{
	return !pool_level(pool);
}

/**
 * latency_pool_has_spare() - tell whether a take would leave enough for others
 * @pool: the pool
 *
 * Return: true if the reserve is well filled, and so is the memory behind it.
 */
bool latency_pool_has_spare(struct latency_pool *pool)
{
	return pool_level(pool) > READ_ONCE(pool->low_mark) / 4 && latency_memory_has_spare();
}

/**
 * latency_pool_untake() - give back an object that nobody else can reach
 * @pool: where it was taken
 * @object: the object
 *
 * Context: any, with preemption off.
 */
void latency_pool_untake(struct latency_pool *pool, void *object)
{
	llist_add(object, &pool->unused);
	latency_work_ask(&reuse_work);
}

/**
 * latency_pool_install() - fill a NULL pointer with a zeroed object
 * @pool: the pool, which is empty until it is started
 * @where: the pointer, which others may race to fill
 *
 * Context: any, with preemption off.
 * Return: what @where points to now; NULL if the reserve is empty.
 */
void *latency_pool_install(struct latency_pool *pool, void **where)
{
	void *object = latency_pool_take(pool);
	void *winner;

	if (!object)
		return READ_ONCE(*where);
	/* Publishes the zeroes; readers depend on the address from READ_ONCE(). */
	winner = cmpxchg(where, NULL, object);
	if (!winner)
		return object;
	latency_pool_untake(pool, object);
	return winner;
}

/**
 * latency_pool_free() - free an object that nobody can reach any more
 * @pool: where it was taken
 * @object: the object, or NULL
 */
void latency_pool_free(struct latency_pool *pool, void *object)
{
	if (!object)
		return;
	kmem_cache_free(pool->cache, object);
	count_for_tasks(pool, -1);
	latency_memory_uncharge(pool->size);
}

static unsigned long pool_target(struct latency_pool *pool)
{
	unsigned long bytes = memory_limit / 16 * FOR_RESERVES / max(nr_pools, 1U * FOR_RESERVES);

	return min_t(unsigned long, pool->depth, bytes / pool->size);
}

static void ring_push(struct latency_pool *pool, void *object)
{
	WRITE_ONCE(pool->ring[pool->filled & (pool->depth - 1)], object);
	/* Pairs with the acquire in ring_pop(). */
	smp_store_release(&pool->filled, pool->filled + 1);
}

static void reuse_or_free(struct latency_pool *pool, void *object, unsigned long target)
{
	/* KASAN would not see a late use of an object that is never freed. */
	if (IS_ENABLED(CONFIG_KASAN) || pool_level(pool) >= target) {
		latency_pool_free(pool, object);
		return;
	}
	if (pool->clear)
		pool->clear(object);
	else
		memset(object, 0, pool->size);
	count_for_tasks(pool, -1);
	atomic_long_sub(pool->size, &memory_in_use);
	ring_push(pool, object);
}

static void pool_trim(struct latency_pool *pool, unsigned long target)
{
	struct llist_node *node, *next;
	void *object;

	llist_for_each_safe(node, next, llist_del_all(&pool->unused))
		reuse_or_free(pool, node, target);

	WRITE_ONCE(pool->low_mark, target - target / 4);
	while (pool_level(pool) > target || atomic_long_read(&memory_used) > memory_limit) {
		object = ring_pop(pool);
		if (!object)
			break;
		kmem_cache_free(pool->cache, object);
		atomic_long_sub(pool->size, &memory_used);
	}
}

/* Adds one object, and says whether it did. */
static bool pool_fill(struct latency_pool *pool)
{
	void *object;

	if (pool_level(pool) >= pool_target(pool))
		return false;
	if (!charge_below(pool->size, memory_limit)) {
		WRITE_ONCE(at_limit, true);
		return false;
	}
	/* Reclaim that waits for I/O would hold up the refill when it matters most. */
	object = kmem_cache_zalloc(pool->cache, GFP_NOIO | __GFP_NORETRY | __GFP_NOWARN);
	if (!object) {
		atomic_long_sub(pool->size, &memory_used);
		latency_work_repeat(&refill_work, HZ / 10);
		return false;
	}
	ring_push(pool, object);
	return true;
}

/**
 * latency_pool_refill() - bring all reserves to their level now
 */
void latency_pool_refill(void)
{
	struct latency_pool *pool;
	bool progress;

	guard(mutex)(&pool_mutex);
	WRITE_ONCE(at_limit, false);
	list_for_each_entry(pool, &pools, link)
		pool_trim(pool, pool_target(pool));

	/* In turns, so that the last of the cap does not all go to one pool. */
	do {
		progress = false;
		list_for_each_entry(pool, &pools, link)
			progress |= pool_fill(pool);
		cond_resched();
	} while (progress);
}

static void do_refill(struct work_struct *work)
{
	latency_work_start(&refill_work);
	latency_pool_refill();
}

static void do_reuse(struct work_struct *work)
{
	latency_work_start(&reuse_work);
	latency_pool_refill();
}

/**
 * latency_pool_start() - give a pool its reserve, unless it has one
 * @pool: a static pool with its public fields set
 *
 * Return: 0 or -ENOMEM.
 */
int latency_pool_start(struct latency_pool *pool)
{
	scoped_guard(mutex, &pool_mutex) {
		if (pool->ring)
			return 0;
		/* Objects of different CPUs must not share a cache line. */
		pool->size = L1_CACHE_ALIGN(pool->size);
		/* Unmerged, so that it shows in slabinfo, and a leak shows when it goes. */
		pool->cache = kmem_cache_create(pool->name, pool->size, 0,
						SLAB_HWCACHE_ALIGN | SLAB_NO_MERGE, NULL);
		if (!pool->cache)
			return -ENOMEM;
		pool->ring = kcalloc(pool->depth, sizeof(*pool->ring), GFP_KERNEL);
		if (!pool->ring) {
			kmem_cache_destroy(pool->cache);
			return -ENOMEM;
		}
		list_add_tail(&pool->link, &pools);
		nr_pools++;
	}
	latency_pool_refill();
	return 0;
}

/**
 * latency_pool_stop() - free a pool's reserve, if it has one
 * @pool: a pool whose objects are all freed, and that nobody takes from any more
 */
void latency_pool_stop(struct latency_pool *pool)
{
	scoped_guard(mutex, &pool_mutex) {
		if (!pool->ring)
			return;
		list_del(&pool->link);
		nr_pools--;
		pool_trim(pool, 0);
		kmem_cache_destroy(pool->cache);
		kfree(pool->ring);
		pool->ring = NULL;
		if (!list_empty(&pools))
			return;
	}
	latency_work_stop(&reuse_work);
	latency_work_stop(&refill_work);
}

/**
 * latency_memory_set_limit() - set the cap, and fit the reserves to it
 * @bytes: the cap. Objects in use stay, even if they exceed it.
 */
void latency_memory_set_limit(unsigned long bytes)
{
	scoped_guard(mutex, &pool_mutex)
		WRITE_ONCE(memory_limit, bytes);
	latency_pool_refill();
}

unsigned long latency_memory_limit(void)
{
	return READ_ONCE(memory_limit);
}

unsigned long latency_memory_in_use(void)
{
	return atomic_long_read(&memory_in_use);
}

/**
 * latency_memory_read() - read the figures, without a lock
 * @used: set to all that is charged
 * @reserved: set to the share of that which lies in the reserves
 */
void latency_memory_read(unsigned long *used, unsigned long *reserved)
{
	unsigned long in_use = latency_memory_in_use();

	*used = max_t(unsigned long, atomic_long_read(&memory_used), in_use);
	*reserved = *used - in_use;
}
