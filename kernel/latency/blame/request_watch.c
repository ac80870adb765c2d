// SPDX-License-Identifier: GPL-2.0
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/unistd.h>

#include "../host/syscall.h"
#include "cpu_account.h"
#include "history.h"
#include "request_watch.h"

/* How many of a thread's slow requests may cover the same time, as nested ones do. */
#define MAX_COVER	4

u64 tstat_probed_since __read_mostly;
unsigned int tstat_nr_program_probes __read_mostly;
u64 tstat_requests_since __read_mostly = U64_MAX;

bool tstat_open_requests_make(void)
{
	struct tstat_open_requests *new, *old;
	struct tstat_sched_state *state;

	scoped_guard(preempt)
		if (tstat_open_requests_of(current))
			return true;
	new = kzalloc(sizeof(*new), GFP_KERNEL_ACCOUNT);
	if (!new)
		return false;
	new->exec_id = current->self_exec_id;
	new->covered = tstat_now();

	scoped_guard(preempt) {
		state = tstat_sched_state_get(current);
		/* Publishes it to the READ_ONCE() of each reader, whose loads depend on it. */
		old = state ? xchg(&state->requests, new) : new;
	}
	if (old)
		kfree_rcu(old, rcu);
	return state;
}

static const struct tstat_probed *outermost_probed(struct tstat_open_requests *open)
{
	unsigned long sp = user_stack_pointer(task_pt_regs(current));
	struct tstat_probed *each;

	for (each = open->probed; each < open->probed + open->nr_probed; each++) {
		each->left |= each->sp < sp || each->start < READ_ONCE(tstat_probed_since);
		if (!each->left)
			return each;
	}
	return NULL;
}

/* Returns what tells the outermost request from others, or 0, and sets its @age. */
static u64 find_outermost(struct tstat_open_requests *open, u64 now, u64 *age)
{
	const struct tstat_probed *probed;
	u64 start = 0;

	if (!tstat_requests_are_on() || open->exec_id != current->self_exec_id ||
	    current->flags & PF_EXITING)
		return 0;
	probed = outermost_probed(open);
	if (probed) {
		*age = now - probed->start;
		return probed->start;
	}
	if (!open->word || copy_from_user_nofault(&start, open->word, sizeof(start)))
		return 0;
	if (start && start != open->seen)
		*age = ktime_get_mono_fast_ns() + tstat_time_namespace_ns() - start;
	return start;
}

/* Returns whether one is open. A new one counts as a span that has begun in this run. */
bool tstat_look_for_request(struct tstat_sched_state *state, u64 now)
{
	struct tstat_open_requests *open = state->requests;
	u64 age = 0, outermost = find_outermost(open, now, &age), run;

	if (outermost == open->seen)
		return outermost;
	run = tstat_running_since();
	if (open->marked > run)
		raw_cpu_dec(tstat_cpu_accounts.spans);
	else if (open->marked && tstat_history_of(state))
		tstat_timeline_close_span(&tstat_history_of(state)->timeline, open->marked);

	open->seen = outermost;
	/* Whatever the program says, the last look would have seen an older one. */
	open->began = now - min(age, now - min(now, run));
	open->waited_ns = 0;
	open->ran_ns = 0;
	open->marked = outermost && tstat_accounts_are_kept() ? run + 1 : 0;
	if (open->marked)
		raw_cpu_inc(tstat_cpu_accounts.spans);
	return outermost;
}

/* Tells apart the places at which a thread waits for input. 0 for a sleep of a set time. */
static u32 place_of_sleep(struct task_struct *task)
{
	struct tstat_syscall call __uninitialized;

	if (!task->mm)
		return 0;
	tstat_read_syscall(&call, task);
	if (call.nr == __NR_nanosleep || call.nr == __NR_clock_nanosleep)
		return 0;
	return hash_64(user_stack_pointer(task_pt_regs(task)) * GOLDEN_RATIO_64 +
		       call.args[0] + ((u64)call.nr << 48), 32);
}

/*
 * An error may jump past a request's end, as PostgreSQL's do. A thread that is back where it
 * last rested outside a request waits for work again, whatever is left open.
 */
void __tstat_request_leave(struct tstat_sched_state *state, bool interruptible, u64 now)
{
	struct tstat_history *history = tstat_history_of(state);
	bool is_open = state->requests && tstat_look_for_request(state, now);
	u32 place = interruptible && history ? place_of_sleep(current) : 0;

	if (place && !is_open)
		history->rests_at = place;
	if (state->requests)
		WRITE_ONCE(state->requests->held_at,
			   is_open && !(place && place == history->rests_at) ? now : 0);
}

void __tstat_request_arrive(struct task_struct *task, struct tstat_sched_state *state)
{
	struct tstat_history *history = tstat_history_of(state);

	if (history && !history->rests_at)
		history->rests_at = place_of_sleep(task);
}

/*
 * Whether the current thread can have spent all that time in a slow request, given those before.
 * If so, a lie gains nothing that being slow would not.
 */
bool tstat_request_is_credible(u64 start, u64 end)
{
	struct tstat_open_requests *open = tstat_open_requests_of(current);
	u64 covered;

	if (!open)
		return false;
	covered = max(open->covered, start) + (end - start) / MAX_COVER;
	if (covered > end)
		return false;
	open->covered = covered;
	return true;
}
