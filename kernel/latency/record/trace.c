// SPDX-License-Identifier: GPL-2.0
/* Defines the tracepoints, and fires those of events. */
#include <linux/latency_pool.h>
#include <linux/module.h>

#include "../blame/account.h"
#include "../core/counters.h"
#include "../core/culprit.h"
#include "../core/event.h"
#include "../core/keyed.h"
#include "../core/mutex.h"
#include "../core/settings.h"
#include "../core/table.h"
#include "../host/compat.h"
#include "postpone.h"
#include "trace.h"

#define CREATE_TRACE_POINTS
#include <trace/events/codetag.h>

/* Task, softirq, hardirq and NMI. */
#define MAX_NESTING	4

struct texts {
	char callsite[1024];
	/* Holds the callsite's fields, and then the blame. */
	char scratch[1280];
	char cgroup[1024];
};

struct buffers {
	unsigned int used;
	struct texts of[MAX_NESTING];
};

/* A module gets too little static per-CPU room for these. */
static struct buffers __percpu *buffers __read_mostly;

static void keep_names(struct work_struct *work);
static DEFINE_LATENCY_WORK(naming_work, keep_names, HZ / 20);

static void keep_names(struct work_struct *work)
{
	latency_work_start(&naming_work);
	guard(mutex)(&tstat_mutex);
	tstat_visit_keyed(tstat_keyed_keep_name, NULL);
}

int __init tstat_trace_init(void)
{
	buffers = alloc_percpu(struct buffers);
	return buffers ? 0 : -ENOMEM;
}

void tstat_trace_exit(void)
{
	latency_work_stop(&naming_work);
	free_percpu(buffers);
}

/* ftrace does not pin a module, nor does it remove a trigger when the module leaves. */
int codetag_trace_pin(void)
{
	return try_module_get(THIS_MODULE) ? 0 : -ENODEV;
}

void codetag_trace_unpin(void)
{
	module_put(THIS_MODULE);
}

/*
 * Whoever traces every event nests them by start and duration. Converting stamps
 * from another clock would add jitter, and put a child outside its parent.
 */
int codetag_trace_register(void)
{
	int err = codetag_trace_pin();

	if (!err)
		tstat_clock_hold_monotonic();
	return err;
}

void codetag_trace_unregister(void)
{
	tstat_clock_release_monotonic();
	codetag_trace_unpin();
}

static const char *home_of(struct texts *texts, u32 actor)
{
	struct seq_buf text = tstat_text_in(texts->cgroup, sizeof(texts->cgroup));

	tstat_put_actor_now(&text, tstat_cgroup_of_actor(actor));
	return strchrnul(text.buffer, '/');
}

/* Of a sleep that was itself a wait for a disk, and did not only lead to one. */
static noinline void fire_shares(const struct tstat_event *event, struct texts *texts)
{
	struct tstat_account account __uninitialized;
	const struct tstat_portion *portion;
	struct seq_buf blame;
	u32 id;

	if (!tstat_account_of(event, &account))
		return;
	for_each_portion(portion, &account) {
		id = portion->cause.blame;
		if (portion->cause.at || !(id & TSTAT_ON_DISK))
			continue;
		blame = tstat_text_in(texts->scratch, sizeof(texts->scratch));
		tstat_put_actor_now(&blame, id);
		trace_latency_share(event->task->pid, portion->ns, blame.buffer,
				    home_of(texts, id),
				    tstat_actor_name(tstat_blame_of(id)->disk));
	}
}

static void fire(struct code_tag_row *row, const struct tstat_event *event,
		 const struct tstat_blame *blame, bool outlier, struct texts *texts)
{
	const char *on = tstat_actor_name(blame ? blame->object : 0);
	const char *disk = tstat_actor_name(blame ? blame->disk : 0);
	struct seq_buf text, scratch;
	const char *cgroup = "";
	struct tstat_payer room;
	pid_t pid = tstat_payer_of(event, &room)->pid;
	u64 start = tstat_event_start(event);
	struct tstat_callsite callsite;
	u32 id = READ_ONCE(row->id);

	if (*disk && tstat_row_kind(row)->off_cpu && trace_latency_share_enabled()) {
		fire_shares(event, texts);
		cgroup = home_of(texts, tstat_find_task_actor(event->task, 0));
	}
	text = tstat_text_in(texts->callsite, sizeof(texts->callsite));
	scratch = tstat_text_in(texts->scratch, sizeof(texts->scratch));
	tstat_row_describe(row, &callsite, &scratch);
	tstat_put_callsite(&text, &callsite);
	scratch = tstat_text_in(texts->scratch, sizeof(texts->scratch));
	if (*disk)
		tstat_put_blame_now(&scratch, blame);
	else if (blame)
		tstat_put_blame(&scratch, blame->type, &blame->name, event->quota,
				TSTAT_OWN_CGROUP);

	trace_latency(id, pid, start, event->ns, callsite.kind->name, text.buffer, scratch.buffer,
		      on, disk, cgroup);
	if (outlier)
		trace_latency_outlier(id, pid, start, event->ns, callsite.kind->name, text.buffer,
				      scratch.buffer, on, disk, cgroup);
}

static void resume(struct tstat_postponed *postponed)
{
	tstat_trace(postponed->row, &postponed->event, postponed->event.culprit,
		    postponed->outlier);
}

static bool postpone(struct code_tag_row *row, const struct tstat_event *event,
		     const struct tstat_blame *blame, bool outlier)
{
	const unsigned long *key;
	bool unnamed = tstat_row_is_keyed(row) && tstat_keyed_key(row, &key) &&
		       !tstat_keyed_kept_name(row);
	struct tstat_postponed *postponed;

	if (unnamed && latency_memory_has_plenty())
		latency_work_ask(&naming_work);
	if (!event->locked ||
	    !(unnamed || (blame && blame->type == TSTAT_BLAME_WORK) || tstat_has_postponed()))
		return false;
	postponed = tstat_postpone(NULL, event, resume);
	if (!postponed)
		return false;
	postponed->row = row;
	postponed->outlier = outlier;
	postponed->event.culprit = blame ? &postponed->culprit : NULL;
	if (blame)
		postponed->culprit = *blame;
	return true;
}

void tstat_trace(struct code_tag_row *row, const struct tstat_event *event,
		 const struct tstat_blame *blame, bool outlier)
{
	struct buffers *cpu = raw_cpu_ptr(buffers);
	unsigned int depth = READ_ONCE(cpu->used);

	if ((!trace_latency_enabled() && !(outlier && trace_latency_outlier_enabled())) ||
	    postpone(row, event, blame, outlier))
		return;
	if (depth == MAX_NESTING) {
		tstat_count(TSTAT_LOST_TRACE);
		return;
	}

	/* An interrupt puts the count back before it returns, so no atomic is needed. */
	WRITE_ONCE(cpu->used, depth + 1);
	barrier();
	fire(row, event, blame, outlier, &cpu->of[depth]);
	barrier();
	WRITE_ONCE(cpu->used, depth);
}
