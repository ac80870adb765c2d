// SPDX-License-Identifier: GPL-2.0
/* Usage: slow-requests SCENE. Makes one slow request, whose label is the scene's name. */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <codetag.h>

#define noinline	__attribute((noinline))
#define SLOW_MS		300
#define FILE_BYTES	(64 << 20)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t locked;

static long long now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

/* Until its input ends, with $SECRET on its stack. */
static noinline void *hold_lock(void *unused)
{
	char secret[256];

	snprintf(secret, sizeof(secret), "%s", getenv("SECRET"));
	pthread_mutex_lock(&lock);
	pthread_barrier_wait(&locked);
	while (read(STDIN_FILENO, secret + sizeof(secret) - 1, 1) > 0) /* holds */
		;
	pthread_mutex_unlock(&lock); /* lets go */
	puts(secret);
	return unused;
}

static noinline void wait_for_lock(void)
{
	char secret[256];
	pthread_t holder;

	snprintf(secret, sizeof(secret), "%s", getenv("SECRET"));
	pthread_barrier_init(&locked, NULL, 2);
	pthread_create(&holder, NULL, hold_lock, NULL);
	pthread_barrier_wait(&locked);
	pthread_mutex_lock(&lock); /* waits */
	pthread_join(holder, NULL);
	puts(secret);
}

static long long time_fork(void)
{
	long long began = now_ms();

	if (!fork())
		pause();
	return now_ms() - began;
}

static void end_children(void)
{
	signal(SIGTERM, SIG_IGN);
	kill(0, SIGTERM);
	while (wait(NULL) > 0)
		;
}

/* One file, mapped many times, makes large page tables in a small guest. */
static void grow_page_tables(void)
{
	int fd = memfd_create("data", 0);

	if (setpgid(0, 0) || fd < 0 || ftruncate(fd, FILE_BYTES))
		err(1, "cannot prepare");
	for (int i = 0; i < 16; i++) {
		char *bytes = mmap(NULL, FILE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);

		if (bytes == MAP_FAILED || madvise(bytes, FILE_BYTES, MADV_POPULATE_READ))
			err(1, "cannot map");
		*bytes = 1;
	}
	atexit(end_children);
}

/* A fast machine needs several. */
static noinline void fork_large(void)
{
	for (long long ms = 0; ms < SLOW_MS;)
		ms += time_fork();
}

static noinline void spin_in_kernel(void)
{
	static char bytes[256 << 10];
	int fd = open("/dev/urandom", O_RDONLY);

	for (long long until = now_ms() + SLOW_MS; now_ms() < until;)
		if (read(fd, bytes, sizeof(bytes)) < 0)
			err(1, "cannot read");
}

static noinline void spin_in_program(void)
{
	for (long long until = now_ms() + SLOW_MS; now_ms() < until;)
		for (int i = 0; i < 1000000; i++)
			asm("");
}

static const struct scene {
	const char *name;
	void (*play)(void);
	void (*prepare)(void);
} scenes[] = {
	{ "lock", wait_for_lock },
	{ "fork", fork_large, grow_page_tables },
	{ "kernel", spin_in_kernel },
	{ "program", spin_in_program },
	{}
};

static void serve(const struct scene *scene)
{
	code_tag_time_stats_start(t);
	code_tag_time_stats_label(t, scene->name);
	scene->play();
	code_tag_time_stats_finish(t, "scene");
}

int main(int argc, char **argv)
{
	const struct scene *scene = scenes;

	while (scene->name && (argc != 2 || strcmp(argv[1], scene->name)))
		scene++;
	if (!scene->name)
		errx(2, "usage: slow-requests SCENE");
	if (scene->prepare)
		scene->prepare();
	serve(scene);
	return 0;
}
