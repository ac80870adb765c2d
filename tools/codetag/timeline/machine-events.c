// SPDX-License-Identifier: GPL-2.0
#include "timeline/labels.h"
#include "timeline/machine-events.h"
#include "util/hash.h"
#include "util/text.h"

#define RAISED_BY_OTHERS (-1)

/* As in the kernel's enum. What a timer wakes is blamed on "timer". */
static const char *const softirq_blames[NR_SOFTIRQS] = {
	"softirq:HI", "timer", "softirq:NET_TX", "softirq:NET_RX", "softirq:BLOCK",
	"softirq:IRQ_POLL", "softirq:TASKLET", "softirq:SCHED", "timer", "softirq:RCU",
};

static void lose_until(struct machine *machine, struct task *task, u64 end_ns)
{
	struct path step;

	if (!task->pid || track_end(&task->track) >= end_ns)
		return;
	step = machine_step(task, ACTIVITY_UNKNOWN);
	machine_extend(machine, task, end_ns, &step);
}

/* A renaming may have been lost, or have come before the trace. */
static void check_name(struct machine *machine, struct task *task, const struct event *event)
{
	if (!task->name || event->len != COMM_SIZE ||
	    memcmp(task->comm, event->text, COMM_SIZE) != 0)
		machine_rename(machine, task, event->text, event->len);
}

static void lose_cpu_until(struct machine *machine, struct cpu *cpu, u64 end_ns)
{
	track_add(&cpu->track, end_ns, &(struct path){ .blame = machine->unknown });
}

static struct task *find_or_add(struct machine *machine, int pid)
{
	struct task *task = machine_find(machine, pid);

	if (!task) {
		task = machine_add(machine, pid, machine->origin_ns);
		lose_until(machine, task, max_u64(machine->now_ns, machine->gap_end_ns));
	}
	return task;
}

static void put_on_cpu(struct machine *machine, struct task *task, struct cpu *cpu)
{
	if (cpu->current)
		machine_set_state(machine, cpu->current, TASK_UNSEEN);
	machine_set_state(machine, task, TASK_RUNNING);
	task->cpu = cpu;
	task->off_cpu = (struct path){};
	task->owner = 0;
	task->woken_early = false;
	cpu->current = task;
}

/* Every event says who is on its CPU. If that is a surprise, events were missed. */
static struct task *see_running(struct machine *machine, struct cpu *cpu, int pid)
{
	struct task *task = cpu->current;

	if (task && task->pid == pid)
		return task;
	if (task) {
		lose_until(machine, task, machine->now_ns);
		lose_cpu_until(machine, cpu, machine->now_ns);
	}
	task = pid ? find_or_add(machine, pid) : &cpu->idle;
	if (task->state != TASK_UNSEEN)
		lose_until(machine, task, machine->now_ns);
	put_on_cpu(machine, task, cpu);
	return task;
}

/* The blame of the interrupt that an event is in, or NULL if it is the task's own doing. */
static const struct name *interrupt_of(const struct machine *machine, const struct task *current,
				       const struct event *event)
{
	if (event->in_hardirq && current->cpu->in_timer)
		return machine->timer;
	if (event->in_hardirq)
		return current->cpu->irq ?: machine->unknown;
	if (event->in_softirq && !current->in_own_softirq)
		return current->softirq ?: machine->unknown;
	return current->pid ? NULL : machine->unknown;
}

static void make_runnable(struct machine *machine, struct task *task, struct cpu *cpu,
			  enum activity what)
{
	machine_set_state(machine, task, TASK_RUNNABLE);
	task->cpu = cpu;
	task->off_cpu = (struct path){ .what = what };
}

static void switch_out(struct machine *machine, struct task *task, u64 state)
{
	task->gap_ns = 0;
	if (!task->pid) {
		machine_set_state(machine, task, TASK_UNSEEN);
	} else if (state & STATE_DEAD) {
		machine_bury(machine, task);
	} else if (state & STATE_BLOCKED) {
		machine_set_state(machine, task, TASK_BLOCKED);
		task->off_cpu.what = state & STATE_UNINTERRUPTIBLE ?
				     ACTIVITY_SLEEP : ACTIVITY_ISLEEP;
	} else {
		make_runnable(machine, task, task->cpu, ACTIVITY_PREEMPTED);
	}
}

static void take_switch(struct machine *machine, struct task *prev, const struct event *event)
{
	struct cpu *cpu = prev->cpu;
	struct task *next;

	check_name(machine, prev, event);
	machine_settle(machine, prev);
	switch_out(machine, prev, event->number);
	next = event->task ? find_or_add(machine, event->task) : &cpu->idle;
	/* A waking on another CPU can be stamped before the switch that it undoes. */
	if (next->state == TASK_BLOCKED && next->woken_early && !next->gap_ns)
		make_runnable(machine, next, cpu, ACTIVITY_WAKEUP);
	else if (next->state == TASK_UNSEEN && next->pid)
		make_runnable(machine, next, cpu, ACTIVITY_PREEMPTED);
	machine_settle(machine, next);
	lose_until(machine, next, machine->now_ns);
	put_on_cpu(machine, next, cpu);
}

static void end_sleep(struct machine *machine, struct task *task, u64 end_ns,
		      const struct name *blame, const struct name *work)
{
	struct path step = machine_off_cpu(task);

	step.blame = blame;
	step.work = work;
	machine_extend(machine, task, end_ns, &step);
}

static void take_waking(struct machine *machine, struct task *waker, const struct event *event)
{
	const struct name *interrupt = interrupt_of(machine, waker, event);
	struct task *task = find_or_add(machine, event->task);

	check_name(machine, task, event);
	task->woken_early = task->state == TASK_RUNNING;
	if (task->state == TASK_RUNNING || task->state == TASK_RUNNABLE)
		return;
	task->slept_ns = track_end(&task->track);
	task->woken_ns = machine->now_ns;
	if (interrupt) {
		end_sleep(machine, task, machine->now_ns, interrupt, NULL);
	} else if (step_is_held_by(&task->off_cpu, "stopped")) {
		end_sleep(machine, task, machine->now_ns, waker->work ?: waker->blame, NULL);
	} else {
		/* Until an item was queued, its worker's other jobs held up nobody here. */
		if (waker->queued.blame)
			end_sleep(machine, task, waker->queued.time_ns, waker->queued.blame,
				  waker->work);
		machine_follow_waker(machine, task, waker);
	}
	make_runnable(machine, task, &machine->cpus[event->number % machine->nr_cpus],
		      ACTIVITY_WAKEUP);
}

static void take_migrate(struct machine *machine, struct task *current, const struct event *event)
{
	struct task *task = machine_find(machine, event->task);

	if (!task || task->state != TASK_RUNNABLE)
		return;
	machine_settle(machine, task);
	task->cpu = &machine->cpus[event->number % machine->nr_cpus];
}

static void take_new_task(struct machine *machine, struct task *parent, const struct event *event)
{
	struct task *child;

	if (!parent->pid || event->task == parent->pid)
		return;
	machine_settle(machine, parent);
	child = machine_add(machine, event->task, machine->now_ns);
	child->parent = parent;
	child->tgid = event->number ? parent->tgid : child->pid;
	child->followed_ns = max_u64(machine->now_ns, parent->followed_ns);
	child->followed = task_is_followed(parent) && machine->following != FOLLOW_COMMAND &&
			  (event->number || machine->following == FOLLOW_DESCENDANTS);
	machine_rename(machine, child, parent->comm, COMM_SIZE);
	make_runnable(machine, child, parent->cpu, ACTIVITY_WAKEUP);
}

/* A thread that calls exec takes the pid of its process, which we took for a stranger's. */
static void take_exec(struct machine *machine, struct task *stranger, const struct event *event)
{
	struct task *task = machine_find(machine, event->task);
	struct cpu *cpu = stranger->cpu;

	if (!task || task == stranger || !stranger->pid)
		return;
	machine_bury(machine, stranger);
	task->pid = stranger->pid;
	id_map_set(&machine->by_pid, task->pid, task);
	machine_rename(machine, task, stranger->comm, COMM_SIZE);
	lose_until(machine, task, machine->now_ns);
	put_on_cpu(machine, task, cpu);
}

static void take_rename(struct machine *machine, struct task *current, const struct event *event)
{
	struct task *task = event->task ? machine_find(machine, event->task) : current;

	if (!task)
		return;
	machine_settle(machine, task);
	machine_rename(machine, task, event->text, event->len);
}

static void take_irq(struct machine *machine, struct task *current, const struct event *event)
{
	machine_settle(machine, current);
	current->cpu->irq = event->type == EVENT_IRQ_EXIT ? NULL :
			    paths_name(&machine->paths, "irq:", event->text, event->len);
}

static void take_timer(struct machine *machine, struct task *current, const struct event *event)
{
	current->cpu->in_timer = event->type == EVENT_TIMER_ENTRY && event->in_hardirq;
}

static void take_raise(struct machine *machine, struct task *current, const struct event *event)
{
	int *raised_by = &current->cpu->raised_by[event->number % NR_SOFTIRQS];
	bool own = !interrupt_of(machine, current, event);

	*raised_by = own && (!*raised_by || *raised_by == current->pid) ? current->pid :
									  RAISED_BY_OTHERS;
}

/* A softirq that a task has raised and runs itself, as for loopback traffic, is that task. */
static void take_softirq(struct machine *machine, struct task *current, const struct event *event)
{
	int *raised_by = &current->cpu->raised_by[event->number % NR_SOFTIRQS];
	const char *blame = softirq_blames[event->number % NR_SOFTIRQS];

	machine_settle(machine, current);
	current->softirq = NULL;
	current->in_own_softirq = false;
	if (event->type == EVENT_SOFTIRQ_EXIT)
		return;
	if (current->pid && *raised_by == current->pid)
		current->in_own_softirq = true;
	else
		current->softirq = paths_name(&machine->paths, NULL, blame, strlen(blame));
	*raised_by = 0;
}

/* An item that loses its slot is only followed through its worker, like any task's doing. */
static struct queued_work *slot_of(struct machine *machine, u64 work)
{
	return &machine->queued[hash_add(0, work) % QUEUED_WORKS];
}

static void take_queue(struct machine *machine, struct task *current, const struct event *event)
{
	const struct name *interrupt = interrupt_of(machine, current, event);
	struct queued_work *slot = slot_of(machine, event->number);

	if (interrupt || slot->work == event->number)
		*slot = (struct queued_work){ event->number, machine->now_ns, interrupt };
}

static void take_work(struct machine *machine, struct task *worker, const struct event *event)
{
	struct queued_work *slot = slot_of(machine, event->number);

	machine_settle(machine, worker);
	worker->work = NULL;
	worker->queued = (struct queued_work){};
	if (event->type == EVENT_WORK_END)
		return;
	worker->work = paths_work(&machine->paths, event->other);
	if (slot->work == event->number) {
		worker->queued = *slot;
		*slot = (struct queued_work){};
	}
}

/* The sample gets the last nanosecond, even if the tick's interrupt has that. */
static void take_run(struct machine *machine, struct task *current, const struct event *event)
{
	struct path step = machine_step(current, ACTIVITY_RUNNING);

	if (!current->pid || current->pid != event->task || current->softirq ||
	    track_end(&current->track) >= machine->now_ns)
		return;
	machine->now_ns--;
	machine_settle(machine, current);
	machine->now_ns++;
	step.spot = event->spot;
	machine_extend(machine, current, machine->now_ns, &step);
}

static void take_share(struct machine *machine, const struct event *event)
{
	struct disk_shares *shares = &machine->cpus[event->cpu].shares;
	const struct name *blame = paths_name(&machine->paths, "", event->text, event->len);

	if (shares->pid != event->task)
		shares->count = 0;
	shares->pid = event->task;
	if (shares->count == MAX_SHARES)
		return;
	blame = paths_owner(&machine->paths, blame, event->cgroup, event->cgroup_len);
	shares->of[shares->count++] = (struct disk_share){ blame, event->disk, event->other };
}

static void take_latency(struct machine *machine, const struct event *event)
{
	struct disk_shares *shares = &machine->cpus[event->cpu].shares;
	struct task *task = machine_find(machine, event->task);
	struct latency latency = {
		.site = event->site,
		.on = event->on,
		.disk = event->disk,
		.start_ns = event->number,
		.end_ns = add_sat(event->number, event->other),
	};

	if (shares->pid == event->task && activity_is_sleep(event->site->what))
		latency.shares = shares;
	if (task && event->len)
		latency.blame = paths_name(&machine->paths, NULL, event->text, event->len);
	if (task && event->cgroup_len)
		latency.self = paths_owner(&machine->paths, task->blame, event->cgroup,
					   event->cgroup_len);
	if (task)
		label_track(machine, task, &latency);
	if (latency.shares)
		shares->count = 0;
}

static void (*const takers[NR_EVENT_TYPES])(struct machine *machine, struct task *current,
					    const struct event *event) = {
	[EVENT_SWITCH] = take_switch,
	[EVENT_WAKING] = take_waking,
	[EVENT_MIGRATE] = take_migrate,
	[EVENT_NEW_TASK] = take_new_task,
	[EVENT_EXEC] = take_exec,
	[EVENT_RENAME] = take_rename,
	[EVENT_IRQ_ENTRY] = take_irq,
	[EVENT_IRQ_EXIT] = take_irq,
	[EVENT_TIMER_ENTRY] = take_timer,
	[EVENT_TIMER_EXIT] = take_timer,
	[EVENT_SOFTIRQ_RAISE] = take_raise,
	[EVENT_SOFTIRQ_ENTRY] = take_softirq,
	[EVENT_SOFTIRQ_EXIT] = take_softirq,
	[EVENT_WORK_QUEUE] = take_queue,
	[EVENT_WORK_START] = take_work,
	[EVENT_WORK_END] = take_work,
	[EVENT_RUN] = take_run,
};

void machine_apply(struct machine *machine, const struct event *event)
{
	/* What the other CPUs did in a gap cannot be put together. */
	if (event->time_ns < machine->gap_end_ns || event->cpu >= machine->nr_cpus)
		return;
	if (!event->task && (event->type == EVENT_WAKING || event->type == EVENT_NEW_TASK))
		return;
	machine->now_ns = max_u64(machine->now_ns, event->time_ns);
	/* It may come in the middle of a switch, and still bear the pid of the task before. */
	if (event->type == EVENT_LATENCY)
		take_latency(machine, event);
	else if (event->type == EVENT_SHARE)
		take_share(machine, event);
	else
		takers[event->type](machine, see_running(machine, &machine->cpus[event->cpu],
							 event->pid), event);
	if (machine->nr_added >= machine->budget && machine->nr_added >= machine->nr_kept)
		machine_tidy(machine);
}

static void forget_context(struct task *task)
{
	task->work = NULL;
	task->softirq = NULL;
	task->in_own_softirq = false;
	task->queued = (struct queued_work){};
}

/* A sleeper stays one. Its own event will tell whether it slept right through the gap. */
static void pass_gap(struct machine *machine, struct task *task, u64 until_ns)
{
	machine_settle(machine, task);
	if (task->state == TASK_UNSEEN && task->off_cpu.what)
		task->state = TASK_BLOCKED;
	if (task->state == TASK_BLOCKED) {
		task->gap_ns = task->gap_ns ?: machine->now_ns;
		return;
	}
	if (task->gap_ns && task->state == TASK_RUNNABLE)
		label_unknown(task, task->slept_ns, task->woken_ns);
	machine_set_state(machine, task, TASK_UNSEEN);
	forget_context(task);
	task->off_cpu = (struct path){};
	task->gap_ns = 0;
	lose_until(machine, task, until_ns);
}

void machine_gap(struct machine *machine, u64 until_ns)
{
	until_ns = max_u64(until_ns, machine->now_ns);
	for (size_t i = 0; i < machine->nr_tasks; i++)
		if (machine->tasks[i]->state != TASK_DEAD)
			pass_gap(machine, machine->tasks[i], until_ns);
	for (struct cpu *cpu = machine->cpus; cpu < machine->cpus + machine->nr_cpus; cpu++) {
		machine_settle(machine, &cpu->idle);
		machine_set_state(machine, &cpu->idle, TASK_UNSEEN);
		forget_context(&cpu->idle);
		lose_cpu_until(machine, cpu, until_ns);
		cpu->irq = NULL;
		cpu->in_timer = false;
		cpu->shares.count = 0;
		memset(cpu->raised_by, 0, sizeof(cpu->raised_by));
	}
	memset(machine->queued, 0, sizeof(machine->queued));
	machine->gap_end_ns = until_ns;
	machine->now_ns = until_ns;
}

/* /proc escapes what a trace does not. */
static const struct name *name_from_proc(struct machine *machine, typeof(paths_disk) *name_of,
					 const char *text)
{
	const struct name *name;
	struct strbuf raw = {};

	text_decode(&raw, or_empty(text), DECODE_BYTES);
	name = name_of(&machine->paths, raw.data, raw.len);
	strbuf_release(&raw);
	return name;
}

void machine_describe(struct machine *machine, const struct task_status *status,
		      const struct sleep_status *sleep)
{
	struct task *task = machine_find(machine, status->pid);
	enum activity what = sleep->uninterruptible ? ACTIVITY_SLEEP : ACTIVITY_ISLEEP;
	const char *kind = activity_names[what];

	if (status->state == 'Z' || status->state == 'X')
		return;
	if (!task) {
		task = machine_add(machine, status->pid, machine->origin_ns);
		task->tgid = status->tgid;
		task->off_cpu.what = status->state == 'R' ? ACTIVITY_UNKNOWN : what;
		machine_rename(machine, task, status->comm, COMM_SIZE);
	}
	if (!activity_is_sleep(task->off_cpu.what) || !*sleep->callsite)
		return;
	task->owner = sleep->owner;
	task->off_cpu.on = name_from_proc(machine, paths_object, sleep->on);
	task->off_cpu.disk = name_from_proc(machine, paths_disk, sleep->disk);
	if (task->off_cpu.stack)
		return;
	task->off_cpu.what = what;
	task->off_cpu.stack = &paths_site(&machine->paths, kind, strlen(kind), sleep->callsite,
					  strlen(sleep->callsite))->at;
}
