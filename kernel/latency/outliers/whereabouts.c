// SPDX-License-Identifier: GPL-2.0
#include "../blame/sighting.h"
#include "whereabouts.h"

/* What is less than this part of an event or a wait does not explain it. */
#define LEAST_SHARE	8

/**
 * struct search - for the sightings of one event
 * @where: gets those of the culprits
 * @event: see above
 * @account: its account
 * @longest: its longest sleep, or NULL
 * @waited: the id of the late task's own at the longest wait that has one
 * @waited_ns: the length of that wait
 * @ran: the id of its latest during a run
 * @let_go_ns: for each portion, the length of the wait whose stack it has
 */
struct search {
	struct tstat_whereabouts *where;
	const struct tstat_event *event;
	const struct tstat_account *account;
	const struct tstat_past *longest;
	u64 waited;
	u64 waited_ns;
	u64 ran;
	u64 let_go_ns[TSTAT_ACCOUNT_SIZE];
};

/* Of tasks that queue for a lock, the holder wakes only the first. */
static bool is_passed_on(const struct tstat_sighting *seen, const struct tstat_past *past)
{
	return past && past->blame.pid == seen->pid && past->waker != seen->pid &&
	       seen->end > past->end - past->ns / 2 && seen->end <= past->end;
}

/* Threads share a name and so an actor, so what was waited on has to fit as well. */
static bool explains(const struct tstat_sighting *seen, union tstat_cause cause)
{
	u32 object = tstat_blame_of(cause.blame)->object;
	u32 row = cause.at ? cause.via_row : cause.row;
	/* The object of a path that ends in a sleep may be that sleep's. */
	bool is_own = !cause.at || !cause.row;

	if (seen->actor != (cause.at ?: tstat_without_object(cause.blame)) || seen->row != row)
		return false;
	return !object || !seen->object || object == seen->object ||
	       !(is_own || strstarts(tstat_actor_name(object), "futex:"));
}

static void consider_culprit(struct search *search, const struct tstat_sighting *seen)
{
	const struct tstat_account *account = search->account;
	unsigned int i;

	for (i = 0; i < account->used; i++) {
		/* A small part may be another thread's, of those that stood in the queue. */
		if (seen->ns <= search->let_go_ns[i] ||
		    account->of[i].ns < seen->ns / LEAST_SHARE ||
		    !explains(seen, account->of[i].cause))
			continue;
		search->let_go_ns[i] = seen->ns;
		search->where->let_go[i] = seen->id;
	}
}

static void consider(const struct tstat_sighting *seen, void *arg)
{
	struct search *search = arg;
	bool is_for_task = seen->victim == search->event->task->pid;

	if (seen->end > search->event->end)
		return;
	if (seen->taken == TSTAT_TAKEN_LET_GO) {
		if (is_for_task || is_passed_on(seen, search->longest))
			consider_culprit(search, seen);
	} else if (is_for_task && seen->taken == TSTAT_TAKEN_RAN) {
		search->ran = max(search->ran, seen->id);
	} else if (is_for_task && seen->taken == TSTAT_TAKEN_WAITED &&
		   seen->ns > search->waited_ns) {
		search->waited = seen->id;
		search->waited_ns = seen->ns;
	}
}

/* The place in the account of the largest run, of the late task or of another; or -1. */
static int find_run(const struct search *search, bool own)
{
	const struct tstat_portion *portion;

	for_each_portion(portion, search->account)
		if (portion->cause.what == TSTAT_RUNNING && own == !portion->cause.at &&
		    portion->ns >= (u64)search->event->ns / LEAST_SHARE)
			return portion - search->account->of;
	return -1;
}

static void find_culprits_run(struct search *search)
{
	struct tstat_run_place *run = &search->where->runs[1];
	const struct tstat_past *past = search->longest;
	int place = past ? find_run(search, false) : -1;
	struct tstat_sched_state *state;
	struct task_struct *task;

	if (place < 0)
		return;
	guard(rcu)();
	run->at = search->account->of[place].cause.at;
	run->places = search->where->let_go[place];
	task = tstat_task_by_pid(past->blame.pid);
	state = task ? tstat_sched_state_find(task) : NULL;
	if (state && READ_ONCE(state->actor) == run->at)
		tstat_sum_samples(&run->ran, task, max(past->end - past->ns,
						       search->event->end - search->event->ns),
				  past->end);
}

static u64 sight_late_task(const struct tstat_event *event, enum tstat_taken taken)
{
	/* A wait that is found to be over only later has left its place in the program too. */
	if (event->doubt || event->in_hindsight || (event->task != current && !event->off_cpu))
		return 0;
	return tstat_sight(event->task, taken, event->task->pid, event->end - event->ns, event->end,
			   event->ns);
}

static void find_late_task(struct search *search)
{
	const struct tstat_event *event = search->event;
	struct tstat_whereabouts *where = search->where;
	struct tstat_run_place *run = &where->runs[0];
	int place = find_run(search, true);
	u64 longest_ns = search->longest ? search->longest->ns : 0;

	if (place >= 0)
		tstat_sum_samples(&run->ran, event->task, event->end - event->ns, event->end);
	if (run->ran.in_user)
		run->places = sight_late_task(event, TSTAT_TAKEN_END);
	run->user_stack = search->ran;

	if (!place && search->ran)
		where->user_stack = search->ran;
	/* Its longest wait may have ended before the request turned out long. */
	else if (place && search->waited && search->waited_ns >= longest_ns / 2)
		where->user_stack = search->waited;
	else
		where->user_stack = run->places ?:
				    sight_late_task(event, place && !event->in_program ?
							   TSTAT_TAKEN_WAITED : TSTAT_TAKEN_END);
}

/* The task that has had the CPU lets go of it in this very switch. */
static void sight_rival(const struct tstat_event *event, const struct tstat_account *account)
{
	const struct tstat_sched_state *state = tstat_sched_state_find(current);
	const union tstat_cause *cause = &account->of->cause;

	if (event->locked && event->task != current && account->used && state &&
	    (cause->what == TSTAT_WAKEUP || cause->what == TSTAT_PREEMPTED) && !cause->at &&
	    cause->blame == state->actor)
		tstat_sight(current, TSTAT_TAKEN_LET_GO, event->task->pid, event->end - event->ns,
			    event->end, event->ns);
}

void tstat_find_whereabouts(struct tstat_whereabouts *where, const struct tstat_event *event,
			    const struct tstat_account *account)
{
	struct search search = { where, event, account };
	struct tstat_past longest;

	memset(where, 0, sizeof(*where));
	if (!event->task || event->given)
		return;
	if (tstat_find_longest_sleep(event, &longest))
		search.longest = &longest;
	sight_rival(event, account);
	tstat_visit_sightings(event->end - event->ns + 1, consider, &search);
	find_late_task(&search);
	find_culprits_run(&search);
}
