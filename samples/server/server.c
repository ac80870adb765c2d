// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Usage: server [SECONDS]
 *
 * A server that makes up its own queries. Nearly all take microseconds, but now and then a
 * few take 200 ms. It prints the trace ids of those, and "codetag why" says what held them up.
 */
#include <err.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include <codetag.h>

#define WORKERS		4
#define ENTRIES		4096
#define REBUILD_MS	200
#define SLOW_MS		100

/* As if each had a file of its own, like the parts of a real server. */
#define noinline	__attribute__((noinline))

static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t *cache;
static atomic_uint served;
static atomic_bool stopping;

static long long now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

static uint64_t scramble(uint64_t value)
{
	return (value ^ value >> 29) * 0x9e3779b97f4a7c15 + 1;
}

static uint64_t *new_cache(void)
{
	uint64_t *entries = calloc(ENTRIES, sizeof(*entries));

	if (!entries)
		err(1, "no memory for the cache");
	return entries;
}

/* The mistake: it computes the new entries while it holds the lock. */
static noinline void rebuild_cache(void)
{
	long long until;
	uint64_t *old;

	pthread_mutex_lock(&cache_lock);
	old = cache;
	cache = new_cache();
	for (until = now_ms() + REBUILD_MS; now_ms() < until;)
		for (int i = 0; i < ENTRIES; i++)
			cache[i] = scramble(cache[i] + old[i] + i);
	pthread_mutex_unlock(&cache_lock);
	free(old);
}

static noinline uint64_t lookup(uint64_t key)
{
	uint64_t value;

	pthread_mutex_lock(&cache_lock);
	value = cache[key % ENTRIES];
	pthread_mutex_unlock(&cache_lock);
	return value;
}

static noinline uint64_t serve(uint64_t key, const char *trace_id)
{
	uint64_t value;

	code_tag_time_stats_start(t);
	code_tag_time_stats_label(t, trace_id);
	value = lookup(key);
	code_tag_time_stats_finish(t, "query");
	return value;
}

static void *work(void *unused)
{
	uint64_t answer = 0;

	while (!stopping) {
		long long began = now_ms(), took;
		char trace_id[32];

		snprintf(trace_id, sizeof(trace_id), "trace-%d-%u", getpid(), ++served);
		answer = serve(scramble(answer), trace_id);
		took = now_ms() - began;
		if (took >= SLOW_MS)
			printf("%s took %lld ms\n", trace_id, took);
		usleep(5000);
	}
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t workers[WORKERS];
	char *end = "";
	long seconds = argc > 1 ? strtol(argv[1], &end, 10) : 10;

	if (argc > 2 || *end || seconds < 1)
		errx(2, "usage: server [SECONDS]");
	setvbuf(stdout, NULL, _IOLBF, 0);
	cache = new_cache();
	for (int i = 0; i < WORKERS; i++)
		if (pthread_create(&workers[i], NULL, work, NULL))
			errx(1, "cannot start a worker");

	for (long second = 0; second < seconds; second++) {
		usleep((1000 - REBUILD_MS) * 1000);
		if (second % 2)
			usleep(REBUILD_MS * 1000);
		else
			rebuild_cache();
	}

	stopping = true;
	for (int i = 0; i < WORKERS; i++)
		pthread_join(workers[i], NULL);
	printf("served %u queries\n", served);
	return 0;
}
