// SPDX-License-Identifier: GPL-2.0
/* Scenes in which a task waits for a CPU. */
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "check/cgroups.h"
#include "check/expect.h"

/* About a time slice, so the CPU's other tasks wait no longer than they are used to. */
#define SPIN_NS		(4 * NSEC_PER_MSEC)
#define LEAST_SPIN_NS	(SPIN_NS / 2)
#define MOST_DOUBLINGS	4
#define QUOTA		"2000 20000"
#define LEAST_THROTTLED_NS (4 * NSEC_PER_MSEC)

static void pin(struct stage *stage, pid_t pid, int cpu)
{
	cpu_set_t *set = must(CPU_ALLOC(cpu + 1));
	size_t size = CPU_ALLOC_SIZE(cpu + 1);

	CPU_ZERO_S(size, set);
	CPU_SET_S(cpu, size, set);
	insist(stage, !sched_setaffinity(pid, size, set), "sched_setaffinity");
	CPU_FREE(set);
}

/*
 * The lowest real-time priorities fix who runs when, however busy the CPU is. Where they are
 * refused, the order is a matter of chance, and keep_cpu() tells whether it came right.
 */
static void share_a_cpu(struct stage *stage)
{
	int cpu = sched_getcpu();

	for (int role = ROLE_LATE; role <= ROLE_CULPRIT; role++) {
		struct sched_param priority = { .sched_priority = 1 + role };

		pin(stage, stage->pids[role], cpu);
		if (sched_setscheduler(stage->pids[role], SCHED_FIFO, &priority) &&
		    role == ROLE_LATE)
			sched_setscheduler(stage->pids[role], SCHED_BATCH, &(struct sched_param){});
	}
	stage->cue = CUE_HELD;
}

/* Only the time counts in which the culprit has not once left the CPU since it had @switches. */
static void keep_cpu(struct stage *stage, u64 switches)
{
	/* On a slow machine, the switches around a short spin outweigh it. */
	u64 spin_ns = SPIN_NS << min_u64(stage_retakes, MOST_DOUBLINGS);
	u64 from = monotonic_ns(), now = from;

	while (count_switches() == switches) {
		stage->least_ns = now - from;
		if (stage->least_ns >= spin_ns)
			break;
		now = monotonic_ns();
	}
}

static void end_wait_for_cpu(struct stage *stage)
{
	stall_end(stage);
	if (stage->least_ns < max_u64(LEAST_SPIN_NS, (stage->after - stage->before) * 6 / 10))
		give_up(stage, "other tasks had too much of the CPU");
}

static int judge_rival(struct take *take)
{
	const struct outlier *event = expect_event(take);

	return !event ? -1 : expect_text(take, "blame", event->blame, CULPRIT_BLAME) ?:
	       expect_account(take, event, CULPRIT_BLAME, take->stage->least_ns * 9 / 10);
}

static int make_bell(struct take *take)
{
	take->stage->fds[0] = eventfd(0, EFD_CLOEXEC);
	return take->stage->fds[0] < 0 ? fail("cannot make an eventfd: %s", strerror(errno)) : 0;
}

static void await_bell(struct stage *stage)
{
	eventfd_t value;

	await_cue(stage, CUE_HELD);
	stage->cue = CUE_WANTED;
	insist(stage, !eventfd_read(stage->fds[0], &value), "read");
	end_wait_for_cpu(stage);
}

static void ring_and_spin(struct stage *stage)
{
	u64 switches;

	share_a_cpu(stage);
	await_cue(stage, CUE_WANTED);
	await_sleep(stage, ROLE_LATE, 'S');
	switches = count_switches();
	stage->before = monotonic_ns();
	insist(stage, !eventfd_write(stage->fds[0], 1), "write");
	keep_cpu(stage, switches);
}

const struct scene scene_wakeup = {
	.name = "wakeup",
	.planted = "its waker keeps the CPU",
	.kind = "wakeup",
	.threshold_ns = LEAST_SPIN_NS * 3 / 4,
	.prepare = make_bell,
	.parts = { await_bell, ring_and_spin },
	.judge = judge_rival,
};

static void spin_until_preempted(struct stage *stage)
{
	u64 now, deadline;

	await_cue(stage, CUE_HELD);
	stall_begin(stage);
	deadline = stage->before + 5 * SPIN_NS * (1 + stage_retakes);
	while (now = monotonic_ns(), stage->cue == CUE_WANTED && now < deadline)
		stage->before = now;
	end_wait_for_cpu(stage);
}

static void preempt_and_spin(struct stage *stage)
{
	unsigned int wanted = CUE_WANTED;
	u64 switches;

	share_a_cpu(stage);
	await_cue(stage, CUE_WANTED);
	switches = count_switches();
	if (atomic_compare_exchange_strong(&stage->cue, &wanted, CUE_STALLED))
		keep_cpu(stage, switches);
}

const struct scene scene_preempted = {
	.name = "preempted",
	.planted = "a rival takes the CPU",
	.kind = "preempted",
	.threshold_ns = LEAST_SPIN_NS * 3 / 4,
	.parts = { spin_until_preempted, preempt_and_spin },
	.judge = judge_rival,
};

static int set_quota(struct take *take)
{
	struct filename stat = cgroup_file(QUOTA_CGROUP, "cpu.stat");

	take->stage->fds[0] = open(stat.text, O_RDONLY | O_CLOEXEC);
	return cgroup_write(QUOTA_CGROUP, "cpu.max", QUOTA);
}

static u64 read_throttled_ns(struct stage *stage)
{
	static const char key[] = "\nthrottled_usec ";
	char text[1024] = "";
	const char *found;

	insist(stage, pread(stage->fds[0], text, sizeof(text) - 1, 0) > 0, "reading cpu.stat");
	found = strstr(text, key);
	return found ? strtoull(found + strlen(key), NULL, 10) * NSEC_PER_USEC : 0;
}

/* Asking for its CPU time has the quota charged at once, so no debt builds up until a tick. */
static void spin_until_throttled(struct stage *stage)
{
	u64 began, switches, throttled;
	struct timespec used;

	pin(stage, 0, sched_getcpu());
	began = monotonic_ns();
	switches = count_switches();
	throttled = read_throttled_ns(stage);
	for (;;) {
		u64 next_began = monotonic_ns(), next_switches = count_switches();
		u64 next_throttled = read_throttled_ns(stage);

		if (next_throttled - throttled >= LEAST_THROTTLED_NS &&
		    count_switches() == switches + 1) {
			stage->before = began;
			/* The two do not start their clocks at the same step of a throttling. */
			stage->least_ns = (next_throttled - throttled) * 9 / 10;
			stall_end(stage);
			return;
		}
		began = next_began;
		switches = next_switches;
		throttled = next_throttled;
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	}
}

static int judge_quota(struct take *take)
{
	const struct outlier *event = expect_event(take);
	bool is_right;

	if (!event)
		return -1;
	is_right = cgroup_is_named(QUOTA_CGROUP, after_prefix(or_empty(event->blame), "quota:"));
	return expect_text(take, "blame", event->blame,
			   is_right ? event->blame : "quota:" QUOTA_CGROUP) ?:
	       expect_account(take, event, event->blame, take->stage->least_ns / 2);
}

const struct scene scene_throttled = {
	.name = "throttled",
	.planted = "a cgroup uses up its quota",
	.kind = "throttled",
	.threshold_ns = LEAST_THROTTLED_NS * 3 / 4,
	.controller = "cpu",
	.cgroup = QUOTA_CGROUP,
	.prepare = set_quota,
	.parts = { spin_until_throttled },
	.judge = judge_quota,
};
