// SPDX-License-Identifier: GPL-2.0
/* The end of a task only marks its storage, since that comes on any CPU. Work removes it. */
#include <linux/latency_pool.h>
#include <linux/pid_namespace.h>
#include <linux/sched/task.h>
#include <trace/events/sched.h>

#include "../task.h"
#include "../tracepoint.h"

struct tstat_node __rcu *tstat_storage_chains[1 << TSTAT_STORAGE_BITS];

static struct latency_pool pool = {
	.name = "latency_task",
	.depth = 1024,
	.per_task = true,
};

static void (*release_storage)(void *storage) __ro_after_init;
/* The chains that have storage of a task that is gone. */
static DECLARE_BITMAP(dirty, 1 << TSTAT_STORAGE_BITS);
/* Storage that is off the chains, and the grace period after which it is free. */
static struct tstat_node *removed;
static unsigned long removed_gp;

#define SWEEP_DELAY	(HZ / 10)

static void do_sweep(struct work_struct *work);
static DEFINE_LATENCY_WORK(sweep_work, do_sweep, SWEEP_DELAY);

static struct tstat_storage *to_storage(const struct tstat_node *node)
{
	return container_of(node, struct tstat_storage, node);
}

static unsigned int chain_of(const struct task_struct *task)
{
	return hash_ptr(task, TSTAT_STORAGE_BITS);
}

static bool matches(const struct tstat_node *node, const void *task)
{
	return READ_ONCE(to_storage(node)->task) == task;
}

/* For a task that has none, with preemption off. Returns NULL if there is no room. */
void *tstat_storage_make(struct task_struct *task)
{
	struct tstat_storage *storage = latency_pool_take(&pool);
	struct tstat_node *winner;

	if (!storage)
		return NULL;
	storage->task = task;
	winner = tstat_chain_add(&tstat_storage_chains[chain_of(task)], &storage->node, matches,
				 task);
	if (winner != &storage->node)
		latency_pool_untake(&pool, storage);
	return to_storage(winner)->data;
}

/* The task has run for the last time, and its address is not reused before this returns. */
static void task_freed(void *unused, struct task_struct *task)
{
	u64 *data = tstat_storage_find(task);

	if (!data)
		return;
	WRITE_ONCE(container_of((void *)data, struct tstat_storage, data)->task, NULL);
	/* Pairs with the test_and_clear_bit() in sweep(). */
	smp_mb__before_atomic();
	set_bit(chain_of(task), dirty);
	latency_work_ask(&sweep_work);
}

static void sweep(bool everything)
{
	struct tstat_node *node;
	unsigned int chain;

	for_each_set_bit(chain, dirty, ARRAY_SIZE(tstat_storage_chains)) {
		test_and_clear_bit(chain, dirty);
		for_each_chain_node(node, &tstat_storage_chains[chain])
			if (everything || matches(node, NULL))
				tstat_chain_remove(&tstat_storage_chains[chain], node, &removed);
	}
}

static void free_removed(void)
{
	struct tstat_node *node;

	for_each_removed_node(node, removed) {
		scoped_guard(preempt) {
			release_storage(to_storage(node)->data);
			latency_pool_untake(&pool, to_storage(node));
		}
		cond_resched();
	}
}

/* It polls, since a wait for each grace period would top the table that we show. */
static void do_sweep(struct work_struct *work)
{
	latency_work_start(&sweep_work);
	if (!removed || poll_state_synchronize_rcu(removed_gp)) {
		free_removed();
		sweep(false);
		if (!removed)
			return;
		removed_gp = start_poll_synchronize_rcu();
	}
	latency_work_repeat(&sweep_work, SWEEP_DELAY);
}

static const struct tstat_tracepoint tracepoints[] = {
	TSTAT_TRACEPOINT(sched_process_free, task_freed),
	{ }
};

/* Thousands of threads that all wake at once would drain the reserve. */
static void __init provide_for_all(void)
{
	struct task_struct *task;
	struct pid *pid;
	int nr = 1;

	for (;; cond_resched()) {
		if (latency_pool_is_dry(&pool))
			latency_pool_refill();

		guard(preempt)();
		guard(rcu)();
		pid = find_ge_pid(nr, &init_pid_ns);
		if (!pid || !latency_memory_has_task_room(false))
			return;
		nr = pid_nr(pid) + 1;
		task = pid_task(pid, PIDTYPE_PID);
		if (task)
			tstat_storage_make(task);
	}
}

int __init tstat_storage_init(size_t size, void (*release)(void *storage))
{
	const char *failed;
	int err;

	pool.size = sizeof(struct tstat_storage) + size;
	release_storage = release;
	err = latency_pool_start(&pool) ?: tstat_tracepoints_attach(tracepoints, &failed);
	if (err)
		latency_pool_stop(&pool);
	else
		provide_for_all();
	return err;
}

void tstat_storage_exit(void)
{
	tstat_tracepoints_detach(tracepoints);
	tracepoint_synchronize_unregister();
	latency_work_stop(&sweep_work);
	bitmap_fill(dirty, ARRAY_SIZE(tstat_storage_chains));
	sweep(true);
	synchronize_rcu();
	free_removed();
	latency_pool_stop(&pool);
}
