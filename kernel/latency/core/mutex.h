/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The concurrency rule: the record path runs with preemption off, which makes it an
 * RCU reader, and reads a row's settings once, inside that section. All else holds
 * tstat_mutex. To take something away from the record path, change the settings,
 * wait for a grace period, and keep the lock until it is gone.
 *
 * A task that reads or writes our files never holds the lock, since its cgroup may
 * throttle it at any instruction. It hands a request to a worker, and waits.
 */
#ifndef _LATENCY_CORE_MUTEX_H
#define _LATENCY_CORE_MUTEX_H

#include <linux/cleanup.h>
#include <linux/completion.h>
#include <linux/kref.h>
#include <linux/mutex.h>
#include <linux/workqueue.h>

extern struct mutex tstat_mutex;

/**
 * struct tstat_request - something to do under the lock, which may outlive its caller
 * @run: does it
 * @free: frees the request, and all that @run works on
 * @vital: it is run even if its caller is killed before its turn
 */
struct tstat_request {
	void (*run)(struct tstat_request *request);
	void (*free)(struct tstat_request *request);
	bool vital;
	/* private: */
	bool abandoned;
	struct kref users;
	struct work_struct work;
	struct completion done;
};

int tstat_requests_init(void);
void tstat_requests_exit(void);
void tstat_requests_flush(void);
void tstat_request_init(struct tstat_request *request, void (*run)(struct tstat_request *),
			void (*free)(struct tstat_request *));
int tstat_request_run(struct tstat_request *request);
void tstat_request_put(struct tstat_request *request);

#endif /* _LATENCY_CORE_MUTEX_H */
