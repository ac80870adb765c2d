// SPDX-License-Identifier: GPL-2.0
/* The scene in which a task reclaims memory. It takes only its own, and needs no swap. */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "check/cgroups.h"
#include "check/expect.h"

#define GIVEN_BYTES	(16UL << 20)
#define TAKEN		"8M"

static u64 cpu_time_ns(void)
{
	struct timespec used;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return used.tv_sec * NSEC_PER_SEC + used.tv_nsec;
}

static void reclaim_own_pages(struct stage *stage)
{
	int fd = open(cgroup_file(LATE_CGROUP, "memory.reclaim").text, O_WRONLY | O_CLOEXEC);
	char *pages = mmap(NULL, GIVEN_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			   -1, 0);
	u64 used;

	insist(stage, fd >= 0, "opening memory.reclaim");
	insist(stage, pages != MAP_FAILED, "mmap");
	/* Huge pages would go in no time. */
	madvise(pages, GIVEN_BYTES, MADV_NOHUGEPAGE);
	for (size_t at = 0; at < GIVEN_BYTES; at += getpagesize())
		pages[at] = 1;
	insist(stage, !madvise(pages, GIVEN_BYTES, MADV_FREE), "madvise");

	stall_begin(stage);
	used = cpu_time_ns();
	insist(stage, write(fd, TAKEN, strlen(TAKEN)) > 0, "writing memory.reclaim");
	/* The call does little else. */
	stage->least_ns = (cpu_time_ns() - used) / 3;
	stall_end(stage);
}

static int judge_reclaim(struct take *take)
{
	const struct stage *stage = take->stage;

	return expect_length(take, sum_rows(take, "class:memcg").total, stage->least_ns,
			     stage->after - stage->before);
}

const struct scene scene_reclaim = {
	.name = "reclaim",
	.planted = "a task frees " TAKEN " of its cgroup",
	.kind = "reclaim",
	.controller = "memory",
	.parts = { reclaim_own_pages },
	.judge = judge_reclaim,
};
