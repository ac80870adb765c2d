// SPDX-License-Identifier: GPL-2.0
#include "timeline/machine.h"

#define DEFAULT_BUDGET	(16 * 1024UL)
/* What a task counts for in the budget, in pieces. */
#define TASK_WEIGHT	((sizeof(struct task) + sizeof(struct piece) - 1) / sizeof(struct piece))

static const struct name *fixed_name(struct machine *machine, const char *text)
{
	return paths_name(&machine->paths, NULL, text, strlen(text));
}

void machine_init(struct machine *machine, size_t nr_cpus, u64 origin_ns)
{
	machine->budget = machine->budget ?: DEFAULT_BUDGET;
	machine->origin_ns = origin_ns;
	machine->now_ns = origin_ns;
	machine->end_ns = U64_MAX;
	machine->timer = fixed_name(machine, "timer");
	machine->unknown = fixed_name(machine, "unknown");
	machine->cpus = zalloc(nr_cpus * sizeof(struct cpu));
	machine->nr_cpus = nr_cpus;
	for (struct cpu *cpu = machine->cpus; cpu < machine->cpus + nr_cpus; cpu++) {
		cpu->track.start_ns = origin_ns;
		cpu->idle = (struct task){ .blame = fixed_name(machine, "idle"), .cpu = cpu };
	}
}

void task_free(struct task *task)
{
	track_release(&task->track);
	free(task->absences);
	free(task);
}

void machine_release(struct machine *machine)
{
	for (size_t i = 0; i < machine->nr_tasks; i++)
		task_free(machine->tasks[i]);
	for (size_t i = 0; i < machine->nr_cpus; i++)
		track_release(&machine->cpus[i].track);
	free(machine->tasks);
	free(machine->cpus);
	id_map_release(&machine->by_pid);
	id_map_release(&machine->sites_by_id);
	account_release(&machine->account);
	paths_release(&machine->paths);
}

struct task *machine_add(struct machine *machine, int pid, u64 start_ns)
{
	struct task *task = machine_find(machine, pid);

	if (task)
		machine_bury(machine, task);
	task = zalloc(sizeof(*task));
	task->pid = pid;
	task->tgid = pid;
	task->blame = machine->unknown;
	task->track.start_ns = start_ns;
	*push(machine->tasks, machine->nr_tasks) = task;
	machine->nr_added += TASK_WEIGHT;
	id_map_set(&machine->by_pid, pid, task);
	return task;
}

void machine_rename(struct machine *machine, struct task *task, const char *comm, size_t len)
{
	if (!task->pid)
		return;
	len = strnlen(comm, min_u64(len, COMM_SIZE - 1));
	if (task->name && !task->comm[len] && !memcmp(task->comm, comm, len))
		return;
	memmove(task->comm, comm, len);
	memset(task->comm + len, 0, COMM_SIZE - len);
	task->name = paths_name(&machine->paths, "", comm, len);
	task->blame = paths_name(&machine->paths, "task:", comm, len);
}

struct path machine_off_cpu(const struct task *task)
{
	struct path step = machine_step(task, task->off_cpu.what);

	step.stack = task->off_cpu.stack;
	step.on = task->off_cpu.on;
	return step;
}

static void settle_running(struct machine *machine, struct task *task)
{
	const struct name *irq = task->cpu->irq;
	struct path step = machine_step(task, irq ? ACTIVITY_HARDIRQ :
					      task->softirq ? ACTIVITY_SOFTIRQ : ACTIVITY_RUNNING);

	step.blame = irq ?: task->softirq;
	machine_extend(machine, task, machine->now_ns, &step);
}

static void settle_cpu(struct machine *machine, struct cpu *cpu)
{
	struct task *task = cpu->current;
	struct path step = { .blame = machine->unknown };

	if (task)
		step.blame = cpu->irq ?: task->softirq ?: task->work ?: task->blame;
	track_add(&cpu->track, machine->now_ns, &step);
	machine->nr_added++;
	if (task && task->pid)
		settle_running(machine, task);
}

static void settle_runnable(struct machine *machine, struct task *task)
{
	const struct track *users = &task->cpu->track;
	struct path step = machine_step(task, task->off_cpu.what);

	if (track_end(users) < machine->now_ns)
		settle_cpu(machine, task->cpu);
	for (size_t i = track_find(users, track_end(&task->track)); i < users->count; i++) {
		step.blame = users->pieces[i].path.blame;
		machine_extend(machine, task, users->pieces[i].end_ns, &step);
	}
}

void machine_settle(struct machine *machine, struct task *task)
{
	if (task->state == TASK_RUNNING)
		settle_cpu(machine, task->cpu);
	else if (task->state == TASK_RUNNABLE)
		settle_runnable(machine, task);
}

/* The ancestor of @task, or itself, whose track has the moment after @time_ns. */
static const struct task *alive_at(const struct task *task, u64 time_ns, u64 *until_ns)
{
	for (; task->parent && task->track.start_ns > time_ns; task = task->parent)
		*until_ns = task->track.start_ns;
	return task;
}

/* Before a task was born, the path leads to its parent. */
void machine_follow_waker(struct machine *machine, struct task *task, struct task *waker)
{
	struct path step = machine_off_cpu(task);

	step.blame = waker->work ?: waker->blame;
	if (waker->state == TASK_RUNNING)
		settle_running(machine, waker);
	else
		machine_settle(machine, waker);
	while (track_end(&task->track) < machine->now_ns) {
		u64 from_ns = track_end(&task->track), until_ns = machine->now_ns;
		const struct track *source = &alive_at(waker, from_ns, &until_ns)->track;
		size_t i = track_find(source, from_ns);

		for (; i < source->count && track_begin(source, i) < until_ns; i++) {
			paths_link(&machine->paths, &step, &source->pieces[i].path);
			machine_extend(machine, task, min_u64(source->pieces[i].end_ns, until_ns),
				       &step);
		}
		if (track_end(&task->track) < until_ns)
			machine_extend(machine, task, until_ns, &(struct path){});
	}
}
