// SPDX-License-Identifier: GPL-2.0
/* Keeps which tasks are accounted for, and when. */
#include "timeline/machine.h"

void machine_follow(struct machine *machine, int pid, u64 from_ns)
{
	struct task *task = machine_find(machine, pid);
	struct absence *absence;

	if (!task)
		return;
	task->listed = true;
	if (!task->followed) {
		task->followed = true;
		task->followed_ns = from_ns;
	}
	absence = task_open_absence(task);
	if (absence)
		absence->until_ns = max_u64(from_ns, absence->from_ns);
}

void machine_follow_only_listed(struct machine *machine, u64 from_ns)
{
	for (size_t i = 0; i < machine->nr_tasks; i++) {
		struct task *task = machine->tasks[i];

		if (task->followed && !task->listed && !task_open_absence(task))
			*push(task->absences, task->nr_absences) =
				(struct absence){ from_ns, U64_MAX };
		task->listed = false;
	}
}
