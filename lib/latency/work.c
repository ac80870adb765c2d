// SPDX-License-Identifier: GPL-2.0
/* Gets from any context, NMI and the runqueue lock included, to a worker. */
#include <linux/cpumask.h>
#include <linux/latency_pool.h>
#include <linux/smp.h>

static struct workqueue_struct *job_queue __read_mostly;

/**
 * latency_jobs_init() - make the queue that jobs run on
 *
 * It is unbound, so that a CPU that records flat out starves no job.
 *
 * Return: 0 or -ENOMEM.
 */
int latency_jobs_init(void)
{
	job_queue = alloc_workqueue("latency_jobs", WQ_UNBOUND, 0);
	return job_queue ? 0 : -ENOMEM;
}

/**
 * latency_jobs_exit() - undo latency_jobs_init(), once all jobs are stopped
 */
void latency_jobs_exit(void)
{
	destroy_workqueue(job_queue);
}

void latency_job_relay(struct irq_work *relay)
{
	struct latency_job *job = container_of(relay, struct latency_job, relay);

	mod_delayed_work(job_queue, &job->work, job->delay);
}

/**
 * latency_job_ask() - have a job run, unless it is about to
 * @job: the job
 *
 * Context: any, with preemption off.
 */
void latency_job_ask(struct latency_job *job)
{
	/* An offline CPU would sit on the request, and so block all others. */
	if (atomic_read(&job->asked) || !cpu_online(raw_smp_processor_id()))
		return;
	if (!atomic_xchg(&job->asked, 1))
		irq_work_queue(&job->relay);
}

/**
 * latency_job_start() - accept new requests; the first step of a job
 * @job: the job
 */
void latency_job_start(struct latency_job *job)
{
	/* Fully ordered, as in latency_job_ask(): the job sees why it was asked. */
	atomic_xchg(&job->asked, 0);
}

/**
 * latency_job_repeat() - run a job again without being asked
 * @job: the job
 * @delay: jiffies until then; a request brings it forward
 */
void latency_job_repeat(struct latency_job *job, unsigned long delay)
{
	queue_delayed_work(job_queue, &job->work, delay);
}

/**
 * latency_job_stop() - wait for a job, and drop what was asked of it
 * @job: a job that nobody asks for any more
 */
void latency_job_stop(struct latency_job *job)
{
	irq_work_sync(&job->relay);
	cancel_delayed_work_sync(&job->work);
	atomic_set(&job->asked, 0);
}
