// SPDX-License-Identifier: GPL-2.0
/* Scenes in which one task sleeps in the kernel until another lets it go on. */
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "check/cgroups.h"
#include "check/expect.h"
#include "proc/control.h"
#include "proc/parse.h"

enum { PIPE_OUT, PIPE_IN, SOCKET_OUT, SOCKET_IN };

/* It is called from another file, so it is not inlined. */
#define LOCKING_FUNCTION "fcntl_setlk"

static char chunk[64 * 1024];

static int hold_parent(void *stage)
{
	become(ROLE_CULPRIT, ((struct stage *)stage)->pids[ROLE_LATE]);
	keep_waiting(stage, 'D');
	return 0;
}

/* The child has memory of its own, which vfork() would not give it. */
static void wait_for_child(struct stage *stage)
{
	static char stack[256 * 1024] __attribute((aligned(16)));
	pid_t child;

	signal(SIGCHLD, SIG_IGN);
	stall_begin(stage);
	child = clone(hold_parent, stack + sizeof(stack), CLONE_VFORK | SIGCHLD, stage);
	insist(stage, child > 0, "clone");
	stall_end(stage);
}

static int judge_vfork(struct take *take)
{
	const struct outlier *event = expect_event(take);

	if (!event || expect_culprit(take, event))
		return -1;
	if (!strstr(or_empty(event->stack), "clone"))
		return fail("expected a stack through clone, and the kernel says %s",
			    event->stack ?: "nothing");
	return 0;
}

const struct scene scene_wait = {
	.name = "wait",
	.planted = "a parent in vfork",
	.kind = "wait",
	.threshold_ns = HOLD_THRESHOLD_NS,
	.parts = { wait_for_child },
	.judge = judge_vfork,
};

const struct scene scene_sleep = {
	.name = "sleep",
	.planted = "a parent in vfork",
	.kind = "sleep",
	.threshold_ns = HOLD_THRESHOLD_NS,
	.parts = { wait_for_child },
	.judge = judge_vfork,
};

static void fill(int fd)
{
	fcntl(fd, F_SETFL, O_NONBLOCK);
	while (write(fd, chunk, sizeof(chunk)) > 0)
		;
	fcntl(fd, F_SETFL, 0);
}

static int make_full_pipe(struct take *take)
{
	int *fds = take->stage->fds;
	struct stat file;

	if (pipe2(fds, O_CLOEXEC) || fstat(fds[PIPE_IN], &file))
		return fail("cannot make a pipe: %s", strerror(errno));
	take->stage->object = label_of("pipe:%llu", (u64)file.st_ino);
	fcntl(fds[PIPE_IN], F_SETPIPE_SZ, 1);
	fill(fds[PIPE_IN]);
	return 0;
}

static void write_pipe(struct stage *stage)
{
	stall_begin(stage);
	insist(stage, write(stage->fds[PIPE_IN], "", 1) == 1, "write");
	stall_end(stage);
}

static void read_pipe_late(struct stage *stage)
{
	keep_waiting(stage, 'S');
	insist(stage, read(stage->fds[PIPE_OUT], chunk, sizeof(chunk)) > 0, "read");
}

static int judge_pipe(struct take *take)
{
	const struct outlier *event = expect_event(take);

	return !event ? -1 : expect_culprit(take, event) ?:
	       expect_text(take, "held", event->at.held, "write") ?:
	       expect_text(take, "on", event->on, take->stage->object.text);
}

const struct scene scene_iwait = {
	.name = "iwait",
	.planted = "a write to a full pipe",
	.kind = "iwait",
	.threshold_ns = HOLD_THRESHOLD_NS,
	.prepare = make_full_pipe,
	.parts = { write_pipe, read_pipe_late },
	.judge = judge_pipe,
};

const struct scene scene_isleep = {
	.name = "isleep",
	.planted = "a write to a full pipe",
	.kind = "isleep",
	.threshold_ns = HOLD_THRESHOLD_NS,
	.prepare = make_full_pipe,
	.parts = { write_pipe, read_pipe_late },
	.judge = judge_pipe,
};

static void add_culprits_time(void *sum, const struct ledger_entry *entry,
			      const struct charge *charge, u64 growth)
{
	if (entry->type == LEDGER_HELD && cgroup_is_named(LATE_CGROUP, entry->cgroup) &&
	    streq(charge->what, "isleep") && streq(or_empty(charge->blame), CULPRIT_BLAME) &&
	    cgroup_is_named(CULPRIT_CGROUP, charge->blame_cgroup))
		*(u64 *)sum += growth;
}

static int judge_ledger(struct take *take)
{
	u64 ns = 0;

	ledger_subtract(&take->later.ledger, &take->earlier.ledger,
			&(struct ledger_observer){ add_culprits_time, &ns });
	if (expect_length(take, ns, HOLD_NS / 2, take->stage->after - take->stage->before))
		return fail("%s for %s", failure(), CULPRIT_CGROUP);
	strbuf_puts(take->text, ", blame " CULPRIT_BLAME " in " CULPRIT_CGROUP);
	return 0;
}

const struct scene scene_ledger = {
	.name = "ledger",
	.planted = "one cgroup holds up another",
	.rule = "ledger on",
	.files = BIT(PROC_LEDGER),
	.controller = "",
	.prepare = make_full_pipe,
	.parts = { write_pipe, read_pipe_late },
	.judge = judge_ledger,
};

static int make_pipe_and_full_socket(struct take *take)
{
	int *fds = take->stage->fds;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds + SOCKET_OUT))
		return fail("cannot make a socket: %s", strerror(errno));
	/* Else Linux 6.1 adds a spliced page to our last buffer, however full the socket is. */
	setsockopt(fds[SOCKET_IN], SOL_SOCKET, SO_PASSCRED, &(int){ 1 }, sizeof(int));
	fill(fds[SOCKET_IN]);
	return make_full_pipe(take);
}

/* A splice keeps the pipe's mutex while it waits for room in the socket. */
static void hold_pipe_mutex(struct stage *stage)
{
	stage->cue = CUE_HELD;
	insist(stage, splice(stage->fds[PIPE_OUT], NULL, stage->fds[SOCKET_IN], NULL, 1, 0) == 1,
	       "splice");
}

static void take_pipe_mutex(struct stage *stage)
{
	int bytes;

	await_cue(stage, CUE_HELD);
	await_sleep(stage, ROLE_HELPER, 'S');
	stall_begin(stage);
	insist(stage, !ioctl(stage->fds[PIPE_OUT], FIONREAD, &bytes), "ioctl");
	stall_end(stage);
}

static void read_socket_late(struct stage *stage)
{
	keep_waiting(stage, 'D');
	while (recv(stage->fds[SOCKET_OUT], chunk, sizeof(chunk), MSG_DONTWAIT) > 0)
		;
}

/* The holder passes the blame on only if the culprit blocked it for most of the time. */
static int judge_lock(struct take *take)
{
	const struct outlier *event = expect_event(take);
	bool is_rt;

	if (!event)
		return -1;
	is_rt = streq(or_empty(event->at.type), "rtmutex");
	if (expect_text(take, "type", event->at.type, is_rt ? "rtmutex" : "mutex"))
		return -1;
	if (event->duration_ns >= 2 * take->stage->least_ns &&
	    streq(or_empty(event->blame), "task:" HELPER_NAME))
		return expect_account(take, event, CULPRIT_BLAME, HOLD_NS / 2);
	return expect_culprit(take, event);
}

const struct scene scene_lock = {
	.name = "lock",
	.planted = "a pipe's lock, whose holder is held up",
	.kind = "lock",
	.threshold_ns = HOLD_THRESHOLD_NS,
	.prepare = make_pipe_and_full_socket,
	.parts = { take_pipe_mutex, read_socket_late, hold_pipe_mutex },
	.judge = judge_lock,
};

static int make_file(struct take *take)
{
	take->stage->fds[0] = memfd_create("codetag-check", MFD_CLOEXEC);
	return take->stage->fds[0] < 0 ? fail("cannot make a file: %s", strerror(errno)) : 0;
}

static int probe_locking(struct take *take)
{
	return control_write_probe(take->control, take->dir, "probe", LOCKING_FUNCTION, false);
}

static void lock_file(struct stage *stage, short type)
{
	insist(stage, !fcntl(stage->fds[0], F_SETLKW, &(struct flock){ .l_type = type }), "fcntl");
}

static void take_file_lock(struct stage *stage)
{
	await_cue(stage, CUE_HELD);
	stall_begin(stage);
	lock_file(stage, F_WRLCK);
	stall_end(stage);
}

static void hold_file_lock(struct stage *stage)
{
	lock_file(stage, F_WRLCK);
	stage->cue = CUE_HELD;
	keep_waiting(stage, 'S');
	lock_file(stage, F_UNLCK);
}

static int judge_call(struct take *take)
{
	const struct outlier *event = expect_event(take);

	return !event ? -1 : expect_text(take, "in", event->at.site, LOCKING_FUNCTION) ?:
	       expect_culprit(take, event);
}

const struct scene scene_call = {
	.name = "call",
	.planted = "a wait for a file lock",
	.kind = "call",
	.threshold_ns = HOLD_THRESHOLD_NS,
	.prepare = make_file,
	.add_probe = probe_locking,
	.parts = { take_file_lock, hold_file_lock },
	.judge = judge_call,
};
