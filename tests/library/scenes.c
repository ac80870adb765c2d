// SPDX-License-Identifier: GPL-2.0
/*
 * Plays the scene that each line of its input names. Whenever it waits for a line, also in the
 * middle of a scene, it first prints its pid.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <codetag.h>

#include "throw.h"

#define PAIRS		100
#define THREADS		5000
#define REUSED		100
#define ARRAY_SIZE(a)	(sizeof(a) / sizeof(*(a)))

#define check(truth)	((truth) ? (void)0 : errx(1, "line %d: %s", __LINE__, #truth))

static char line[64];
static jmp_buf jump;
static pthread_barrier_t all_there;

static __attribute__((noinline)) bool prompt(void)
{
	dprintf(STDOUT_FILENO, "%d\n", getpid());
	return scanf("%63s", line) == 1;
}

/*
 * A thread that is back where it last rested waits for work, whatever it has left open. So only
 * a wait in another place shows the kernel's view.
 */
static __attribute__((noinline)) void waits(void)
{
	check(prompt());
}

static void pair(void)
{
	errno = EDOM;
	code_tag_time_stats_start(t);
	code_tag_time_stats_label(t, "a label");
	code_tag_time_stats_finish(t, "pair");
	check(errno == EDOM);
}

static void pairs(void)
{
	for (int i = 0; i < PAIRS; i++)
		pair();
}

static void two_seconds(void)
{
	for (time_t until = time(NULL) + 2; time(NULL) < until;)
		pair();
}

static void in_thread(void *(*function)(void *), void *argument, void *result)
{
	pthread_t thread;
	void *got;

	check(!pthread_create(&thread, NULL, function, argument));
	check(!pthread_join(thread, &got) && got == result);
}

static void *finish_for_another(void *stamp)
{
	code_tag_time_stats_finish(*(uint64_t *)stamp, "other_thread");
	return NULL;
}

static void stamps(void)
{
	code_tag_time_stats_start(t);
	uint64_t before = t, now = code_tag_time_stats_now();

	check(t && now > t);
	for (int i = 0; i < 2; i++)
		code_tag_time_stats_finish(t, "twice");
	check(t == before);
	in_thread(finish_for_another, &t, NULL);
	code_tag_time_stats_finish(now, "now");
	t = 0;
	code_tag_time_stats_finish(t, "never");
}

static void *pair_while_cancelled(void *result)
{
	pthread_cancel(pthread_self());
	pair();
	return result;
}

static void cancelled(void)
{
	in_thread(pair_while_cancelled, line, line);
}

static void *pair_among_many(void *unused)
{
	pair();
	pthread_barrier_wait(&all_there);
	pair();
	return unused;
}

static void threads(void)
{
	/* To map and unmap each stack would take an emulated guest most of a minute. */
	static char stacks[THREADS][128 << 10];
	static pthread_t all[THREADS];
	pthread_attr_t own_stack;

	check(!prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0));
	pthread_attr_init(&own_stack);
	pthread_barrier_init(&all_there, NULL, THREADS);
	for (int i = 0; i < THREADS; i++) {
		check(!pthread_attr_setstack(&own_stack, stacks[i], sizeof(stacks[i])));
		check(!pthread_create(&all[i], &own_stack, pair_among_many, NULL));
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(all[i], NULL);
}

/* It waits once after an inner request, and once after its finish but within its block. */
static void inside(void)
{
	code_tag_time_stats_start(t);
	pair();
	prompt();
	code_tag_time_stats_finish(t, "inside");
	prompt();
}

static void returns(void)
{
	code_tag_time_stats_start(t);
	if (t)
		return;
	code_tag_time_stats_finish(t, "never");
}

static __attribute__((noinline)) void maybe_jump(bool really)
{
	code_tag_time_stats_start(t);
	if (really)
		longjmp(jump, 1);
	code_tag_time_stats_finish(t, "after_jump");
}

static void jumps(void)
{
	if (!setjmp(jump))
		maybe_jump(true);
}

static void jumps_and_repeats(void)
{
	if (!setjmp(jump))
		maybe_jump(true);
	maybe_jump(false);
}

static void jumps_further_out(void)
{
	if (!setjmp(jump))
		maybe_jump(true);
	code_tag_time_stats_start(t);
	code_tag_time_stats_finish(t, "after_jump");
}

/* The child waits once, and then plays "inside". */
static void forks(void)
{
	code_tag_time_stats_start(t);
	pid_t child = fork();
	int status;

	if (!child) {
		pair();
		waits();
		inside();
	}
	code_tag_time_stats_finish(t, "forks");
	if (!child)
		_exit(0);
	check(waitpid(child, &status, 0) == child && !status);
}

static void execs(void)
{
	code_tag_time_stats_start(t);
	execl("/proc/self/exe", "scenes", NULL);
	code_tag_time_stats_finish(t, "never");
}

static void closes_all(void)
{
	closefrom(3);
}

static void reuses_all(void)
{
	struct stat ours, now;
	int ends[2];

	closes_all();
	check(!pipe(ends) && !fstat(ends[0], &ours));
	for (int fd = ends[1] + 1; fd < REUSED; fd++)
		check(dup(ends[0]) == fd);
	pairs();
	for (int fd = ends[0]; fd < REUSED; fd++)
		check(!fstat(fd, &now) && now.st_ino == ours.st_ino && !fcntl(fd, F_GETFD));
}

static void abandon_labelled(void)
{
	code_tag_time_stats_start(t);
	code_tag_time_stats_label(t, "abandoned");
}

static void labels(void)
{
	char text[300] = "outer";

	code_tag_time_stats_start(outer);
	code_tag_time_stats_label(outer, text);
	memset(text, 'x', sizeof(text) - 1);
	code_tag_time_stats_start(middle);
	code_tag_time_stats_label(middle, "replaced");
	code_tag_time_stats_label(middle, text);
	for (int i = 0; i < 20; i++) {
		pair();
		abandon_labelled();
	}
	code_tag_time_stats_start(bare);
	code_tag_time_stats_start(removed);
	code_tag_time_stats_label(removed, "removed");
	code_tag_time_stats_label(removed, NULL);
	usleep(1000);
	code_tag_time_stats_finish(removed, "label_removed");
	code_tag_time_stats_finish(middle, "label_long");
	code_tag_time_stats_finish(bare, "label_bare");
	code_tag_time_stats_finish(outer, "label_outer");
	code_tag_time_stats_finish(outer, "label_again");
}

/* More than there is room for. */
static void overlapping_labels(void)
{
	uint64_t stamp[12];

	code_tag_time_stats_start(outer);
	code_tag_time_stats_label(outer, "outer");
	for (size_t i = 0; i < ARRAY_SIZE(stamp); i++) {
		stamp[i] = code_tag_time_stats_now();
		code_tag_time_stats_label(stamp[i], (char[]){ 'a' + i, '\0' });
	}
	usleep(1000);
	for (size_t i = 0; i < ARRAY_SIZE(stamp); i++)
		code_tag_time_stats_finish(stamp[i], "overlapping");
	code_tag_time_stats_finish(outer, "overlapping");
}

#define SCENE(function)	{ #function, function }

static const struct {
	const char *name;
	void (*play)(void);
} scenes[] = {
	SCENE(pairs), SCENE(two_seconds), SCENE(stamps), SCENE(cancelled), SCENE(threads),
	SCENE(inside), SCENE(returns), SCENE(throws), SCENE(jumps), SCENE(jumps_and_repeats),
	SCENE(jumps_further_out), SCENE(forks), SCENE(execs), SCENE(closes_all),
	SCENE(reuses_all), SCENE(labels), SCENE(overlapping_labels), SCENE(waits),
};

int main(void)
{
	while (prompt()) {
		size_t i = 0;

		while (strcmp(line, scenes[i].name))
			check(++i < ARRAY_SIZE(scenes));
		scenes[i].play();
	}
	return 0;
}
