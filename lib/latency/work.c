// SPDX-License-Identifier: GPL-2.0
/* Gets from any context, NMI and the runqueue lock included, to a worker. */
#include <linux/cpumask.h>
#include <linux/latency_pool.h>
#include <linux/smp.h>

static struct workqueue_struct *work_queue __read_mostly;

/**
 * latency_work_init() - make the queue that work runs on
 *
 * It is unbound, so that a CPU that records flat out starves none.
 *
 * Return: 0 or -ENOMEM.
 */
int latency_work_init(void)
{
	work_queue = alloc_workqueue("latency_works", WQ_UNBOUND, 0);
	return work_queue ? 0 : -ENOMEM;
}

/**
 * latency_work_exit() - undo latency_work_init(), once all work is stopped
 */
void latency_work_exit(void)
{
	destroy_workqueue(work_queue);
}

void latency_work_relay(struct irq_work *relay)
{
	struct latency_work *work = container_of(relay, struct latency_work, relay);

	mod_delayed_work(work_queue, &work->work, work->delay);
}

/**
 * latency_work_ask() - have work run, unless it is about to
 * @work: the work
 *
 * Context: any, with preemption off.
 */
void latency_work_ask(struct latency_work *work)
{
	/* An offline CPU would sit on the request, and so block all others. */
	if (atomic_read(&work->asked) || !cpu_online(raw_smp_processor_id()))
		return;
	if (!atomic_xchg(&work->asked, 1))
		irq_work_queue(&work->relay);
}

/**
 * latency_work_start() - accept new requests; the first step of work
 * @work: the work
 */
void latency_work_start(struct latency_work *work)
{
	/* Fully ordered, as in latency_work_ask(): the work sees why it was asked. */
	atomic_xchg(&work->asked, 0);
}

/**
 * latency_work_repeat() - run work again without being asked
 * @work: the work
 * @delay: jiffies until then; a request brings it forward
 */
void latency_work_repeat(struct latency_work *work, unsigned long delay)
{
	queue_delayed_work(work_queue, &work->work, delay);
}

/**
 * latency_work_stop() - wait for work, and drop what was asked of it
 * @work: work that nobody asks for any more
 */
void latency_work_stop(struct latency_work *work)
{
	irq_work_sync(&work->relay);
	cancel_delayed_work_sync(&work->work);
	atomic_set(&work->asked, 0);
}
