// SPDX-License-Identifier: GPL-2.0
/*
 * Workloads for "measure work". Their tasks are SCHED_FIFO, so that every switch is
 * a sleep, and every contender has the same events to record.
 */
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ring/ring.h"

#define NAP_SEATS	100
#define NAP_US		5000

enum place { BY_PIPE, BY_STREAM, BY_DATAGRAM, BY_EVENTFD, BY_POLL, BY_SELECT, BY_EPOLL, NR_PLACES };

struct mailbox {
	int ends[NR_PLACES][2];
	int epoll;
};

static long turns, threads, stacks;
static int ring;
static pthread_t ids[RING_MAX_THREADS];
static pthread_barrier_t all_done;

static void must(int ok, const char *what)
{
	if (!ok)
		err(1, "%s", what);
}

static void open_mailbox(struct mailbox *box)
{
	struct epoll_event readable = { EPOLLIN };

	for (enum place place = 0; place < NR_PLACES; place++) {
		int *ends = box->ends[place];

		if (place == BY_EVENTFD) {
			ends[0] = eventfd(0, 0);
			ends[1] = ends[0];
		} else if (place == BY_STREAM || place == BY_DATAGRAM) {
			must(!socketpair(AF_UNIX, place == BY_STREAM ? SOCK_STREAM : SOCK_DGRAM, 0,
					 ends), "socketpair");
		} else {
			must(!pipe(ends), "pipe");
		}
	}
	box->epoll = epoll_create1(0);
	must(!epoll_ctl(box->epoll, EPOLL_CTL_ADD, box->ends[BY_EPOLL][0], &readable), "epoll");
}

static void post(const struct mailbox *box, enum place place)
{
	must(!eventfd_write(box->ends[place][1], 1), "write");
}

static void collect(const struct mailbox *box, enum place place)
{
	int in = box->ends[place][0];
	struct epoll_event event;
	eventfd_t letter;
	fd_set set;

	if (place == BY_POLL) {
		poll(&(struct pollfd){ in, POLLIN }, 1, -1);
	} else if (place == BY_SELECT) {
		FD_ZERO(&set);
		FD_SET(in, &set);
		select(in + 1, &set, NULL, NULL, NULL);
	} else if (place == BY_EPOLL) {
		epoll_wait(box->epoll, &event, 1, -1);
	}
	must(!eventfd_read(in, &letter), "read");
}

/* Two processes that sleep in as many of the places as there are stacks, in turn. */
static void mailboxes(void)
{
	struct mailbox parent, child;
	pid_t pid;

	open_mailbox(&parent);
	open_mailbox(&child);
	pid = fork();
	must(pid >= 0, "fork");
	for (long turn = 0; turn < turns; turn++) {
		if (pid)
			post(&child, turn % stacks);
		collect(pid ? &parent : &child, turn % stacks);
		if (!pid)
			post(&parent, turn % stacks);
	}
	if (pid)
		wait(NULL);
}

/* Real-time tasks on the only CPU would starve the worker that provides our storage. */
static void nap_now_and_then(long seat)
{
	if (seat % NAP_SEATS == NAP_SEATS - 1)
		usleep(NAP_US);
}

static void *pass_turns(void *arg)
{
	long seat = (intptr_t)arg;

	for (long turn = 0; turn < turns; turn++) {
		if (seat || turn)
			ioctl(ring, RING_TAKE, RING_ARGUMENT(seat, (seat + turn) % stacks));
		nap_now_and_then(seat);
		if (turn + 1 < turns || seat + 1 < threads)
			ioctl(ring, RING_GIVE, RING_ARGUMENT((seat + 1) % threads, 0));
	}
	return NULL;
}

static void *contend(void *unused)
{
	for (long turn = 0; turn < turns; turn++)
		ioctl(ring, RING_CONTEND, 0);
	return NULL;
}

static void *stay(void *arg)
{
	pass_turns(arg);
	pthread_barrier_wait(&all_done);
	pause();
	return NULL;
}

static void start_threads(void *(*work)(void *))
{
	pthread_attr_t small;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 64 * 1024);
	pthread_attr_setguardsize(&small, 0);
	ring = open("/proc/bench_ring", O_RDONLY);
	must(ring >= 0, "/proc/bench_ring");
	for (intptr_t seat = 0; seat < threads; seat++) {
		errno = pthread_create(&ids[seat], &small, work, (void *)seat);
		must(!errno, "pthread_create");
		nap_now_and_then(seat);
	}
}

static void in_threads(void *(*work)(void *))
{
	start_threads(work);
	for (long seat = 0; seat < threads; seat++)
		pthread_join(ids[seat], NULL);
}

/* The ring, whose threads then live on. Says when, and ends with its input. */
static void crowd(void)
{
	pthread_barrier_init(&all_done, NULL, threads + 1);
	start_threads(stay);
	pthread_barrier_wait(&all_done);
	must(write(STDOUT_FILENO, "\n", 1) == 1, "write");
	getchar();
}

static void spawn(char *self)
{
	for (long turn = 0; turn < turns; turn++) {
		pid_t pid = fork();

		must(pid >= 0, "fork");
		if (!pid)
			exit(execl(self, self, "spawn", "0", "1", "1", NULL));
		wait(NULL);
	}
}

int main(int argc, char **argv)
{
	if (argc != 5)
		errx(2, "usage: switches mailboxes|ring|contend|crowd|spawn TURNS THREADS STACKS");
	turns = atol(argv[2]);
	threads = atol(argv[3]);
	stacks = atol(argv[4]);
	if (threads < 1 || threads > RING_MAX_THREADS || stacks < 1 ||
	    stacks > (strcmp(argv[1], "mailboxes") ? RING_MAX_STACKS : NR_PLACES))
		errx(2, "too few or too many threads or stacks");
	must(!sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }), "SCHED_FIFO");

	if (!strcmp(argv[1], "mailboxes"))
		mailboxes();
	else if (!strcmp(argv[1], "ring"))
		in_threads(pass_turns);
	else if (!strcmp(argv[1], "contend"))
		in_threads(contend);
	else if (!strcmp(argv[1], "crowd"))
		crowd();
	else if (!strcmp(argv[1], "spawn"))
		spawn(argv[0]);
	else
		errx(2, "no workload '%s'", argv[1]);
	return 0;
}
