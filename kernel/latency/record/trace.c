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

static_assert(sizeof_field(struct tstat_trace_name, kind) == CODETAG_TRACE_KIND_SIZE);

struct texts {
	struct tstat_trace_name name;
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

static noinline const struct tstat_trace_name *make_name(const struct code_tag_row *row,
							 struct texts *texts)
{
	struct seq_buf text = tstat_text_in(texts->callsite, sizeof(texts->callsite));
	struct seq_buf scratch = tstat_text_in(texts->scratch, sizeof(texts->scratch));
	struct tstat_trace_name *name = &texts->name;
	struct tstat_callsite callsite;

	tstat_row_describe(row, &callsite, &scratch);
	tstat_put_callsite(&text, &callsite);
	name->id = READ_ONCE(row->id);
	strscpy_pad(name->kind, callsite.kind->name, sizeof(name->kind));
	name->callsite = text.buffer;
	name->size = strlen(text.buffer) + 1;
	tstat_trace_name_add(name);
	return name;
}

/* The tracepoints that want an event. */
enum {
	FOR_ALL = BIT(0),
	FOR_OUTLIERS = BIT(1),
	FOR_WAITS = BIT(2),
	FOR_WAITS_ON = BIT(3),
};

static pid_t pid_of(const struct tstat_event *event)
{
	return event->payer ? event->payer->pid : event->task ? event->task->pid : 0;
}

static noinline void fire_with_blame(const struct tstat_kind *kind,
				     const struct tstat_trace_name *name,
				     const struct tstat_event *event,
				     const struct tstat_blame *blame, unsigned int wanted,
				     struct texts *texts)
{
	const char *on = tstat_actor_name(blame ? blame->object : 0);
	const char *disk = tstat_actor_name(blame ? blame->disk : 0);
	u64 start = tstat_event_start(event);
	pid_t pid = pid_of(event);
	const char *cgroup = "";
	struct seq_buf text;

	if (*disk && kind->off_cpu && trace_latency_share_enabled()) {
		fire_shares(event, texts);
		cgroup = home_of(texts, tstat_find_task_actor(event->task, 0));
	}
	text = tstat_text_in(texts->scratch, sizeof(texts->scratch));
	if (*disk)
		tstat_put_blame_now(&text, blame);
	else if (blame)
		tstat_put_blame(&text, blame->type, &blame->name, event->quota, TSTAT_OWN_CGROUP);

	if (wanted & FOR_WAITS_ON)
		trace_latency_wait_on(name->id, pid, start, event->ns, name->kind, name->callsite,
				      text.buffer, on, disk, cgroup);
	trace_latency(name->id, pid, start, event->ns, name->kind, name->callsite, text.buffer, on,
		      disk, cgroup);
	if (wanted & FOR_OUTLIERS)
		trace_latency_outlier(name->id, pid, start, event->ns, name->kind, name->callsite,
				      text.buffer, on, disk, cgroup);
}

static void resume(struct tstat_postponed *postponed)
{
	tstat_trace(tstat_row_kind(postponed->row), postponed->row, &postponed->event,
		    postponed->event.culprit, postponed->outlier);
}

static bool needs_symbols(const struct code_tag_row *row, const struct tstat_trace_name *name,
			  const struct tstat_blame *blame)
{
	const unsigned long *key;

	if (blame && blame->type == TSTAT_BLAME_WORK)
		return true;
	return !name && tstat_row_is_keyed(row) && tstat_keyed_key(row, &key) &&
	       !tstat_keyed_kept_name(row);
}

static noinline bool postpone(struct code_tag_row *row, const struct tstat_event *event,
			      const struct tstat_blame *blame, bool outlier)
{
	struct tstat_postponed *postponed = tstat_postpone(NULL, event, resume);

	if (!postponed)
		return false;
	postponed->row = row;
	postponed->outlier = outlier;
	postponed->event.culprit = blame ? &postponed->culprit : NULL;
	if (blame)
		postponed->culprit = *blame;
	return true;
}

static unsigned int who_wants(const struct tstat_kind *kind, const struct tstat_event *event,
			      const struct tstat_blame *blame, bool outlier)
{
	unsigned int wanted = trace_latency_enabled() ? FOR_ALL : 0;

	if (outlier && trace_latency_outlier_enabled())
		wanted |= FOR_OUTLIERS;
	if (!(kind->flags & TSTAT_IS_A_WAIT))
		return wanted;
	if (blame && kind->off_cpu &&
	    (blame->object || blame->disk || event->part_of_wait == TSTAT_THROTTLED))
		return trace_latency_wait_on_enabled() ? wanted | FOR_WAITS_ON : wanted;
	return trace_latency_wait_enabled() ? wanted | FOR_WAITS : wanted;
}

void tstat_trace(const struct tstat_kind *kind, struct code_tag_row *row,
		 const struct tstat_event *event, const struct tstat_blame *blame, bool outlier)
{
	unsigned int wanted = who_wants(kind, event, blame, outlier);
	const struct tstat_trace_name *name;
	struct buffers *cpu;
	unsigned int depth;

	if (!wanted)
		return;
	name = tstat_trace_name_find(READ_ONCE(row->id));
	if (wanted == FOR_WAITS)
		blame = NULL;
	if (event->locked && (needs_symbols(row, name, blame) || tstat_has_postponed()) &&
	    postpone(row, event, blame, outlier))
		return;
	cpu = raw_cpu_ptr(buffers);
	depth = READ_ONCE(cpu->used);
	if (depth == MAX_NESTING) {
		tstat_count(TSTAT_LOST_TRACE);
		return;
	}

	/* An interrupt puts the count back before it returns, so no atomic is needed. */
	WRITE_ONCE(cpu->used, depth + 1);
	barrier();
	name = name ?: make_name(row, &cpu->of[depth]);
	if (wanted & FOR_WAITS)
		trace_latency_wait(name->id, pid_of(event), tstat_event_start(event), event->ns,
				   name->kind, name->callsite, name->size);
	if (wanted != FOR_WAITS)
		fire_with_blame(kind, name, event, blame, wanted, &cpu->of[depth]);
	barrier();
	WRITE_ONCE(cpu->used, depth);
}
