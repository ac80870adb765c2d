// SPDX-License-Identifier: GPL-2.0
/*
 * Lets threads pass a turn round a ring, and sleep in one of 128 stacks of equal
 * depth meanwhile. It also has a lock to contend for, and a clock of busy time.
 */
#include <linux/module.h>
#include <linux/proc_fs.h>
#include <linux/sched.h>
#include <linux/tick.h>

#include "ring.h"

static struct seat {
	wait_queue_head_t queue;
	bool has_turn;
} seats[RING_MAX_THREADS];

static __always_inline int await_turn(struct seat *seat)
{
	int err = wait_event_interruptible(seat->queue, seat->has_turn);

	seat->has_turn = false;
	return err;
}

#define DEFINE_INNER(name)						\
	static noinline void name(struct seat *seat, int *err) { *err = await_turn(seat); }
#define DEFINE_OUTER(name)						\
	static noinline void name(struct seat *seat, int inner, int *err)	\
	{ inners[inner](seat, err); }

DEFINE_INNER(inner_0);
DEFINE_INNER(inner_1);
DEFINE_INNER(inner_2);
DEFINE_INNER(inner_3);
DEFINE_INNER(inner_4);
DEFINE_INNER(inner_5);
DEFINE_INNER(inner_6);
DEFINE_INNER(inner_7);
DEFINE_INNER(inner_8);
DEFINE_INNER(inner_9);
DEFINE_INNER(inner_a);
DEFINE_INNER(inner_b);
DEFINE_INNER(inner_c);
DEFINE_INNER(inner_d);
DEFINE_INNER(inner_e);
DEFINE_INNER(inner_f);

static void (*const inners[])(struct seat *seat, int *err) = {
	inner_0, inner_1, inner_2, inner_3, inner_4, inner_5, inner_6, inner_7,
	inner_8, inner_9, inner_a, inner_b, inner_c, inner_d, inner_e, inner_f,
};

DEFINE_OUTER(outer_0);
DEFINE_OUTER(outer_1);
DEFINE_OUTER(outer_2);
DEFINE_OUTER(outer_3);
DEFINE_OUTER(outer_4);
DEFINE_OUTER(outer_5);
DEFINE_OUTER(outer_6);
DEFINE_OUTER(outer_7);

static void (*const outers[])(struct seat *seat, int inner, int *err) = {
	outer_0, outer_1, outer_2, outer_3, outer_4, outer_5, outer_6, outer_7,
};

/* Of two real-time threads on one CPU, each finds the mutex held by the other. */
static noinline int ring_contend(void)
{
	static DEFINE_MUTEX(mutex);

	mutex_lock(&mutex);
	yield();
	mutex_unlock(&mutex);
	yield();
	return 0;
}

/* The time that the CPUs were not idle, which /proc/stat has only in ticks. */
static long busy_us(void)
{
	long busy = 0;
	int cpu;

	for_each_online_cpu(cpu) {
		u64 idle = get_cpu_idle_time_us(cpu, NULL);

		if (idle == U64_MAX)
			return -EOPNOTSUPP;
		busy += ktime_to_us(ktime_get()) - idle - get_cpu_iowait_time_us(cpu, NULL);
	}
	return busy;
}

static long ring_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	struct seat *seat = &seats[RING_SEAT(argument) % RING_MAX_THREADS];
	unsigned int stack = RING_STACK(argument) % RING_MAX_STACKS;
	int err;

	switch (command) {
	case RING_GIVE:
		seat->has_turn = true;
		wake_up(&seat->queue);
		return 0;
	case RING_TAKE:
		outers[stack / ARRAY_SIZE(inners)](seat, stack % ARRAY_SIZE(inners), &err);
		return err;
	case RING_CONTEND:
		return ring_contend();
	case RING_BUSY_US:
		return busy_us();
	}
	return -ENOTTY;
}

static int __init ring_init(void)
{
	static const struct proc_ops ops = { .proc_ioctl = ring_ioctl };

	for (int i = 0; i < ARRAY_SIZE(seats); i++)
		init_waitqueue_head(&seats[i].queue);
	return proc_create(KBUILD_MODNAME, 0600, NULL, &ops) ? 0 : -ENOMEM;
}
module_init(ring_init);

static void __exit ring_exit(void)
{
	remove_proc_entry(KBUILD_MODNAME, NULL);
}
module_exit(ring_exit);

MODULE_DESCRIPTION("Sleeps in many stacks, for the benchmarks");
MODULE_LICENSE("GPL");
