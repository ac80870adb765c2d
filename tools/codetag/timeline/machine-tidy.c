// SPDX-License-Identifier: GPL-2.0
/* Keeps a machine small: see machine.h. */
#include "timeline/machine.h"

static int compare_times(const void *left, const void *right)
{
	return compare_u64(*(const u64 *)left, *(const u64 *)right);
}

/* Every time at which a copy may yet begin or end. */
static struct cuts find_cuts(const struct machine *machine)
{
	struct cuts cuts = {};

	*push(cuts.times, cuts.count) = machine->end_ns;
	for (size_t i = 0; i < machine->nr_tasks; i++) {
		const struct task *task = machine->tasks[i];

		if (task->parent)
			*push(cuts.times, cuts.count) = task->track.start_ns;
		if (task->state == TASK_DEAD)
			continue;
		*push(cuts.times, cuts.count) = track_end(&task->track);
		if (task->followed)
			*push(cuts.times, cuts.count) = task->followed_ns;
		for (size_t j = 0; j < task->nr_absences; j++) {
			*push(cuts.times, cuts.count) = task->absences[j].from_ns;
			*push(cuts.times, cuts.count) = task->absences[j].until_ns;
		}
		if (task->queued.blame)
			*push(cuts.times, cuts.count) = task->queued.time_ns;
	}
	for (size_t i = 0; i < QUEUED_WORKS; i++)
		if (machine->queued[i].blame)
			*push(cuts.times, cuts.count) = machine->queued[i].time_ns;
	sort(cuts.times, cuts.count, sizeof(u64), compare_times);
	return cuts;
}

/* The child takes over what it could have reached through its dead parent. */
static void inherit(struct task *child)
{
	const struct track *older = &child->parent->track;
	struct track *own = &child->track, joined = { .start_ns = older->start_ns };

	for (size_t i = 0; i < older->count; i++)
		track_add(&joined, min_u64(older->pieces[i].end_ns, own->start_ns),
			  &older->pieces[i].path);
	track_add(&joined, own->start_ns, &(struct path){});
	for (size_t i = 0; i < own->count; i++)
		track_add(&joined, own->pieces[i].end_ns, &own->pieces[i].path);
	track_release(own);
	*own = joined;
	child->parent = child->parent->parent;
}

static void forget_the_dead(struct machine *machine)
{
	size_t count = machine->nr_tasks;

	machine->nr_tasks = 0;
	id_map_release(&machine->by_pid);
	for (size_t i = 0; i < count; i++) {
		struct task *task = machine->tasks[i];

		if (task->state == TASK_DEAD) {
			task_free(task);
			continue;
		}
		machine->tasks[machine->nr_tasks++] = task;
		id_map_set(&machine->by_pid, task->pid, task);
	}
}

void machine_tidy(struct machine *machine)
{
	struct cuts cuts = find_cuts(machine);

	machine->nr_kept = 0;
	for (size_t i = 0; i < machine->nr_cpus; i++)
		track_sum(&machine->cpus[i].track, &cuts, &(struct cuts){});
	for (size_t i = 0; i < machine->nr_tasks; i++) {
		struct task *task = machine->tasks[i];
		u64 marks[TASK_MARKS];

		for (unsigned int age = 0; age < TASK_MARKS; age++)
			marks[TASK_MARKS - 1 - age] = task_mark(task, age);
		track_sum(&task->track, &cuts, &(struct cuts){ marks, TASK_MARKS });
		task->summed_ns = marks[0];
	}
	for (size_t i = 0; i < machine->nr_tasks; i++) {
		struct task *task = machine->tasks[i];

		if (task->state == TASK_DEAD)
			continue;
		while (task->parent && task->parent->state == TASK_DEAD)
			inherit(task);
		machine->nr_kept += task->track.count + 1;
	}
	forget_the_dead(machine);
	free(cuts.times);
	machine->nr_added = 0;
	machine->summed_ns = machine->now_ns;
}
