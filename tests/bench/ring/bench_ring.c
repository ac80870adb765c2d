// SPDX-License-Identifier: GPL-2.0
/*
 * Lets threads pass a turn round a ring, and sleep in one of 128 stacks of equal
 * depth meanwhile. It also has a lock to contend for, and a function to probe.
 */
#include <linux/module.h>
#include <linux/proc_fs.h>
#include <linux/sched.h>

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

#define EIGHT(each)	each(0) each(1) each(2) each(3) each(4) each(5) each(6) each(7)
#define SIXTEEN(each)	EIGHT(each) each(8) each(9) each(10) each(11) each(12) each(13) \
			each(14) each(15)

#define DEFINE_INNER(n)								\
	static noinline int inner_##n(struct seat *seat) { return await_turn(seat); }
#define INNER(n)	inner_##n,

SIXTEEN(DEFINE_INNER)
static int (*const inners[])(struct seat *seat) = { SIXTEEN(INNER) };

#define DEFINE_OUTER(n)								\
	static noinline int outer_##n(struct seat *seat, int inner) { return inners[inner](seat); }
#define OUTER(n)	outer_##n,

EIGHT(DEFINE_OUTER)
static int (*const outers[])(struct seat *seat, int inner) = { EIGHT(OUTER) };

static noinline int ring_contend(void)
{
	static DEFINE_MUTEX(mutex);

	mutex_lock(&mutex);
	yield();
	mutex_unlock(&mutex);
	yield();
	return 0;
}

static noinline int ring_probed(void)
{
	barrier();
	return 0;
}

static long ring_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	struct seat *seat = &seats[RING_SEAT(argument) % RING_MAX_THREADS];
	unsigned int stack = RING_STACK(argument) % RING_MAX_STACKS;
	int (*probed)(void) = ring_probed;

	switch (command) {
	case RING_GIVE:
		seat->has_turn = true;
		wake_up(&seat->queue);
		return 0;
	case RING_TAKE:
		return outers[stack / ARRAY_SIZE(inners)](seat, stack % ARRAY_SIZE(inners));
	case RING_CONTEND:
		return ring_contend();
	case RING_CALL:
		OPTIMIZER_HIDE_VAR(probed);
		return probed();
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
