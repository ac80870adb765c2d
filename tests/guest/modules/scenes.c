// SPDX-License-Identifier: GPL-2.0
/* What a waiter can do that takes more than one line. */
#include <linux/mutex.h>
#include <linux/pagemap.h>
#include <linux/rwsem.h>
#include <linux/semaphore.h>

#include "waiter.h"

static void plain_wait(struct waiter *w)
{
	wait_event(w->wq, ready(w));
}

static void idle_wait(struct waiter *w)
{
	wait_event_interruptible(w->wq, ready(w));
}

static void retried_wait(struct waiter *w)
{
	for (int i = 0; i < w->depth; i++)
		wait_event_hrtimeout(w->wq, ready(w), w->hrtimeout);
}

static void two_prepares(struct waiter *w)
{
	DEFINE_WAIT(entry);

	prepare_to_wait(&w->wq, &entry, TASK_UNINTERRUPTIBLE);
	while (!ready(w)) {
		schedule();
		prepare_to_wait_exclusive(&w->wq, &entry, TASK_UNINTERRUPTIBLE);
	}
	finish_wait(&w->wq, &entry);
}

static void wait_in_loop(struct waiter *w)
{
	DEFINE_WAIT(outer);

	prepare_to_wait(&w->wq, &outer, TASK_UNINTERRUPTIBLE);
	schedule_timeout(1);
	wait_for_completion(&w->done);
	finish_wait(&w->wq, &outer);
}

static void nested_waits(struct waiter *w);

/* A condition that holds at its third check, and then waits itself. */
static bool nest(struct waiter *w, int *checks)
{
	if (++*checks < 3)
		return false;

	__set_current_state(TASK_RUNNING);
	if (--w->depth > 1)
		nested_waits(w);
	else
		plain_wait(w);
	return true;
}

static void nested_waits(struct waiter *w)
{
	int checks = 0;

	wait_event_timeout(w->wq, nest(w, &checks), 1);
}

/* Sleeps once, where no tag sees it. The barrier forbids a tail call. */
static __always_inline void doze_once(struct waiter *w, unsigned int state)
{
	set_current_state(state);
	if (!ready(w))
		schedule();
	__set_current_state(TASK_RUNNING);
	barrier();
}

/* A doze is on no queue: it ends at the first wake-up after the release. */
static void doze(struct waiter *w)
{
	while (!ready(w))
		doze_once(w, TASK_UNINTERRUPTIBLE);
}

static void doze_interruptibly(struct waiter *w)
{
	while (!ready(w))
		doze_once(w, TASK_INTERRUPTIBLE);
}

static void doze_idly(struct waiter *w)
{
	while (!ready(w))
		doze_once(w, TASK_IDLE);
}

static void doze_killably(struct waiter *w)
{
	while (!ready(w))
		doze_once(w, TASK_KILLABLE);
}

static void branch(struct waiter *w, unsigned int path);

static noinline void branch_left(struct waiter *w, unsigned int path)
{
	branch(w, path >> 1);
	/* Differs from branch_right(), so that the compiler keeps both. */
	w->result++;
}

static noinline void branch_right(struct waiter *w, unsigned int path)
{
	branch(w, path >> 1);
	w->result--;
}

static __always_inline void branch(struct waiter *w, unsigned int path)
{
	if (path == 1)
		doze_once(w, TASK_UNINTERRUPTIBLE);
	else if (path & 1)
		branch_left(w, path);
	else
		branch_right(w, path);
}

/* Each sleep has a stack that spells its number in binary. */
static void many_stacks(struct waiter *w)
{
	for (unsigned int path = 1; !ready(w); path++)
		branch(w, path);
}

/* Goes round as many stacks as the depth says, up to 8, whose frames lie alike. */
static void round_of_stacks(struct waiter *w)
{
	for (unsigned int turn = 0; !ready(w); turn++)
		branch(w, 8 + turn % w->depth);
}

/*
 * Stretches its frame down to @floor, and fills it with the return address of its
 * first call. To any later caller's stack, that is what stale data can do.
 */
static noinline void doze_at_floor(struct waiter *w, unsigned long floor)
{
	size_t words = ((unsigned long)__builtin_frame_address(0) - floor) / sizeof(long);
	unsigned long *gap = __builtin_alloca(words * sizeof(long));

	w->result = w->result ?: _RET_IP_;
	memset_l(gap, w->result, words);
	barrier_data(gap);
	doze_once(w, TASK_UNINTERRUPTIBLE);
}

static noinline void detour(struct waiter *w, unsigned long floor)
{
	char room[128];

	barrier_data(room);
	doze_at_floor(w, floor);
	barrier();
}

/* Two stacks in turns. All that the first has, the second has in the same place. */
static void stale_frames(struct waiter *w)
{
	unsigned long floor = (unsigned long)__builtin_frame_address(0) - 1024;

	for (unsigned int turn = 0; !ready(w); turn++) {
		void (*way)(struct waiter *, unsigned long) = turn % 2 ? doze_at_floor : detour;

		OPTIMIZER_HIDE_VAR(way);
		way(w, floor);
	}
}

static DEFINE_MUTEX(mutex);
static DECLARE_RWSEM(rwsem);
static struct semaphore semaphore = __SEMAPHORE_INITIALIZER(semaphore, 1);
static struct folio *folio;

/* Start this before the scenes that take one of these locks. */
static void hold_locks(struct waiter *w)
{
	folio = folio_alloc(GFP_KERNEL | __GFP_NOFAIL, 0);
	folio_lock(folio);
	down(&semaphore);
	down_write(&rwsem);
	mutex_lock(&mutex);

	wait_event_idle(w->wq, ready(w));

	mutex_unlock(&mutex);
	up_write(&rwsem);
	up(&semaphore);
	folio_unlock(folio);
	folio_put(folio);
}

static void take_mutex(struct waiter *w)
{
	mutex_lock(&mutex);
	mutex_unlock(&mutex);
}

static void take_rwsem(struct waiter *w)
{
	down_read(&rwsem);
	up_read(&rwsem);
}

static void take_semaphore(struct waiter *w)
{
	down(&semaphore);
	up(&semaphore);
}

/* This sleeps in io_schedule(), as a task does that waits for a disk. */
static void take_page(struct waiter *w)
{
	folio_get(folio);
	folio_lock(folio);
	folio_unlock(folio);
	folio_put(folio);
}

/* Which of them is up to the depth. */
static void one_of_three_ways(struct waiter *w)
{
	if (w->depth == 0) {
		mutex_lock(&mutex);
		mutex_unlock(&mutex);
	} else if (w->depth == 1) {
		down_read(&rwsem);
		up_read(&rwsem);
	} else {
		wait_for_completion(&w->done);
	}
	/* No tail call: the test looks for this frame. */
	barrier();
}

#define SCENE(function) { .name = #function, .run = (function) }

wait_fn find_scene(const char *name)
{
	static const struct {
		const char *name;
		wait_fn run;
	} scenes[] = {
		SCENE(plain_wait), SCENE(idle_wait), SCENE(retried_wait),
		SCENE(two_prepares), SCENE(wait_in_loop), SCENE(nested_waits),
		SCENE(doze), SCENE(doze_interruptibly), SCENE(doze_idly),
		SCENE(doze_killably), SCENE(many_stacks), SCENE(hold_locks),
		SCENE(take_mutex), SCENE(take_rwsem), SCENE(take_semaphore),
		SCENE(take_page), SCENE(round_of_stacks), SCENE(stale_frames),
		SCENE(one_of_three_ways),
	};

	for (int i = 0; i < ARRAY_SIZE(scenes); i++) {
		if (!strcmp(scenes[i].name, name))
			return scenes[i].run;
	}
	return NULL;
}
