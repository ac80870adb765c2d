// SPDX-License-Identifier: GPL-2.0
/* Ends the tracks of tasks that die or that outlast the trace, and accounts for them. */
#include "timeline/machine.h"

static bool is_asleep(const struct task *task)
{
	return activity_is_sleep(task->off_cpu.what) && !task->gap_ns;
}

/* A sleep that has not ended has no waker to follow. */
static void close_track(struct machine *machine, struct task *task)
{
	struct path step = machine_off_cpu(task);

	step.disk = task->off_cpu.disk;
	machine_settle(machine, task);
	if (task->state == TASK_BLOCKED && task->gap_ns)
		machine_extend(machine, task, task->gap_ns, &step);
	if (!is_asleep(task))
		step = machine_step(task, ACTIVITY_UNKNOWN);
	machine_extend(machine, task, machine->now_ns, &step);
}

/* An owner stands in for the waker. A deadlock ends where it comes back to a task. */
static void close_through_owners(struct machine *machine, struct task *task)
{
	struct task *waiters[PATH_STEPS], *owner;
	size_t count = 0;

	while (count < PATH_STEPS && is_asleep(task) && task->owner &&
	       (owner = machine_find(machine, task->owner))) {
		task->owner = 0;
		waiters[count++] = task;
		task = owner;
	}
	close_track(machine, task);
	for (; count; task = waiters[count])
		machine_follow_waker(machine, waiters[--count], task);
}

static void account_between(struct machine *machine, const struct task *task, u64 from_ns,
			    u64 until_ns)
{
	const struct track *track = &task->track;

	until_ns = min_u64(until_ns, machine->end_ns);
	for (size_t i = track_find(track, from_ns); i < track->count; i++) {
		struct slice slice = {
			.pid = task->pid,
			.tgid = task->tgid,
			.begin_ns = max_u64(track_begin(track, i), from_ns),
			.end_ns = min_u64(track->pieces[i].end_ns, until_ns),
		};

		if (slice.begin_ns < slice.end_ns)
			account_add(&machine->account, slice, &track->pieces[i].path);
	}
}

static void account_for(struct machine *machine, struct task *task)
{
	u64 from_ns = task->followed_ns;

	task->followed = false;
	if (from_ns > machine->end_ns)
		return;
	for (size_t i = 0; i < task->nr_absences; i++) {
		account_between(machine, task, from_ns, task->absences[i].from_ns);
		from_ns = task->absences[i].until_ns;
	}
	account_between(machine, task, from_ns, U64_MAX);
	account_end_thread(&machine->account);
}

static void follow_next_thread(struct machine *machine, const struct task *ended)
{
	for (size_t i = 0; i < machine->nr_tasks; i++) {
		struct task *task = machine->tasks[i];

		if (task->tgid == ended->tgid && task->state != TASK_DEAD) {
			task->followed = true;
			task->followed_ns = max_u64(machine->now_ns, ended->followed_ns);
			return;
		}
	}
}

void machine_bury(struct machine *machine, struct task *task)
{
	close_track(machine, task);
	machine_set_state(machine, task, TASK_DEAD);
	if (!task->followed)
		return;
	account_for(machine, task);
	if (machine->following == FOLLOW_COMMAND)
		follow_next_thread(machine, task);
}

/* The stretches in which followed tasks were held up. */
struct holdups {
	struct slice *list;
	size_t count;
	bool one_goes_on;
};

static void add_holdups(struct holdups *holdups, const struct track *track)
{
	for (size_t i = 0; i < track->count; i++) {
		if (!step_is_held_up(&track->pieces[i].path))
			continue;
		*push(holdups->list, holdups->count) = (struct slice){
			.begin_ns = track_begin(track, i),
			.end_ns = track->pieces[i].end_ns,
		};
		holdups->one_goes_on |= i + 1 == track->count;
	}
}

static u64 held_up_since(const struct holdups *holdups, u64 since_ns)
{
	u64 ns = 0;

	for (const struct slice *at = holdups->list; at < holdups->list + holdups->count; at++)
		ns = add_sat(ns, sub_sat(at->end_ns, max_u64(at->begin_ns, since_ns)));
	return ns;
}

/*
 * The kernel will call a wait for a futex held up if its waker was, for most of
 * the time. While a task of the service is, that may yet come true.
 */
static void doubt_futex(const struct machine *machine, struct track *track,
			const struct holdups *holdups)
{
	struct path *step = &track->pieces[track->count - 1].path;
	u64 since_ns = track_begin(track, track->count - 1);

	if (!step->blame && step_waits_for_work(step) && step_is_on_futex(step))
		step->undecided = held_up_since(holdups, since_ns) >
				  (machine->now_ns - since_ns) / 2;
}

void machine_finish(struct machine *machine)
{
	struct holdups holdups = {};

	for (size_t i = 0; i < machine->nr_tasks; i++) {
		if (machine->tasks[i]->followed) {
			close_through_owners(machine, machine->tasks[i]);
			if (task_is_followed(machine->tasks[i]))
				add_holdups(&holdups, &machine->tasks[i]->track);
		}
	}
	for (size_t i = 0; i < machine->nr_tasks; i++) {
		struct task *task = machine->tasks[i];

		if (!task->followed)
			continue;
		if (holdups.one_goes_on && task->track.count)
			doubt_futex(machine, &task->track, &holdups);
		account_for(machine, task);
	}
	free(holdups.list);
	account_sort(&machine->account);
}
