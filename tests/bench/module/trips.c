// SPDX-License-Identifier: GPL-2.0
/*
 * The switches that are stepped. Each of two CPUs has a pair of tasks that wake
 * each other. They live until the module goes, so their addresses can be compared.
 */
#include <linux/completion.h>
#include <linux/cpu.h>
#include <linux/kthread.h>
#include <linux/sched/task.h>
#include <linux/string.h>
#include <linux/wait.h>

#include "steps.h"

#define WARM_UP_TRIPS	4000

enum trip { ROUND_TRIP, COLD_TRIP, LOCK_TRIP, REMOTE_WAKEUP };

static const char *const trip_names[] = {
	"round_trip", "cold_trip", "lock_trip", "remote_wakeup",
};

static struct pair {
	struct task_struct *leader, *follower;
	struct pair *neighbour;
	wait_queue_head_t turn_changed;
	unsigned int turn;
	enum trip trip;
	/* Contended once in a lock trip. */
	struct mutex mutex;
	struct completion asked, done;
} ____cacheline_aligned pairs[2];

static noinline void pass_turn(struct pair *pair, unsigned int self)
{
	bool contend = pair->trip == LOCK_TRIP && !self;

	if (contend)
		mutex_lock(&pair->mutex);
	WRITE_ONCE(pair->turn, !self);
	wake_up(&pair->turn_changed);
	if (contend) {
		yield();
		mutex_unlock(&pair->mutex);
	}
	wait_event_interruptible(pair->turn_changed,
				 READ_ONCE(pair->turn) == self || kthread_should_stop());
}

static void lead_trips(struct pair *pair)
{
	int warm_up = pair->trip == ROUND_TRIP || pair->trip == LOCK_TRIP ? WARM_UP_TRIPS : 0;

	/* One call for all trips, because a sleep's row goes by its stack. */
	for (int trip = -warm_up; trip < 0 || bench_next_attempt(); trip++) {
		/* The rows turn hot only once a worker has run. */
		if (trip == -warm_up / 2 && trip)
			schedule_timeout_uninterruptible(HZ / 5);
		if (trip >= 0)
			start_stepping();
		/* Keeps the compiler from making a copy of the call for each case. */
		OPTIMIZER_HIDE_VAR(trip);
		pass_turn(pair, 0);
		stop_stepping();
	}
}

/* The other CPU's follower finds that it is not its turn, and sleeps again. */
static void wake_neighbour(struct pair *pair)
{
	while (bench_next_attempt()) {
		start_stepping();
		wake_up(&pair->neighbour->turn_changed);
		stop_stepping();
		schedule_timeout_uninterruptible(HZ / 20);
	}
}

static int lead(void *data)
{
	struct pair *pair = data;

	while (!wait_for_completion_interruptible(&pair->asked) && !kthread_should_stop()) {
		if (pair->trip == REMOTE_WAKEUP)
			wake_neighbour(pair);
		else
			lead_trips(pair);
		complete(&pair->done);
	}
	return 0;
}

static int follow(void *data)
{
	struct pair *pair = data;

	while (!kthread_should_stop()) {
		pass_turn(pair, 1);
		if (pair->trip == LOCK_TRIP) {
			mutex_lock(&pair->mutex);
			mutex_unlock(&pair->mutex);
		}
	}
	return 0;
}

static struct task_struct *start_task(int (*function)(void *), int cpu)
{
	/* All have one name, and so one part where the split is by blame. */
	struct task_struct *task = kthread_create(function, &pairs[cpu], KBUILD_MODNAME);

	if (IS_ERR(task))
		return NULL;
	kthread_bind(task, cpu);
	/* At one real-time priority, each runs until it blocks. */
	sched_set_fifo(task);
	wake_up_process(get_task_struct(task));
	return task;
}

static int start_pair(int cpu)
{
	struct pair *pair = &pairs[cpu];

	if (!cpu_online(cpu))
		return -ENODEV;
	if (!pair->neighbour) {
		pair->neighbour = &pairs[!cpu];
		init_waitqueue_head(&pair->turn_changed);
		mutex_init(&pair->mutex);
		init_completion(&pair->asked);
		init_completion(&pair->done);
		pair->follower = start_task(follow, cpu);
		pair->leader = start_task(lead, cpu);
	}
	return pair->follower && pair->leader ? 0 : -ENOMEM;
}

int bench_step_trips(const char *text)
{
	struct pair *pair;
	unsigned int cpu;
	char name[16];
	int trip, err;

	if (sscanf(text, "%15s %u", name, &cpu) != 2 || cpu >= ARRAY_SIZE(pairs))
		return -EINVAL;
	trip = match_string(trip_names, ARRAY_SIZE(trip_names), name);
	if (trip < 0)
		return trip;

	guard(cpus_read_lock)();
	err = start_pair(0) ?: start_pair(1);
	if (err)
		return err;
	pair = &pairs[cpu];
	pair->trip = trip;
	bench_step_tasks(cpu, pair->leader, pair->follower);
	complete(&pair->asked);
	wait_for_completion(&pair->done);
	return 0;
}

static void stop_task(struct task_struct *task)
{
	if (!task)
		return;
	/* This also ends an interruptible wait. */
	kthread_stop(task);
	put_task_struct(task);
}

void bench_trips_exit(void)
{
	for (int cpu = 0; cpu < ARRAY_SIZE(pairs); cpu++) {
		stop_task(pairs[cpu].leader);
		stop_task(pairs[cpu].follower);
	}
}
