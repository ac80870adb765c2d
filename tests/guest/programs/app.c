// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: app SCENE [ARGUMENT]
 *
 * Stages slow requests. Each step keeps its name on its stack while it lasts, so that a test
 * can tell from the raw bytes where a stack was taken.
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include <codetag.h>

#define MS	1000

static pthread_mutex_t locks[2] = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER };
static sem_t locked;

static __attribute__((noinline)) void step(const char *name, void (*run)(long), long arg)
{
	char marker[64] = "<at ";

	strcat(strcat(marker, name), ">");
	run(arg);
	explicit_bzero(marker, sizeof(marker));
}

static void nap(long ms)
{
	usleep(ms * MS);
}

static long cpu_ms(void)
{
	return clock() / (CLOCKS_PER_SEC / 1000);
}

static void compute(long ms)
{
	for (long end = cpu_ms() + ms; cpu_ms() < end;)
		for (int i = 0; i < 1000000; i++)
			asm volatile("");
}

static void read_zeroes(long ms)
{
	static char room[8 << 20];
	int fd = open("/dev/zero", O_RDONLY);

	for (long end = cpu_ms() + ms; cpu_ms() < end;)
		if (read(fd, room, sizeof(room)) < 0)
			err(1, "read");
}

static void read_byte(long fd)
{
	char byte;

	if (read(fd, &byte, 1) != 1)
		exit(0);
}

static void pass(long lock)
{
	pthread_mutex_lock(&locks[lock]);
	pthread_mutex_unlock(&locks[lock]);
}

/* The first for 300 ms, and the second for 500 more. */
static void hold(long lock)
{
	pthread_mutex_lock(&locks[lock]);
	sem_post(&locked);
	nap(lock ? 800 : 300);
	pthread_mutex_unlock(&locks[lock]);
}

static void *run_holder(void *lock)
{
	step(lock ? "second holder" : "first holder", hold, (long)lock);
	return NULL;
}

static void start_holder(long lock)
{
	pthread_t thread;

	pthread_create(&thread, NULL, run_holder, (void *)lock);
	sem_wait(&locked);
}

static void two_locks(const char *unused)
{
	start_holder(0);
	start_holder(1);
	code_tag_time_stats_start(t);
	step("first lock", pass, 0);
	step("second lock", pass, 1);
	code_tag_time_stats_finish(t, "two_locks");
}

static void *queue_up(void *unused)
{
	code_tag_time_stats_start(t);
	step("queue", pass, 1);
	code_tag_time_stats_finish(t, "convoy");
	return unused;
}

static void convoy(const char *unused)
{
	pthread_t threads[3];

	start_holder(1);
	for (int i = 0; i < 3; i++)
		pthread_create(&threads[i], NULL, queue_up, NULL);
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
}

static void labelled(const char *label)
{
	code_tag_time_stats_start(t);
	code_tag_time_stats_label(t, label);
	step("nap", nap, 200);
	code_tag_time_stats_finish(t, "labelled");
}

static void early_wait(const char *unused)
{
	code_tag_time_stats_start(t);
	step("long nap", nap, 600);
	for (int i = 0; i < 45; i++)
		step("short nap", nap, 10);
	code_tag_time_stats_finish(t, "early_wait");
}

static void runs(const char *where)
{
	code_tag_time_stats_start(t);
	step("run", strcmp(where, "kernel") ? compute : read_zeroes, 600);
	code_tag_time_stats_finish(t, "runs");
}

/* Waits for a byte on standard input, and inside the request for one on descriptor @fd. */
static void serves(const char *fd)
{
	for (;;) {
		step("rest", read_byte, 0);
		code_tag_time_stats_start(t);
		step("back end", read_byte, atoi(fd));
		code_tag_time_stats_finish(t, "serves");
	}
}

static void quick(const char *count)
{
	for (int i = atoi(count); i; i--) {
		code_tag_time_stats_start(t);
		nap(1);
		code_tag_time_stats_finish(t, "quick");
	}
}

/* For a probe. */
__attribute__((noipa)) int descend(int depth)
{
	int below = depth ? descend(depth - 1) : 0;

	if (!depth)
		step("bottom", nap, 50);
	/* Keeps it a recursion. */
	asm volatile("");
	return below + 1;
}

static void recurses(const char *depth)
{
	descend(atoi(depth));
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(const char *argument);
	} scenes[] = {
		{ "two_locks", two_locks }, { "convoy", convoy }, { "labelled", labelled },
		{ "early_wait", early_wait }, { "runs", runs }, { "serves", serves },
		{ "quick", quick }, { "recurses", recurses },
	};

	sem_init(&locked, 0, 0);
	for (size_t i = 0; argc > 1 && i < sizeof(scenes) / sizeof(*scenes); i++) {
		if (!strcmp(argv[1], scenes[i].name)) {
			scenes[i].run(argv[2]);
			return 0;
		}
	}
	errx(2, "no such scene");
}
