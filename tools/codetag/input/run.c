// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "input/run.h"

static void exec_when_started(const struct run *run, int barrier)
{
	int error;
	char go;

	if (read(barrier, &go, 1) == 1) {
		sigprocmask(SIG_SETMASK, &run->saved_mask, NULL);
		execvp(run->argv[0], run->argv);
		error = errno;
		send(barrier, &error, sizeof(error), MSG_NOSIGNAL);
	}
	_exit(EXIT_CANNOT_RUN);
}

static void open_barrier(struct run *run)
{
	send(run->barrier, "", 1, MSG_NOSIGNAL);
}

static int fail_to_fork(const struct run *run)
{
	return fail("cannot start %s: %s; check the limits on processes and files", run->argv[0],
		    strerror(errno));
}

/* Unless it is @held, COMMAND finds the barrier open, and adds no wait of ours to the figures. */
static int fork_command(struct run *run, bool held)
{
	int ends[2];
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return fail_to_fork(run);
	run->barrier = ends[0];
	if (!held)
		open_barrier(run);
	pid = fork();
	if (!pid) {
		close(ends[0]);
		exec_when_started(run, ends[1]);
	}
	close(ends[1]);
	if (pid < 0)
		return fail_to_fork(run);
	run->pid = pid;
	return 0;
}

void run_prepare(struct run *run, const struct options *opts)
{
	struct sigaction hangup;

	*run = (struct run){
		.argv = opts->argv,
		.barrier = -1,
		.duration_ns = opts->duration_ns ?: U64_MAX,
	};
	sigemptyset(&run->signals);
	sigaddset(&run->signals, SIGINT);
	sigaddset(&run->signals, SIGTERM);
	sigaddset(&run->signals, SIGCHLD);
	/* Under nohup, a recording goes on. */
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN)
		sigaddset(&run->signals, SIGHUP);
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &run->signals, &run->saved_mask);
}

int run_hold_command(struct run *run)
{
	return run->argv ? fork_command(run, true) : 0;
}

int run_start(struct run *run)
{
	run->deadline_ns = add_sat(monotonic_ns(), run->duration_ns);
	if (run->pid)
		open_barrier(run);
	return run->argv && !run->pid ? fork_command(run, false) : 0;
}

/* Returns whether the run goes on. */
static bool handle_signal(struct run *run, const siginfo_t *info)
{
	int status;

	if (info->si_signo == SIGCHLD) {
		if (!run->pid || waitpid(run->pid, &status, WNOHANG) != run->pid)
			return true;
		run->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
		run->pid = 0;
		return false;
	}
	if (!run->pid)
		return false;
	/* A second signal gives up on a COMMAND that does not end. */
	if (run->interrupted) {
		run->status = 128 + info->si_signo;
		run->pid = 0;
		return false;
	}
	run->interrupted = true;
	/* What the terminal sent has reached COMMAND already. */
	if (info->si_code != SI_KERNEL)
		kill(run->pid, info->si_signo);
	return true;
}

bool run_wait(struct run *run, u64 until_ns)
{
	until_ns = min_u64(until_ns, run->deadline_ns);
	do {
		u64 left = min_u64(sub_sat(until_ns, monotonic_ns()), 3600 * NSEC_PER_SEC);
		struct timespec timeout = {
			.tv_sec = (time_t)(left / NSEC_PER_SEC),
			.tv_nsec = (long)(left % NSEC_PER_SEC),
		};
		siginfo_t info;

		if (sigtimedwait(&run->signals, &info, &timeout) > 0 && !handle_signal(run, &info))
			return false;
	} while (monotonic_ns() < until_ns);
	return monotonic_ns() < run->deadline_ns;
}

int run_finish(struct run *run, int ret)
{
	static const struct timespec at_once;
	int error;

	if (run->barrier >= 0)
		shutdown(run->barrier, SHUT_WR);
	while (run->pid)
		run_wait(run, U64_MAX);
	/* A signal that came as the run ended must not cost the result. */
	while (sigtimedwait(&run->signals, NULL, &at_once) > 0)
		;
	sigprocmask(SIG_SETMASK, &run->saved_mask, NULL);
	if (run->barrier < 0)
		return ret;
	if (recv(run->barrier, &error, sizeof(error), MSG_DONTWAIT) == sizeof(error))
		ret = fail("cannot run %s: %s; check its name and its permissions", run->argv[0],
			   strerror(error));
	close(run->barrier);
	return ret;
}
