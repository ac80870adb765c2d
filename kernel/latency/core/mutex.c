// SPDX-License-Identifier: GPL-2.0
#include <linux/sched.h>

#include "mutex.h"

/* Guards all that the record path does not touch; see lock.h. */
DEFINE_MUTEX(tstat_mutex);

/* Ordered, so that a crowd of readers takes one worker, and each its turn. */
static struct workqueue_struct *request_queue;

int __init tstat_requests_init(void)
{
	request_queue = alloc_ordered_workqueue("latency_requests", 0);
	return request_queue ? 0 : -ENOMEM;
}

void tstat_requests_exit(void)
{
	destroy_workqueue(request_queue);
}

/* Waits for those whose callers were killed. */
void tstat_requests_flush(void)
{
	if (system_state != SYSTEM_BOOTING)
		flush_workqueue(request_queue);
}

static void release(struct kref *users)
{
	struct tstat_request *request = container_of(users, struct tstat_request, users);

	request->free(request);
}

void tstat_request_put(struct tstat_request *request)
{
	kref_put(&request->users, release);
}

static void serve(struct work_struct *work)
{
	struct tstat_request *request = container_of(work, struct tstat_request, work);

	scoped_guard(mutex, &tstat_mutex)
		if (request->vital || !READ_ONCE(request->abandoned))
			request->run(request);
	complete(&request->done);
	tstat_request_put(request);
}

void tstat_request_init(struct tstat_request *request, void (*run)(struct tstat_request *),
			void (*free)(struct tstat_request *))
{
	*request = (struct tstat_request){ .run = run, .free = free };
	kref_init(&request->users);
	INIT_WORK(&request->work, serve);
	init_completion(&request->done);
}

/* After -EINTR the request may yet run, and the caller may only put it. */
int tstat_request_run(struct tstat_request *request)
{
	kref_get(&request->users);
	/* The boot parameter comes before there are workers. */
	if (system_state == SYSTEM_BOOTING) {
		serve(&request->work);
		return 0;
	}

	queue_work(request_queue, &request->work);
	/* Idle and untagged, since reading must not add to what is read. */
	if (!(wait_for_completion_state)(&request->done, TASK_KILLABLE | TASK_NOLOAD))
		return 0;
	WRITE_ONCE(request->abandoned, true);
	return -EINTR;
}
