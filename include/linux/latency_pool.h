/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Memory for code that may neither allocate nor lock: reserves of zeroed
 * objects that a worker keeps filled, all under one cap.
 */
#ifndef _LINUX_LATENCY_POOL_H
#define _LINUX_LATENCY_POOL_H

#include <linux/irq_work.h>
#include <linux/llist.h>
#include <linux/workqueue.h>

/**
 * struct latency_work - work that any context may ask for
 * @asked: set from the request until the work starts
 * @delay: jiffies between the two
 * @relay: queue_work() takes locks, so the request goes through an interrupt
 * @work: the work, whose function must first call latency_work_start()
 */
struct latency_work {
	atomic_t asked;
	unsigned long delay;
	struct irq_work relay;
	struct delayed_work work;
};

#define DEFINE_LATENCY_WORK(name, function, jiffies_delay)			\
	struct latency_work name = {						\
		.delay = jiffies_delay,						\
		.relay = IRQ_WORK_INIT_HARD(latency_work_relay),			\
		.work = __DELAYED_WORK_INITIALIZER((name).work, function, 0),	\
	}

int latency_work_init(void);
void latency_work_exit(void);
void latency_work_relay(struct irq_work *relay);
void latency_work_ask(struct latency_work *work);
void latency_work_start(struct latency_work *work);
void latency_work_repeat(struct latency_work *work, unsigned long delay);
void latency_work_stop(struct latency_work *work);

/**
 * struct latency_pool - a reserve of objects of one size
 * @name: of its slab cache
 * @size: of an object, at least that of a pointer
 * @depth: objects to keep ready if the cap allows; a power of two
 * @per_task: there is an object for each task, and those have their own share of the cap
 * @clear: optional; makes a used object as good as a zeroed one, for less
 */
struct latency_pool {
	const char *name;
	unsigned int size;
	unsigned int depth;
	bool per_task;
	void (*clear)(void *object);
	/* private: */
	struct kmem_cache *cache;
	struct list_head link;
	struct llist_head unused;
	void **ring;
	atomic_long_t taken;
	unsigned long filled;
	unsigned int low_mark;
};

int latency_pool_start(struct latency_pool *pool);
void latency_pool_stop(struct latency_pool *pool);
void *latency_pool_take(struct latency_pool *pool);
bool latency_pool_is_dry(struct latency_pool *pool);
bool latency_pool_has_spare(struct latency_pool *pool);
void latency_pool_untake(struct latency_pool *pool, void *object);
void *latency_pool_install(struct latency_pool *pool, void **where);
void latency_pool_free(struct latency_pool *pool, void *object);
void latency_pool_refill(void);

bool latency_memory_has_spare(void);
bool latency_memory_spare_is_low(void);
bool latency_memory_has_plenty(void);
bool latency_memory_has_task_room(bool soon);
bool latency_memory_try_charge(size_t bytes);
bool latency_memory_charge_spare(size_t bytes);
void latency_memory_charge(size_t bytes);
void latency_memory_uncharge(size_t bytes);
void latency_memory_set_limit(unsigned long bytes);
unsigned long latency_memory_limit(void);
unsigned long latency_memory_in_use(void);
void latency_memory_read(unsigned long *used, unsigned long *reserved);

#endif /* _LINUX_LATENCY_POOL_H */
