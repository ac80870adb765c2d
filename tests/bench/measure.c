// SPDX-License-Identifier: GPL-2.0
/*
 * Does a fixed amount of work, and prints the nanoseconds and the machine's
 * context switches that it took.
 */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/personality.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "ring/ring.h"

/* Long enough for the work that the kernel has put off. */
#define SETTLE_US	250000

struct pipes {
	int ping[2];
	int pong[2];
};

static long long start_ns, start_switches;
/* While this is open, the clock stands still on an idle CPU. */
static int ring = -1;

static long long busy_ns(void)
{
	/* ioctl() would cut the result to an int. */
	long us = syscall(SYS_ioctl, ring, RING_BUSY_US, 0);

	if (us < 0)
		err(1, "reading the busy time");
	return us * 1000LL;
}

static long long now_ns(void)
{
	struct timespec now;

	if (ring >= 0)
		return busy_ns();
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static long long context_switches(void)
{
	static const char key[] = "ctxt ";
	FILE *stat = fopen("/proc/stat", "re");
	char line[256];

	if (!stat)
		err(1, "/proc/stat");
	while (fgets(line, sizeof(line), stat)) {
		if (!strncmp(line, key, strlen(key))) {
			fclose(stat);
			return atoll(line + strlen(key));
		}
	}
	errx(1, "/proc/stat has no ctxt line");
}

static void begin(void)
{
	start_switches = context_switches();
	start_ns = now_ns();
}

static void end(void)
{
	long long ns = now_ns() - start_ns;

	printf("%lld %lld\n", ns, context_switches() - start_switches);
}

static pid_t fork_or_die(void)
{
	pid_t child = fork();

	if (child < 0)
		err(1, "fork");
	return child;
}

static void reap(pid_t child)
{
	int status;

	if (waitpid(child, &status, 0) < 0 || status)
		errx(1, "the workload failed");
}

static bool receive(int in)
{
	char byte;

	return read(in, &byte, 1) == 1;
}

static void round_trip(int out, int in)
{
	if (write(out, "", 1) != 1 || !receive(in))
		errx(1, "the other end of the pipe has gone");
}

static void stay_on_first_cpu(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(0, &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus))
		err(1, "moving to CPU 0");
}

static int answer(void *arg)
{
	const struct pipes *pipes = arg;

	close(pipes->ping[1]);
	while (receive(pipes->ping[0])) {
		if (write(pipes->pong[1], "", 1) != 1)
			return 1;
	}
	return 0;
}

/* With both on one CPU, a trip is two switches and nothing idles. */
static void ping_pong(long rounds, long trips)
{
	static alignas(16) char stack[64 * 1024];
	struct pipes pipes;
	pid_t child;

	stay_on_first_cpu();
	if (pipe(pipes.ping) || pipe(pipes.pong))
		err(1, "pipe");
	child = clone(answer, stack + sizeof(stack), SIGCHLD, &pipes);
	if (child < 0)
		err(1, "clone");
	close(pipes.pong[1]);

	round_trip(pipes.ping[1], pipes.pong[0]);
	while (rounds-- > 0) {
		begin();
		for (long trip = 0; trip < trips; trip++)
			round_trip(pipes.ping[1], pipes.pong[0]);
		end();
	}
	close(pipes.ping[1]);
	reap(child);
}

static void read_file(const char *path)
{
	static char buffer[128 * 1024];
	ssize_t size;
	int fd;

	begin();
	fd = open(path, O_RDONLY);
	if (fd < 0)
		err(1, "%s", path);
	while ((size = read(fd, buffer, sizeof(buffer))) > 0)
		;
	if (size < 0)
		err(1, "%s", path);
	close(fd);
	end();
}

static void run_in(const char *root, char **command)
{
	pid_t child;

	/* Random addresses would change the number of page faults. */
	personality(ADDR_NO_RANDOMIZE);
	child = fork_or_die();
	if (!child) {
		if (!freopen("/dev/null", "w", stdout) || chroot(root) || chdir("/"))
			err(1, "%s", root);
		execv(command[0], command);
		err(1, "%s", command[0]);
	}
	reap(child);
}

/* All that the machine does for a command, which may also wait, as for a disk. */
static void work_of(const char *root, char **command)
{
	ring = open("/proc/bench_ring", O_RDONLY | O_CLOEXEC);
	if (ring < 0)
		err(1, "/proc/bench_ring");
	begin();
	run_in(root, command);
	usleep(SETTLE_US);
	end();
}

int main(int argc, char **argv)
{
	if (argc == 4 && !strcmp(argv[1], "pingpong")) {
		ping_pong(atol(argv[2]), atol(argv[3]));
	} else if (argc == 3 && !strcmp(argv[1], "read")) {
		read_file(argv[2]);
	} else if (argc > 3 && !strcmp(argv[1], "run")) {
		begin();
		run_in(argv[2], argv + 3);
		end();
	} else if (argc > 3 && !strcmp(argv[1], "work")) {
		work_of(argv[2], argv + 3);
	} else {
		errx(2, "usage: measure pingpong ROUNDS TRIPS | read FILE\n"
		     "       | run ROOT COMMAND... | work ROOT COMMAND...");
	}
	return 0;
}
