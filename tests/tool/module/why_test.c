// SPDX-License-Identifier: GPL-2.0
/* Writing "SCENE [NUMBER]" to /proc/why_test makes the writer hold a mutex, or wait. */
#include <linux/completion.h>
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/proc_fs.h>
#include <linux/sched.h>
#include <linux/string.h>
#include <linux/workqueue.h>

static struct side {
	struct mutex lock;	/* protects nothing */
	struct completion held;
} sides[2];

static int take(struct side *side)
{
	if (mutex_lock_killable(&side->lock))
		return -EINTR;
	complete_all(&side->held);
	return 0;
}

static int reset(unsigned int unused)
{
	for (int i = 0; i < ARRAY_SIZE(sides); i++)
		reinit_completion(&sides[i].held);
	return 0;
}

static noinline int hold_asleep(unsigned int ms)
{
	if (take(sides))
		return -EINTR;
	msleep(ms);
	mutex_unlock(&sides->lock);
	return 0;
}

/* With the least claim to the last CPU. */
static int hold_at_work(unsigned int ms)
{
	if (take(sides))
		return -EINTR;
	set_cpus_allowed_ptr(current, cpumask_of(cpumask_last(cpu_online_mask)));
	set_user_nice(current, MAX_NICE);
	while (ms--) {
		mdelay(1);
		cond_resched();
	}
	mutex_unlock(&sides->lock);
	return 0;
}

static noinline int queue_up(unsigned int index)
{
	struct side *side = &sides[index % 2];

	if (wait_for_completion_interruptible(&side->held) || mutex_lock_killable(&side->lock))
		return -EINTR;
	mutex_unlock(&side->lock);
	return 0;
}

/* Until one of the two is killed. */
static noinline int deadlock(unsigned int index)
{
	struct side *side = &sides[index % 2];
	int ret;

	if (take(side))
		return -EINTR;
	ret = queue_up(index + 1);
	mutex_unlock(&side->lock);
	return ret;
}

static unsigned int nap_ms;

static void nap_at_work(struct work_struct *work)
{
	msleep(READ_ONCE(nap_ms));
}

static DECLARE_WORK(nap, nap_at_work);

static noinline int defer(unsigned int ms)
{
	WRITE_ONCE(nap_ms, ms);
	schedule_work(&nap);
	flush_work(&nap);
	return 0;
}

static const struct {
	const char *name;
	int (*play)(unsigned int number);
} scenes[] = {
	{ "reset", reset }, { "sleep", hold_asleep }, { "work", hold_at_work },
	{ "queue", queue_up }, { "deadlock", deadlock }, { "defer", defer },
};

static ssize_t play_scene(struct file *file, const char __user *user, size_t size, loff_t *pos)
{
	char text[32] = "", word[16];
	unsigned int number = 0;

	if (copy_from_user(text, user, min(size, sizeof(text) - 1)))
		return -EFAULT;
	if (sscanf(text, "%15s %u", word, &number) < 1)
		return -EINVAL;
	for (int i = 0; i < ARRAY_SIZE(scenes); i++)
		if (!strcmp(word, scenes[i].name))
			return scenes[i].play(number) ?: size;
	return -EINVAL;
}

static const struct proc_ops scene_ops = { .proc_write = play_scene };

static int __init why_test_init(void)
{
	for (int i = 0; i < ARRAY_SIZE(sides); i++) {
		mutex_init(&sides[i].lock);
		init_completion(&sides[i].held);
	}
	return proc_create("why_test", 0200, NULL, &scene_ops) ? 0 : -ENOMEM;
}
module_init(why_test_init);

static void __exit why_test_exit(void)
{
	remove_proc_entry("why_test", NULL);
}
module_exit(why_test_exit);

MODULE_DESCRIPTION("Queues and a deadlock, for the tests of codetag why");
MODULE_LICENSE("GPL");
