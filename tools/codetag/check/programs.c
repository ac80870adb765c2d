// SPDX-License-Identifier: GPL-2.0
/* Scenes of annotated and probed code. The program is codetag, and it waits for a mutex. */
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "check/cgroups.h"
#include "check/expect.h"
#include "input/stack-finder.h"
#include "probes/place.h"
#include "proc/control.h"
#include "proc/live.h"

#define REQUEST_NAME	"check"
#define REQUEST_LABEL	"planted"

static int lack_driver(struct take *take)
{
	return fail("only a driver's own code can have one");
}

const struct scene scene_span = {
	.name = "span",
	.kind = "span",
	.prepare = lack_driver,
};

static int make_mutex(struct take *take)
{
	pthread_mutexattr_t shared;

	pthread_mutexattr_init(&shared);
	pthread_mutexattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
	pthread_mutex_init(&take->stage->mutex, &shared);
	take->stage->object = label_of("futex:%p", &take->stage->mutex);
	return 0;
}

__attribute((noinline)) void codetag_check_lock(struct stage *stage)
{
	insist(stage, !pthread_mutex_lock(&stage->mutex), "locking a mutex");
}

__attribute((noinline)) void codetag_check_unlock(struct stage *stage)
{
	insist(stage, !pthread_mutex_unlock(&stage->mutex), "unlocking a mutex");
}

static void hold_mutex(struct stage *stage)
{
	pthread_mutex_lock(&stage->mutex);
	stage->cue = CUE_HELD;
	keep_waiting(stage, 'S');
	codetag_check_unlock(stage);
}

static void take_mutex(struct stage *stage)
{
	await_cue(stage, CUE_HELD);
	stall_begin(stage);
	codetag_check_lock(stage);
	stall_end(stage);
}

static int open_requests(struct take *take)
{
	take->stage->fds[0] = live_open(take->dir, "request", O_RDONLY);
	return take->stage->fds[0] < 0 ? -1 : make_mutex(take);
}

/* A refusal shows as a request that never came. */
static void take_mutex_in_request(struct stage *stage)
{
	static struct code_tag_thread thread = { .line = __LINE__ };

	thread.file = (uintptr_t)__FILE__;
	thread.func = (uintptr_t)__func__;
	thread.name = (uintptr_t)REQUEST_NAME;
	thread.label = (uintptr_t)REQUEST_LABEL;
	ioctl(stage->fds[0], CODE_TAG_WATCH, &thread);
	await_cue(stage, CUE_HELD);
	stall_begin(stage);
	thread.start = stage->before;
	thread.open = thread.start;
	codetag_check_lock(stage);
	thread.open = 0;
	ioctl(stage->fds[0], CODE_TAG_FINISH, &thread);
	stall_end(stage);
}

static int expect_mutex_in_account(struct take *take, const struct outlier *event)
{
	const char *on = NULL;

	for (size_t i = 0; !on && i < event->nr_account; i++)
		on = after_prefix(or_empty(event->account[i].charge.on), "futex:") ?
		     event->account[i].charge.on : NULL;
	return expect_culprit(take, event) ?: expect_text(take, "on", on, take->stage->object.text);
}

static int judge_request(struct take *take)
{
	const struct outlier *event = expect_event(take);

	return !event ? -1 : expect_text(take, "name", event->at.name, REQUEST_NAME) ?:
	       expect_text(take, "label", event->label, REQUEST_LABEL) ?:
	       expect_mutex_in_account(take, event);
}

const struct scene scene_request = {
	.name = "request",
	.planted = "a wait for a mutex",
	.kind = "request",
	.threshold_ns = HOLD_THRESHOLD_NS,
	.cgroup = PROGRAM_CGROUP,
	.prepare = open_requests,
	.parts = { take_mutex_in_request, hold_mutex },
	.judge = judge_request,
};

static int probe_self(struct take *take)
{
	char program[PATH_MAX] = "";
	struct placement placement;
	struct filename probe;
	int ret;

	if (readlink("/proc/self/exe", program, sizeof(program) - 1) < 0)
		return fail("cannot find codetag's own file: %s", strerror(errno));
	probe = filename_of("%s:codetag_check_lock", program);
	take->is_own_fault = placement_find(&placement, probe.text);
	ret = take->is_own_fault ? -1 :
	      control_write_probe(take->control, take->dir, "probe", probe.text, true) ?:
	      placement_give(&placement, take->control);
	placement_release(&placement);
	return ret;
}

static int judge_probe(struct take *take)
{
	const struct outlier *event = expect_event(take);

	return !event ? -1 : expect_text(take, "in", event->at.func, "codetag_check_lock") ?:
	       expect_culprit(take, event);
}

const struct scene scene_probe = {
	.name = "probe",
	.planted = "a wait for a mutex",
	.kind = "request",
	.threshold_ns = HOLD_THRESHOLD_NS,
	.cgroup = PROGRAM_CGROUP,
	.prepare = make_mutex,
	.add_probe = probe_self,
	.parts = { take_mutex, hold_mutex },
	.judge = judge_probe,
};

/* On a machine that is slow enough, the unwinder gives up. */
static bool is_cut_by_tool(const char *cut)
{
	return streq(cut, "no-sandbox") || streq(cut, "time-limit") || streq(cut, "no-permission");
}

static int expect_frame(struct take *take, u64 id, const char *whose, const char *function)
{
	struct stack_finder *finder = stack_finder_open(take->dir);
	const struct user_stack *stack = find_user_stack(finder, &take->later, id);
	bool found = false;

	for (size_t i = 0; stack && i < stack->nr_frames; i++)
		found |= streq(or_empty(stack->frames[i]->func), function);
	take->is_own_fault = !found && stack && is_cut_by_tool(or_empty(stack->cut));
	if (found)
		strbuf_printf(take->text, ", %s in %s", whose, function);
	else if (take->is_own_fault)
		set_failure("codetag could not unwind the stack of the %s: %s", whose, stack->cut);
	else if (stack)
		set_failure("expected the %s in %s, which its %zu frames lack (cut: %s)", whose,
			    function, stack->nr_frames, stack->cut ?: "no");
	else
		set_failure("no stack of the %s came", whose);
	stack_finder_close(finder);
	return found ? 0 : -1;
}

static int judge_stacks(struct take *take)
{
	const struct outlier *event = expect_event(take);
	u64 culprits = 0;

	if (!event)
		return -1;
	for (size_t i = 0; !culprits && i < event->nr_account; i++) {
		const struct charged_time *time = &event->account[i];

		if (streq(or_empty(time->charge.at), CULPRIT_BLAME))
			culprits = time->at_stack;
		else if (streq(or_empty(time->charge.blame), CULPRIT_BLAME))
			culprits = time->blame_stack;
	}
	return expect_text(take, "held", event->at.held, "mutex") ?:
	       expect_frame(take, event->user_stack, "waiter", "codetag_check_lock") ?:
	       expect_frame(take, culprits, "holder", "codetag_check_unlock");
}

const struct scene scene_user_stack = {
	.name = "user stack",
	.planted = "a wait for a mutex",
	.kind = "isleep",
	.threshold_ns = HOLD_THRESHOLD_NS,
	.cgroup = PROGRAM_CGROUP,
	.rule = "user_stacks on",
	.prepare = make_mutex,
	.parts = { take_mutex, hold_mutex },
	.judge = judge_stacks,
};
