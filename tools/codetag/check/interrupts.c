// SPDX-License-Identifier: GPL-2.0
/* Scenes whose events a program can bring about and count, but cannot make long. */
#include <ctype.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "check/expect.h"
#include "util/lines.h"
#include "util/text.h"

#define ROUNDS 8

/* A line of /proc/interrupts or /proc/softirqs. */
struct source_count {
	struct label key, last_word;
	u64 count;
};

struct source_counts {
	struct source_count *list;
	size_t count;
};

static struct source_counts read_counts(struct stage *stage, const char *path)
{
	struct source_counts counts = {};
	struct lines lines;

	if (lines_open(&lines, path))
		give_up(stage, "%s", failure());
	while (lines_next(&lines) > 0) {
		const char *at = strchr(lines.text, ':'), *end;
		struct source_count *source;
		u64 on_cpu;

		if (!at)
			continue;
		source = push(counts.list, counts.count);
		*source = (struct source_count){
			label_of("%.*s", (int)(at - lines.text), lines.text),
			label_of("%s", strrchr(lines.text, ' ') ? strrchr(lines.text, ' ') + 1 : "")
		};
		for (at++; (end = scan_u64(skip_blanks(at), &on_cpu)); at = end)
			source->count += on_cpu;
	}
	lines_close(&lines);
	return counts;
}

/* Notes the source that fires the most during @provoke: a numbered one, or else @key. */
static void count_during(struct stage *stage, const char *path, const char *key, part_t provoke)
{
	struct source_counts earlier = read_counts(stage, path), later;

	provoke(stage);
	later = read_counts(stage, path);
	for (size_t i = 0; i < min_u64(earlier.count, later.count); i++) {
		const struct source_count *source = &later.list[i];
		u64 growth = sub_sat(source->count, earlier.list[i].count);

		if (growth > stage->count && streq(source->key.text, earlier.list[i].key.text) &&
		    (key ? streq(source->key.text, key) : isdigit(*source->key.text))) {
			stage->count = growth;
			stage->object = key ? source->key : source->last_word;
		}
	}
	free(earlier.list);
	free(later.list);
	if (stage->count < 2)
		give_up(stage, "%s", key ? "no timer's softirq ran" : "no device interrupted");
}

static int expect_count(struct take *take, const struct tally *sum, u64 least)
{
	u64 most_ns = monotonic_ns() - take->began_ns;

	if (sum->count < least)
		return fail("there were at least %llu, and the kernel says %llu", least,
			    sum->count);
	if (!sum->total || sum->max > most_ns)
		return fail("all was over in %s, and the kernel says that the longest took %s",
			    format_duration(most_ns).text, format_duration(sum->max).text);
	strbuf_printf(take->text, ": %llu, up to %s", sum->count, format_duration(sum->max).text);
	return 0;
}

/* A handler's name may have spaces, and may have been cut. Some runs may still be under way. */
static int judge_handler(struct take *take)
{
	const char *name = take->stage->object.text;
	struct strbuf word = {};
	struct tally sum;
	int ret;

	text_escape(&word, name, strnlen(name, 16), "");
	sum = sum_rows(take, strbuf_text(&word));
	ret = expect_count(take, &sum, take->stage->count / 2);
	if (ret)
		set_failure("%s, for %s", failure(), strbuf_text(&word));
	strbuf_printf(take->text, ", of %s", strbuf_text(&word));
	strbuf_release(&word);
	return ret;
}

/* Most disks answer with an interrupt. If this one does not, another device may. */
static void read_own_program(struct stage *stage)
{
	static char block[4096] __attribute((aligned(4096)));
	int fd = open("/proc/self/exe", O_RDONLY | O_DIRECT | O_CLOEXEC);

	for (int i = 0; i < ROUNDS; i++)
		if (pread(fd, block, sizeof(block), 0) < 0)
			usleep(10000);
}

static void count_interrupts(struct stage *stage)
{
	count_during(stage, "/proc/interrupts", NULL, read_own_program);
}

const struct scene scene_hardirq = {
	.name = "hardirq",
	.planted = "a device's interrupts",
	.kind = "hardirq",
	.of_no_task = true,
	.parts = { count_interrupts },
	.judge = judge_handler,
};

/* A socket's time-out is a timer of the wheel, which a softirq runs. */
static void time_out(struct stage *stage)
{
	struct timeval timeout = { .tv_usec = 1000 };
	int ends[2];
	char byte;

	insist(stage, !socketpair(AF_UNIX, SOCK_STREAM, 0, ends) &&
	       !setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)),
	       "making a socket");
	for (int i = 0; i < ROUNDS; i++)
		recv(ends[0], &byte, 1, 0);
}

static void count_softirqs(struct stage *stage)
{
	count_during(stage, "/proc/softirqs", "TIMER", time_out);
}

const struct scene scene_softirq = {
	.name = "softirq",
	.planted = "time-outs",
	.kind = "softirq",
	.of_no_task = true,
	.parts = { count_softirqs },
	.judge = judge_handler,
};

/* Each sleep has a timer, and starts that with interrupts and preemption off. */
static void sleep_precisely(struct stage *stage)
{
	prctl(PR_SET_TIMERSLACK, 1);
	for (int i = 0; i < ROUNDS; i++) {
		u64 switches = count_switches();

		usleep(2000);
		stage->count += count_switches() > switches;
	}
}

static int judge_sleeps(struct take *take)
{
	struct tally sum = sum_rows(take, "");

	return expect_count(take, &sum, take->stage->count);
}

const struct scene scene_timer = {
	.name = "timer",
	.planted = "the timers of sleeps",
	.kind = "timer",
	.parts = { sleep_precisely },
	.judge = judge_sleeps,
};

#define SECTIONS_OF(name_of_kind) {		\
	.name = (name_of_kind),			\
	.planted = "the sections of sleeps",	\
	.kind = (name_of_kind),			\
	.parts = { sleep_precisely },		\
	.judge = judge_sleeps,			\
}

const struct scene scene_irqsoff = SECTIONS_OF("irqsoff");
const struct scene scene_preemptoff = SECTIONS_OF("preemptoff");
const struct scene scene_critical = SECTIONS_OF("critical");
