// SPDX-License-Identifier: GPL-2.0
#include <linux/irq_work.h>
#include <linux/sched/task.h>

#include "postpone.h"

/* As many as one switch has events. */
#define QUEUE_SIZE	6

struct queue {
	struct irq_work interrupt;
	unsigned int used;
	struct tstat_postponed of[QUEUE_SIZE];
};

static struct queue __percpu *queues __read_mostly;

struct tstat_postponed *tstat_postpone(struct tstat_kind *kind, const struct tstat_event *event,
				       void (*resume)(struct tstat_postponed *postponed))
{
	struct queue *queue = raw_cpu_ptr(queues);
	struct tstat_postponed *postponed;

	/* Where a CPU cannot interrupt itself, as on UML, the task would be long gone. */
	if (!arch_irq_work_has_interrupt() || !cpu_online(raw_smp_processor_id()) || in_nmi() ||
	    queue->used == QUEUE_SIZE || event->payer)
		return NULL;
	postponed = &queue->of[queue->used++];
	postponed->resume = resume;
	postponed->kind = kind;
	postponed->event = *event;
	postponed->event.locked = false;
	postponed->event.quota = tstat_cgroup_tryget(event->quota);
	if (event->task)
		get_task_struct(event->task);
	if (event->culprit) {
		postponed->culprit = *event->culprit;
		postponed->event.culprit = &postponed->culprit;
	}
	irq_work_queue(&queue->interrupt);
	return postponed;
}

bool tstat_has_postponed(void)
{
	return raw_cpu_ptr(queues)->used;
}

static void resume_all(struct irq_work *interrupt)
{
	struct queue *queue = container_of(interrupt, struct queue, interrupt);
	struct tstat_postponed *postponed;

	for (postponed = queue->of; postponed < queue->of + queue->used; postponed++) {
		postponed->resume(postponed);
		tstat_cgroup_put(postponed->event.quota);
		if (postponed->event.task)
			put_task_struct(postponed->event.task);
	}
	queue->used = 0;
}

void tstat_postponed_flush(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		if (queues)
			irq_work_sync(&per_cpu_ptr(queues, cpu)->interrupt);
}

int __init tstat_postpone_init(void)
{
	int cpu;

	queues = alloc_percpu(struct queue);
	if (!queues)
		return -ENOMEM;
	for_each_possible_cpu(cpu)
		per_cpu_ptr(queues, cpu)->interrupt = IRQ_WORK_INIT_HARD(resume_all);
	return 0;
}

void tstat_postpone_exit(void)
{
	synchronize_rcu();
	tstat_postponed_flush();
	free_percpu(queues);
	queues = NULL;
}
