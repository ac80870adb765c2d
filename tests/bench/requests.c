// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: requests METHOD COUNT
 *
 * Makes COUNT requests, five times over, and prints the nanoseconds of each round.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sdt.h>
#include <time.h>
#include <unistd.h>

#include <codetag.h>

#define noipa	__attribute__((noipa))

/* An instruction that a probe need not step over. */
#define work()	({ asm volatile("nop"); })

noipa void untimed(void)
{
	work();
}

noipa void function(void)
{
	work();
}

static noipa void pair(void)
{
	code_tag_time_stats_start(t);
	work();
	code_tag_time_stats_finish(t, "pair");
}

static noipa void labelled(void)
{
	code_tag_time_stats_start(t);
	code_tag_time_stats_label(t, "4bf92f3577b34da6a3ce929d0e0e4736");
	work();
	code_tag_time_stats_finish(t, "labelled");
}

static noipa void marks(void)
{
	DTRACE_PROBE(bench, start);
	work();
	DTRACE_PROBE(bench, done);
}

static noipa void sleeps(void)
{
	code_tag_time_stats_start(t);
	usleep(1);
	code_tag_time_stats_finish(t, "sleeps");
}

static long long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void measure(void (*run)(void), int count)
{
	/* A row finds its storage and turns hot before the rounds that count. */
	for (int round = -2; round < 5; round++) {
		long long began = now_ns();

		for (int i = 0; i < (round < 0 ? 3000 : count); i++)
			run();
		if (round < 0)
			usleep(300000);
		else
			printf("%d %lld\n", count, now_ns() - began);
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} methods[] = {
		{ "untimed", untimed }, { "function", function }, { "pair", pair },
		{ "labelled", labelled }, { "marks", marks }, { "sleeps", sleeps },
	};

	for (size_t i = 0; argc == 3 && i < sizeof(methods) / sizeof(*methods); i++) {
		if (!strcmp(argv[1], methods[i].name)) {
			measure(methods[i].run, atoi(argv[2]));
			return 0;
		}
	}
	errx(2, "usage: requests METHOD COUNT");
}
