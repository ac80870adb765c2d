// SPDX-License-Identifier: GPL-2.0
#include "timeline/labels.h"

/* A waiter may see only the end of its waker's sleep, so the shares of that take turns. */
#define SHARE_ROUNDS 8
/* As in the kernel: rivals count from this fraction of a task's own share on. */
#define LEAST_RIVALRY 64

struct label_of_event {
	enum activity what;
	const struct callsite *site;
	const struct name *blame, *on, *disk, *self;
	const struct task *task;
	struct paths *paths;
};

typedef void labeller(struct path *step, const struct label_of_event *label);

static inline void label_range(struct task *task, u64 start_ns, u64 end_ns, labeller *apply,
			       const struct label_of_event *label)
{
	struct track *track = &task->track;

	start_ns = max_u64(start_ns, task->summed_ns);
	if (start_ns >= end_ns)
		return;
	for (size_t i = track_split(track, start_ns);
	     i < track->count && track_begin(track, i) < end_ns; i++) {
		if (track->pieces[i].end_ns > end_ns)
			track_split(track, end_ns);
		apply(&track->pieces[i].path, label);
	}
}

static void as_unknown(struct path *step, const struct label_of_event *label)
{
	*step = (struct path){ .task = step->task, .followed = step->followed };
}

void label_unknown(struct task *task, u64 start_ns, u64 end_ns)
{
	label_range(task, start_ns, end_ns, as_unknown, NULL);
}

static void as_sleep(struct path *step, const struct label_of_event *label)
{
	if (step->next || step->blame) {
		step->what = label->what;
		step->stack = label->site;
		step->on = label->on ?: step->on;
		step->disk = step->next ? NULL : label->disk;
	}
	/* Whoever lets a stopped task go on is not the cause of its stop. */
	if (step_is_held_by(step, "stopped")) {
		step->next = NULL;
		step->nr_next = 0;
	}
}

/* Whoever told of the completion is no cause of the wait. */
static void as_share(struct path *step, const struct label_of_event *label)
{
	*step = machine_step(label->task, label->what);
	step->stack = label->site;
	step->blame = label->blame;
	step->on = label->on;
	step->disk = label->disk;
}

/* The kernel's ends of a sleep are not quite the trace's, so the shares go by proportion. */
static void label_shares(struct task *task, struct label_of_event label,
			 const struct latency *sleep, u64 from_ns)
{
	const struct disk_shares *shares = sleep->shares;
	int nr_rounds = shares->count > 1 ? SHARE_ROUNDS : 1;
	double whole = (double)max_u64(sleep->end_ns - sleep->start_ns, 1) * nr_rounds, done = 0;
	u64 length_ns = sub_sat(task->woken_ns, from_ns), begin_ns = from_ns, end_ns;

	for (size_t i = 0; i < nr_rounds * shares->count; i++, begin_ns = end_ns) {
		const struct disk_share *share = &shares->of[i % shares->count];

		done += (double)share->ns;
		end_ns = from_ns + min_u64(round_sat(done / whole * (double)length_ns), length_ns);
		label.blame = share->blame;
		label.disk = share->disk;
		label_range(task, begin_ns, end_ns, as_share, &label);
	}
}

static bool is_own_share(const struct path *end, const struct name *self)
{
	return step_has_disk_blame(end) && end->blame->cgroup == self->cgroup &&
	       (end->blame == self || after_prefix(end->blame->text, "cgroup:"));
}

static void as_disk_alone(struct path *step, const struct label_of_event *label)
{
	const struct path *end = path_end(step);
	struct strbuf blame = {};

	if (!is_own_share(end, label->self))
		return;
	strbuf_printf(&blame, "disk:%s", end->disk->text);
	paths_set_end_blame(label->paths, step,
			    paths_name(label->paths, NULL, blame.data, blame.len));
	strbuf_release(&blame);
}

/* To a journal's thread, the task that it works for was a rival. */
static bool was_alone_on_disk(const struct task *task, const struct name *self, u64 from_ns)
{
	const struct track *track = &task->track;
	u64 own_ns = 0, rivals_ns = 0;

	for (size_t i = track_find(track, from_ns);
	     i < track->count && track_begin(track, i) < task->woken_ns; i++) {
		const struct path *end = path_end(&track->pieces[i].path);
		u64 ns = track->pieces[i].end_ns - track_begin(track, i);

		if (is_own_share(end, self))
			own_ns += ns;
		else if (step_has_disk_blame(end) && !after_prefix(end->blame->text, "disk:") &&
			 !after_prefix(end->blame->text, "quota:"))
			rivals_ns += ns;
	}
	return rivals_ns < own_ns / LEAST_RIVALRY;
}

/* The innermost event ends first, so the first label stays. */
static void as_wait(struct path *step, const struct label_of_event *label)
{
	if (activity_is_sleep(step->what) && !step->around)
		step->around = label->site;
}

static void as_stall(struct path *step, const struct label_of_event *label)
{
	if (activity_is_sleep(step->what) || step->what == ACTIVITY_RUNNING) {
		step->what = label->what;
		step->around = label->site;
	}
}

static void as_throttled(struct path *step, const struct label_of_event *label)
{
	if (step->what == ACTIVITY_WAKEUP || step->what == ACTIVITY_PREEMPTED) {
		step->what = ACTIVITY_THROTTLED;
		step->blame = label->blame;
	}
}

static void label_sleep(struct task *task, const struct label_of_event *label,
			const struct latency *sleep)
{
	u64 start_ns = sleep->start_ns, from_ns = task->slept_ns;

	if (task->state == TASK_BLOCKED) {
		task->off_cpu.stack = label->site;
		task->off_cpu.on = label->on;
		return;
	}
	if (start_ns > task->woken_ns)
		return;
	/* It woke up and slept again where events are missing. */
	if (task->gap_ns && start_ns > task->gap_ns) {
		label_unknown(task, task->slept_ns, start_ns);
		from_ns = start_ns;
	}
	task->gap_ns = 0;
	label_range(task, task->slept_ns, task->woken_ns, as_sleep, label);
	if (sleep->shares && sleep->shares->count)
		label_shares(task, *label, sleep, from_ns);
	else if (label->self && was_alone_on_disk(task, label->self, from_ns))
		label_range(task, from_ns, task->woken_ns, as_disk_alone, label);
}

/* The kernel's stamp of a change of state may be a little later than the trace's. */
static u64 change_before(const struct task *task, u64 time_ns)
{
	for (unsigned int age = 0; age < TASK_MARKS; age++)
		if (task_mark(task, age) <= time_ns)
			return task_mark(task, age);
	return time_ns;
}

void label_track(struct machine *machine, struct task *task, const struct latency *latency)
{
	const struct traced_site *site = latency->site;
	u64 start_ns = latency->start_ns, end_ns = latency->end_ns;
	struct label_of_event label = {
		site->what, &site->at, latency->blame, latency->on, latency->disk,
		latency->self, task, &machine->paths,
	};

	/* These two label only sleeps, which a track has from their waking on. */
	if (activity_is_sleep(label.what)) {
		label_sleep(task, &label, latency);
	} else if (site->is_wait) {
		label_range(task, change_before(task, start_ns), end_ns, as_wait, &label);
	} else if (label.what == ACTIVITY_LOCK || label.what == ACTIVITY_RECLAIM) {
		machine_settle(machine, task);
		label_range(task, start_ns, end_ns, as_stall, &label);
	} else if (label.what == ACTIVITY_THROTTLED) {
		machine_settle(machine, task);
		label_range(task, start_ns, end_ns, as_throttled, &label);
	}
}
