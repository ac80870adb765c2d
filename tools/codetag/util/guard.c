// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/guard.h"

/* The guard is a fork of ours, so a function's address means the same there. */
struct order {
	int (*undo)(const char *path, const char *text);
	char path[PATH_MAX];
	char text[128];
};

static pid_t guard_pid;
static int guard_socket = -1;

static void stand_guard(int fd)
{
	struct order *orders = NULL, order;
	size_t count = 0;

	while (recv(fd, &order, sizeof(order), MSG_WAITALL) == sizeof(order)) {
		orders = grow(orders, count, sizeof(order));
		orders[count++] = order;
	}
	while (count--)
		if (orders[count].undo(orders[count].path, orders[count].text))
			warn("warning: could not clean up: %s", failure());
	_exit(0);
}

static int start_guard(void)
{
	sigset_t all, saved;
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return -1;
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &saved);
	guard_pid = fork();
	if (!guard_pid) {
		setsid();
		close(ends[1]);
		stand_guard(ends[0]);
	}
	sigprocmask(SIG_SETMASK, &saved, NULL);
	close(ends[0]);
	guard_socket = ends[1];
	return guard_pid < 0 ? -1 : 0;
}

int guard_add(int (*undo)(const char *path, const char *text), const char *path, const char *text)
{
	struct order order = { .undo = undo };

	snprintf(order.path, sizeof(order.path), "%s", path);
	snprintf(order.text, sizeof(order.text), "%s", text);
	if ((!guard_pid && start_guard()) ||
	    send(guard_socket, &order, sizeof(order), MSG_NOSIGNAL) < 0)
		return fail("cannot start a process to clean up: %s"
			    CURE("check the limits on processes and files"),
			    strerror(errno));
	return 0;
}

void guard_finish(void)
{
	if (guard_pid <= 0)
		return;
	shutdown(guard_socket, SHUT_WR);
	close(guard_socket);
	waitpid(guard_pid, NULL, 0);
	guard_pid = 0;
}
