// SPDX-License-Identifier: GPL-2.0
#include "explain/words.h"
#include "model/blame.h"
#include "model/objects.h"

#define FRAMES_SHOWN 3

static bool is_idle_kernel_thread(const struct path *step)
{
	return step->what == ACTIVITY_ISLEEP &&
	       (step_sleeps_in(step, "kthread") || step_sleeps_in(step, "worker_thread"));
}

/* That a kernel thread had no work says less than what the task before it waited for. */
static const struct path *telling_step(const struct path *path)
{
	const struct path *telling = path;

	for (; path; path = path->next)
		if (!is_idle_kernel_thread(path))
			telling = path;
	return telling;
}

static void format_sleep(struct strbuf *out, const struct reasons *reasons, const struct path *step)
{
	const struct callsite *at = step->stack ?: step->around;

	if (!at)
		strbuf_puts(out, step->what == ACTIVITY_LOCK ? "Waiting for a kernel lock" :
							       "Asleep");
	else if (callsite_was_reset(at))
		strbuf_printf(out, "In a %s whose row has been reset", at->kind);
	else
		reasons_describe(out, reasons, at);
}

void format_reason(struct strbuf *out, const struct reasons *reasons, const struct path *path)
{
	const struct path *end = path_end(path);
	const char *what = activity_names[end->what];

	if (activity_is_sleep(end->what) || end->what == ACTIVITY_LOCK)
		format_sleep(out, reasons, telling_step(path));
	else if (kind_is_runnable(what))
		reasons_describe(out, reasons, &(struct callsite){ .kind = what });
	else if (end->around)
		reasons_describe(out, reasons, end->around);
	else if (end->what == ACTIVITY_UNKNOWN)
		strbuf_puts(out, what);
	else if (end->what == ACTIVITY_OTHER)
		strbuf_puts(out, "Smaller causes, not told apart");
	else
		strbuf_puts(out, end->what == ACTIVITY_RUNNING ? "Running" : "Interrupted");
}

static void format_cgroup(struct strbuf *out, const struct name *name)
{
	if (name && name->cgroup)
		strbuf_printf(out, " in %s", name->cgroup);
}

static void format_cpu_user(struct strbuf *out, const struct path *end, const char *blame)
{
	if (streq(blame, "idle")) {
		strbuf_puts(out, " that was idle");
	} else if (streq(blame, "rt-limit")) {
		strbuf_puts(out, " that the real-time limit kept from it");
	} else if (!streq(blame, "unknown")) {
		strbuf_printf(out, " that %s", after_prefix(blame, "task:") ?: blame);
		format_cgroup(out, end->blame);
		strbuf_puts(out, " had");
	}
}

static void format_waker(struct strbuf *out, const struct path *end, const char *blame)
{
	/* A stopped task does not wait for the one that lets it go on. */
	if (step_is_held_by(end, "stopped") && after_prefix(blame, "task:"))
		strbuf_printf(out, ", woken by %s", after_prefix(blame, "task:"));
	else if (end->what == ACTIVITY_LOCK && !end->blame)
		strbuf_puts(out, ", spinning");
	else
		blame_append(out, &(struct callsite){ .kind = activity_names[end->what] }, blame);
	format_cgroup(out, end->blame);
	if (end->work)
		strbuf_printf(out, " through %s", end->work->text);
}

static bool is_file_on_disk(const struct path *path, struct mention object)
{
	return path_disk(path) && object_is_file(object.on);
}

static void format_reason_on_disk(struct strbuf *out, const struct reasons *reasons,
				  const struct path *path, struct mention object)
{
	const char *disk = path_disk(path);

	format_reason(out, reasons, path);
	if (is_file_on_disk(path, object) && object.partly)
		strbuf_printf(out, ", on disk %s, partly for %s", disk, object_name(object.on));
	else if (is_file_on_disk(path, object))
		strbuf_printf(out, ", for %s on disk %s", object_name(object.on), disk);
	else if (disk)
		strbuf_printf(out, ", on disk %s", disk);
}

/* Any other object may be that of an earlier step, so it stands apart from the words. */
static void format_object(struct strbuf *out, const struct path *path, struct mention object)
{
	if (object.on && !is_file_on_disk(path, object))
		strbuf_printf(out, " (%son %s)", object.partly ? "partly " : "",
			      object_name(object.on));
}

static void format_disk_user(struct strbuf *out, const struct name *blame)
{
	const char *limited = after_prefix(blame->text, "quota:");
	const char *cgroup = after_prefix(blame->text, "cgroup:");

	if (limited) {
		strbuf_printf(out, ", at the I/O limit of %s%s", limited, or_a_parent(limited));
	} else if (cgroup) {
		strbuf_printf(out, ", behind cgroup %s", cgroup);
	} else if (after_prefix(blame->text, "disk:")) {
		strbuf_puts(out, ", with no rival");
	} else {
		strbuf_printf(out, ", behind %s",
			      after_prefix(blame->text, "task:") ?: blame->text);
		format_cgroup(out, blame);
	}
}

/* The task @named has been named already. */
static void format_end(struct strbuf *out, const struct reasons *reasons, const struct path *path,
		       const char *named, struct mention object)
{
	const struct path *end = path_end(path);
	const char *blame = end->blame ? end->blame->text : "unknown";

	if (end->blame && step_has_disk_blame(end)) {
		format_reason_on_disk(out, reasons, path, object);
		format_disk_user(out, end->blame);
		return;
	}
	if (end->what == ACTIVITY_RECLAIM && after_prefix(blame, "quota:")) {
		strbuf_printf(out, "Reclaiming memory at the memory limit of %s",
			      after_prefix(blame, "quota:"));
		return;
	}
	format_reason_on_disk(out, reasons, path, object);
	if (streq(blame, "other")) {
		strbuf_puts(out, ", culprits not told apart");
		return;
	}
	switch (end->what) {
	case ACTIVITY_UNKNOWN:
	case ACTIVITY_OTHER:
	case ACTIVITY_RECLAIM:
		break;
	case ACTIVITY_RUNNING:
		if (end->task && !streq(step_task(end), named)) {
			strbuf_printf(out, ": %s", step_task(end));
			format_cgroup(out, end->task);
		}
		break;
	case ACTIVITY_WAKEUP:
	case ACTIVITY_PREEMPTED:
		format_cpu_user(out, end, blame);
		break;
	case ACTIVITY_THROTTLED:
		strbuf_printf(out, " by the CPU quota of %s", after_prefix(blame, "quota:") ?: "?");
		break;
	case ACTIVITY_HARDIRQ:
	case ACTIVITY_SOFTIRQ:
		/* Else it is the interrupt's own event. */
		if (!end->around)
			strbuf_printf(out, " by %s", blame);
		break;
	default:
		format_waker(out, end, blame);
	}
}

/*
 * Such a wait is a cause of its own. Else the time behind a lock's holder would
 * read as more of the holder's own, and a stopped reader as a stopped writer.
 */
static bool is_behind_next(const struct path *step)
{
	return step->next && step_is_held_up(step) &&
	       ((step->stack && step->stack->held) || step->next->followed);
}

static void format_path(struct strbuf *out, const struct reasons *reasons, const struct path *path,
			const char *named, struct mention object)
{
	const struct path *step = path;

	while (step && !is_behind_next(step))
		step = step->next;
	if (step) {
		format_sleep(out, reasons, step);
		for (path = step; is_behind_next(path);)
			path = path->next;
		named = step_task(path);
		strbuf_printf(out, ", behind %s", named);
		format_cgroup(out, path->task);
		strbuf_puts(out, ": ");
	}
	format_end(out, reasons, path, named, object);
	strbuf_puts(out, or_empty(object.where));
	format_object(out, path, object);
}

void format_verdict(struct strbuf *out, const struct reasons *reasons, const struct path *path)
{
	format_path(out, reasons, path, "", (struct mention){ path_object(path) });
}

/* The victim's own state is @cause's path, and the blame is from the end of the kernel's. */
static void format_holdup(struct strbuf *out, const struct reasons *reasons,
			  const struct cause *cause, struct mention object)
{
	const struct charge *charge = cause->charge;
	const char *victim = cause->victim;
	const char *blame = or_empty(charge->blame), *task = cause->culprit.task;
	const char *cgroup = charge->at && !charge->disk ? charge->at_cgroup :
							   cause->culprit.cgroup;
	bool is_own = streq(or_empty(cgroup), victim) && !streq(victim, "/");
	bool passed_on = !kind_is_runnable(charge->what) && !streq(charge->what, "reclaim") &&
			 !charge->disk;

	if (task) {
		format_reason_on_disk(out, reasons, &cause->path, object);
		strbuf_printf(out, ", behind %s%s", is_own ? "its own " : "", task);
		if (cgroup && !is_own)
			strbuf_printf(out, " in %s", cgroup);
	} else if (passed_on && after_prefix(blame, "quota:")) {
		format_reason(out, reasons, &cause->path);
		strbuf_printf(out, ", behind a task at the limit of %s", cause->culprit.cgroup);
	} else if (passed_on && streq(blame, "rt-limit")) {
		format_reason(out, reasons, &cause->path);
		strbuf_puts(out, ", behind a task at the real-time limit");
	} else {
		format_end(out, reasons, &cause->path, "", object);
	}
	format_object(out, &cause->path, object);
}

void format_cause_on(struct strbuf *out, const struct reasons *reasons, const struct cause *cause,
		     struct mention object)
{
	if (cause->victim)
		format_holdup(out, reasons, cause, object);
	else
		format_path(out, reasons, &cause->path, "", object);
}

void format_cause(struct strbuf *out, const struct reasons *reasons, const struct cause *cause)
{
	format_cause_on(out, reasons, cause, (struct mention){ path_object(&cause->path) });
}

void format_ending(struct strbuf *out, const struct reasons *reasons, const struct cause *cause)
{
	const struct path *path = &cause->path;
	const char *waker = after_prefix(path->blame->text, "task:") ?: path->blame->text;

	strbuf_printf(out, "ended by %s", streq(waker, "timer") ? "a timer" : waker);
	if (path->work)
		strbuf_printf(out, " through %s", path->work->text);
	if (path->next) {
		strbuf_puts(out, ", meanwhile: ");
		format_path(out, reasons, path->next, waker, (struct mention){});
	}
}

void format_calls(struct strbuf *out, const char *stack)
{
	struct frame frame;

	stack = stack_from_wait(stack);
	for (int i = 0; i < FRAMES_SHOWN && next_frame(&stack, &frame); i++)
		strbuf_printf(out, "%s%.*s", i ? " < " : "", (int)frame.len, frame.symbol);
}
