// SPDX-License-Identifier: GPL-2.0
/*
 * A pretend cache in front of a slow device, with each kind of annotation:
 *
 *	scripts/vm --module samples/codetag -- sh -c \
 *		'insmod $MODULES/codetag_sample.ko && grep sample /proc/latency_stats'
 */
#include <linux/codetag_time_stats.h>
#include <linux/completion.h>
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/workqueue.h>

static unsigned int lookups = 200;
module_param(lookups, uint, 0444);
MODULE_PARM_DESC(lookups, "How many lookups to time at load");

struct sample_request {
	struct work_struct work;
	struct completion done;
	u64 queued;
	unsigned int device_us;
};

static void sample_serve(struct work_struct *work)
{
	struct sample_request *request = container_of(work, struct sample_request, work);

	/* This span began in another function and another task. */
	code_tag_time_stats_finish(request->queued, "queued");

	fsleep(request->device_us);
	/* A duration that something else measured, such as a device. */
	code_tag_time_stats_record((s64)request->device_us * NSEC_PER_USEC, "device");
	complete(&request->done);
}

static void sample_fetch(unsigned int key)
{
	code_tag_time_stats_scope();
	struct sample_request request = { .device_us = 500 + 10 * (key % 200) };

	init_completion(&request.done);
	INIT_WORK_ONSTACK(&request.work, sample_serve);
	request.queued = code_tag_time_stats_now();
	schedule_work(&request.work);

	/* A wait gets its row without any annotation. */
	wait_for_completion(&request.done);
	flush_work(&request.work);
	destroy_work_on_stack(&request.work);
}

static void sample_lookup(unsigned int key)
{
	code_tag_time_stats_start(t);

	if (key % 10) {
		udelay(5);
		code_tag_time_stats_finish(t, "hit");
		return;
	}
	sample_fetch(key);
	code_tag_time_stats_finish(t, "miss");
}

static int __init sample_init(void)
{
	unsigned int key;

	for (key = 0; key < lookups; key++)
		sample_lookup(key);
	return 0;
}
module_init(sample_init);

/* Without an exit function the module could not be unloaded. */
static void __exit sample_exit(void)
{
}
module_exit(sample_exit);

MODULE_DESCRIPTION("Sample of latency statistics by callsite");
MODULE_LICENSE("GPL");
