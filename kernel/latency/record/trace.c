// SPDX-License-Identifier: GPL-2.0
/* Defines the tracepoints, and fires those of events. */
#include <linux/module.h>

#include "../blame/account.h"
#include "../core/counters.h"
#include "../core/culprit.h"
#include "../core/event.h"
#include "../core/keyed.h"
#include "../core/settings.h"
#include "../core/table.h"
#include "../host/compat.h"
#include "postpone.h"
#include "trace.h"
#include "trace_names.h"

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

DEFINE_STATIC_KEY_FALSE(tstat_tracing_key);

int __init tstat_trace_init(void)
{
	buffers = alloc_percpu(struct buffers);
	return buffers ? 0 : -ENOMEM;
}

void tstat_trace_exit(void)
{
	tstat_trace_names_exit();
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

int codetag_trace_register_outliers(void)
{
	int err = codetag_trace_pin();

	if (err)
		return err;
	err = tstat_trace_names_get();
	if (err)
		codetag_trace_unpin();
	return err;
}

void codetag_trace_unregister_outliers(void)
{
	tstat_trace_names_put();
	codetag_trace_unpin();
}

/*
 * Whoever traces every event nests them by start and duration. Converting stamps
 * from another clock would add jitter, and put a child outside its parent.
 */
int codetag_trace_register(void)
{
	int err = codetag_trace_register_outliers();

	if (err)
		return err;
	tstat_clock_hold_monotonic();
	static_branch_inc(&tstat_tracing_key);
	return 0;
}

void codetag_trace_unregister(void)
{
	static_branch_dec(&tstat_tracing_key);
	tstat_clock_release_monotonic();
	codetag_trace_unregister_outliers();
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

static struct codetag_trace_text text_of(const char *text)
{
	return (struct codetag_trace_text){ text, *text ? strlen(text) : 0 };
}

static noinline void name_row(struct codetag_trace_fields *fields, const struct code_tag_row *row,
			      struct texts *texts)
{
	struct seq_buf text = tstat_text_in(texts->callsite, sizeof(texts->callsite));
	struct seq_buf scratch = tstat_text_in(texts->scratch, sizeof(texts->scratch));
	struct tstat_callsite callsite;

	tstat_row_describe(row, &callsite, &scratch);
	tstat_put_callsite(&text, &callsite);
	fields->kind = text_of(callsite.kind->name);
	fields->callsite = text_of(text.buffer);
	tstat_trace_name_add(&(struct tstat_trace_name){
		.id = fields->id,
		.kind_len = fields->kind.len,
		.len = fields->callsite.len,
	}, text.buffer);
}

static noinline const char *blame_text(const struct tstat_event *event,
				       const struct tstat_blame *blame, struct texts *texts)
{
	struct seq_buf text = tstat_text_in(texts->scratch, sizeof(texts->scratch));

	if (*tstat_actor_name(blame->disk))
		tstat_put_blame_now(&text, blame);
	else
		tstat_put_blame(&text, blame->type, &blame->name, event->quota, TSTAT_OWN_CGROUP);
	return text.buffer;
}

/**
 * struct traced - an event on its way to the tracepoints
 * @kind: its kind
 * @row: its row
 * @name: the row's, or NULL
 * @event: the event
 * @blame: or NULL
 * @outlier: it is over its threshold
 * @in_full: a tracepoint wants it that has the blame of every kind
 */
struct traced {
	const struct tstat_kind *kind;
	struct code_tag_row *row;
	const struct tstat_trace_name *name;
	const struct tstat_event *event;
	const struct tstat_blame *blame;
	bool outlier;
	bool in_full;
};

static void fire(const struct traced *traced, struct texts *texts)
{
	const struct tstat_trace_name *name = traced->name;
	const struct tstat_event *event = traced->event;
	const struct tstat_blame *blame = traced->blame;
	struct codetag_trace_fields fields __uninitialized;

	fields.id = READ_ONCE(traced->row->id);
	fields.task_pid = event->payer ? event->payer->pid : event->task ? event->task->pid : 0;
	fields.start_ns = tstat_event_start(event);
	fields.duration_ns = event->ns;
	fields.on = text_of(blame && blame->object ? tstat_actor_name(blame->object) : "");
	fields.disk = text_of(blame && blame->disk ? tstat_actor_name(blame->disk) : "");
	fields.cgroup.len = 0;
	if (fields.disk.len && traced->kind->off_cpu && trace_latency_share_enabled()) {
		fire_shares(event, texts);
		fields.cgroup = text_of(home_of(texts, tstat_find_task_actor(event->task, 0)));
	}
	if (name) {
		fields.kind = (struct codetag_trace_text){ traced->kind->name, name->kind_len };
		fields.callsite = (struct codetag_trace_text){ name->callsite, name->len };
	} else {
		name_row(&fields, traced->row, texts);
	}

	fields.blame.len = 0;
	if (blame && event->part_of_wait == TSTAT_THROTTLED)
		fields.blame = text_of(blame_text(event, blame, texts));
	if (traced->kind->flags & TSTAT_IS_A_WAIT)
		trace_latency_wait(&fields);
	if (!traced->in_full)
		return;
	if (blame && !fields.blame.len)
		fields.blame = text_of(blame_text(event, blame, texts));
	trace_latency(&fields);
	if (traced->outlier)
		trace_latency_outlier(&fields);
}

static void resume(struct tstat_postponed *postponed)
{
	tstat_trace(tstat_row_kind(postponed->row), postponed->row, &postponed->event,
		    postponed->event.culprit, postponed->outlier);
}

static bool needs_symbols(const struct traced *traced)
{
	const struct code_tag_row *row = traced->row;
	const unsigned long *key;

	if (traced->in_full && traced->blame && traced->blame->type == TSTAT_BLAME_WORK)
		return true;
	return !traced->name && tstat_row_is_keyed(row) && tstat_keyed_key(row, &key) &&
	       !tstat_keyed_kept_name(row);
}

static bool postpone(const struct traced *traced)
{
	struct tstat_postponed *postponed;

	if (!traced->event->locked || !(needs_symbols(traced) || tstat_has_postponed()))
		return false;
	postponed = tstat_postpone(NULL, traced->event, resume);
	if (!postponed)
		return false;
	postponed->row = traced->row;
	postponed->outlier = traced->outlier;
	postponed->event.culprit = traced->blame ? &postponed->culprit : NULL;
	if (traced->blame)
		postponed->culprit = *traced->blame;
	return true;
}

void tstat_trace(const struct tstat_kind *kind, struct code_tag_row *row,
		 const struct tstat_event *event, const struct tstat_blame *blame, bool outlier)
{
	struct traced traced = { kind, row, NULL, event, blame, outlier };
	struct buffers *cpu = raw_cpu_ptr(buffers);
	unsigned int depth = READ_ONCE(cpu->used);

	traced.in_full = trace_latency_enabled() || (outlier && trace_latency_outlier_enabled());
	if (!traced.in_full && !(kind->flags & TSTAT_IS_A_WAIT && trace_latency_wait_enabled()))
		return;
	traced.name = tstat_trace_name_find(READ_ONCE(row->id));
	if (postpone(&traced))
		return;
	if (depth == MAX_NESTING) {
		tstat_count(TSTAT_LOST_TRACE);
		return;
	}

	/* An interrupt puts the count back before it returns, so no atomic is needed. */
	WRITE_ONCE(cpu->used, depth + 1);
	barrier();
	fire(&traced, &cpu->of[depth]);
	barrier();
	WRITE_ONCE(cpu->used, depth);
}
