// SPDX-License-Identifier: GPL-2.0
/* Writing a word to /proc/tool_test plays a scene of known shape, in the writer's task. */
#include <linux/codetag_time_stats.h>
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/proc_fs.h>
#include <linux/sched.h>
#include <linux/string.h>
#include <linux/wait.h>

#define RECURSION_DEPTH	50
#define SPIN_MS		20
#define NAP_MS		100
#define FLOOD_EVENTS	20000

static DECLARE_WAIT_QUEUE_HEAD(queue);
static bool released;

static void known(void)
{
	for (int i = 0; i < 100; i++)
		code_tag_time_stats_record(i ? NSEC_PER_USEC : 4LL * NSEC_PER_SEC, "known");
}

static void spin(void)
{
	u64 end = ktime_get_ns() + SPIN_MS * NSEC_PER_MSEC;

	code_tag_time_stats_scope("spin");

	while (ktime_get_ns() < end + NSEC_PER_MSEC)
		cpu_relax();
}

static noinline void nap(void)
{
	wait_event_timeout(queue, false, msecs_to_jiffies(NAP_MS));
	/* Not a tail call, so that the function is in the stack. */
	barrier();
}

static void migrate(void)
{
	int cpu;

	code_tag_time_stats_scope("migrate");

	for_each_online_cpu(cpu) {
		set_cpus_allowed_ptr(current, cpumask_of(cpu));
		code_tag_time_stats_record(0, "arrived");
	}
	set_cpus_allowed_ptr(current, cpu_possible_mask);
}

static void recurse(int depth)
{
	code_tag_time_stats_scope("recurse");

	if (depth > 1)
		recurse(depth - 1);
}

/* The first return leaves a start without its finish. */
static void return_early(int how)
{
	code_tag_time_stats_scope("scope");
	code_tag_time_stats_start(stamp);

	if (how)
		return;
	code_tag_time_stats_finish(stamp, "finished");
}

static void tree(void)
{
	code_tag_time_stats_scope("outer");

	spin();
	nap();
	migrate();
	return_early(1);
	return_early(0);
	recurse(RECURSION_DEPTH);
}

/* With no chance for the reader to run, on one CPU too. */
static void flood(void)
{
	preempt_disable();
	for (int i = 0; i < FLOOD_EVENTS; i++)
		code_tag_time_stats_record(0, "flood");
	preempt_enable();
}

static void hang(void)
{
	wait_event_killable(queue, READ_ONCE(released));
	WRITE_ONCE(released, false);
}

static void release(void)
{
	WRITE_ONCE(released, true);
	wake_up_all(&queue);
}

static const struct {
	const char *name;
	void (*play)(void);
} scenes[] = {
	{ "known", known }, { "nap", nap }, { "tree", tree }, { "flood", flood },
	{ "hang", hang }, { "release", release },
};

static ssize_t play_scene(struct file *file, const char __user *user, size_t size, loff_t *pos)
{
	char word[16] = "";

	if (copy_from_user(word, user, min(size, sizeof(word) - 1)))
		return -EFAULT;
	for (int i = 0; i < ARRAY_SIZE(scenes); i++) {
		if (sysfs_streq(word, scenes[i].name)) {
			scenes[i].play();
			return size;
		}
	}
	return -EINVAL;
}

static const struct proc_ops scene_ops = { .proc_write = play_scene };

static int __init tool_test_init(void)
{
	return proc_create("tool_test", 0200, NULL, &scene_ops) ? 0 : -ENOMEM;
}
module_init(tool_test_init);

static void __exit tool_test_exit(void)
{
	remove_proc_entry("tool_test", NULL);
}
module_exit(tool_test_exit);

MODULE_DESCRIPTION("Spans and waits of known shape, for the tests of the codetag tool");
MODULE_LICENSE("GPL");
