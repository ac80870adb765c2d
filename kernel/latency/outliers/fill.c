// SPDX-License-Identifier: GPL-2.0
#include "../core/cgroup.h"
#include "../core/row.h"
#include "../core/settings.h"
#include "fill.h"

/*
 * With interrupts off, a flood of stack walks could take longer than the tick
 * that sets it off. Each CPU may spend this much of each window on them.
 */
#define WALK_WINDOW_NS	(100 * NSEC_PER_MSEC)
#define WALK_BUDGET_NS	(WALK_WINDOW_NS / 10)

struct walk_budget {
	u64 window;
	u64 spent;
};

/* An NMI may disturb these, which only blurs the budget. */
static DEFINE_PER_CPU(struct walk_budget, walk_budgets);

static void walk_stacks(struct tstat_outlier *outlier, const struct tstat_event *event)
{
	if (event->off_cpu) {
		tstat_walk_sleeper(&outlier->stack, event->task);
		tstat_stack_drop_scheduler(&outlier->stack);
	} else if (event->in_hindsight) {
		outlier->stack.frames[outlier->stack.len++] = event->caller;
	} else {
		tstat_stack_of_current(&outlier->stack, event->caller);
	}
	if (event->displaces)
		tstat_stack_of_current(&outlier->holder_stack, event->caller);
}

static void take_stacks(struct tstat_outlier *outlier, const struct tstat_event *event)
{
	struct walk_budget *budget = raw_cpu_ptr(&walk_budgets);
	u64 now = tstat_now();

	outlier->stack.len = 0;
	outlier->holder_stack.len = 0;
	/* Here the task that floods is the only one to pay. */
	if (in_task() && !irqs_disabled()) {
		walk_stacks(outlier, event);
		return;
	}

	if (now - budget->window > WALK_WINDOW_NS)
		*budget = (struct walk_budget){ .window = now };
	if (budget->spent > WALK_BUDGET_NS) {
		tstat_count(TSTAT_LOST_OUTLIER_STACKS);
		return;
	}
	walk_stacks(outlier, event);
	budget->spent += tstat_now() - now;
}

/* All but its number and why it was held up. On the record path. */
void tstat_outlier_fill(struct tstat_outlier *outlier, struct code_tag_row *row,
			const struct tstat_event *event, const struct tstat_blame *blame)
{
	outlier->start = tstat_event_start(event);
	outlier->ns = event->ns;
	outlier->row = row;
	outlier->cpu = event->cpu;
	outlier->prio = event->task ? READ_ONCE(event->task->prio) : -1;
	outlier->pid = event->task ? event->task->pid : 0;
	tstat_copy_comm(outlier->comm, event->task);
	outlier->end_ip = event->end_ip;
	outlier->has_holder = event->displaces;
	outlier->holder_pid = current->pid;
	tstat_copy_comm(outlier->holder_comm, current);
	outlier->has_blame = blame;
	if (blame)
		outlier->blame = *blame;
	outlier->nr_causes = event->given ? 0 : tstat_find_causes(event, outlier->causes);
	take_stacks(outlier, event);
}

/* Such an outlier has to become text while the cgroup is still there. */
bool tstat_outlier_names_cgroup(const struct tstat_outlier *outlier)
{
	unsigned int i;

	for (i = 0; i < outlier->nr_causes; i++)
		if (outlier->causes[i].past.blame.type == TSTAT_BLAME_QUOTA)
			return true;
	return outlier->has_blame && outlier->blame.type == TSTAT_BLAME_QUOTA;
}

static void put_blame(struct seq_buf *out, const struct tstat_blame *blame)
{
	struct seq_buf text = tstat_locked_scratch();
	struct cgroup *cgroup = NULL;

	if (blame->type == TSTAT_BLAME_QUOTA)
		cgroup = tstat_cgroup_get(blame->name.cgroup);
	tstat_put_blame(&text, blame->type, &blame->name, cgroup, TSTAT_OWN_CGROUP);
	tstat_cgroup_put(cgroup);
	seq_buf_puts(out, " blame=");
	tstat_put_blame_text(out, text.buffer);
}

static void put_row(struct seq_buf *out, const struct code_tag_row *row, const char *held)
{
	struct seq_buf scratch = tstat_locked_scratch();
	struct tstat_callsite callsite = { .fields[TSTAT_SITE] = "?" };

	if (row)
		tstat_row_describe(row, &callsite, &scratch);
	callsite.fields[TSTAT_HELD] = held;
	tstat_put_callsite_fields(out, &callsite);
}

static void put_stack(struct seq_buf *out, const char *key, const struct tstat_stack *stack,
		      bool with_offsets)
{
	seq_buf_printf(out, " %s=", key);
	tstat_put_stack(out, stack->frames, stack->len, with_offsets);
}

static void put_cause(struct seq_buf *out, const struct tstat_outlier *outlier, unsigned int hop)
{
	const struct tstat_cause *cause = &outlier->causes[hop];

	seq_buf_printf(out, "cause seq=%llu hop=%u pid=%d", outlier->seq, hop, cause->pid);
	tstat_put_field(out, "comm", cause->comm);
	seq_buf_printf(out, " kind=%s duration_ns=%llu", cause->past.kind->name, cause->past.ns);
	put_row(out, cause->past.row, cause->past.held);
	put_blame(out, &cause->past.blame);
	seq_buf_puts(out, "\n");
}

/* Its record after the type, and the records of its causes. Under tstat_mutex. */
void tstat_put_outlier(struct seq_buf *out, const struct tstat_outlier *outlier)
{
	unsigned int hop;

	seq_buf_printf(out, " seq=%llu id=%u start_ns=%llu duration_ns=%llu cpu=%d pid=%d",
		     outlier->seq, outlier->row->id, outlier->start, outlier->ns, outlier->cpu,
		     outlier->pid);
	tstat_put_field(out, "comm", outlier->comm);
	seq_buf_printf(out, " prio=%d kind=%s", outlier->prio, tstat_row_kind(outlier->row)->name);
	put_row(out, outlier->row, outlier->held);

	if (outlier->end_ip) {
		seq_buf_puts(out, " end=");
		tstat_put_frame(out, outlier->end_ip, true);
	}
	put_stack(out, "stack", &outlier->stack, false);
	if (outlier->has_holder) {
		seq_buf_printf(out, " holder_pid=%d", outlier->holder_pid);
		tstat_put_field(out, "holder_comm", outlier->holder_comm);
		put_stack(out, "holder_stack", &outlier->holder_stack, false);
	}
	put_stack(out, "frames", &outlier->stack, true);
	if (outlier->has_blame)
		put_blame(out, &outlier->blame);
	seq_buf_puts(out, "\n");

	for (hop = 0; hop < outlier->nr_causes; hop++)
		put_cause(out, outlier, hop);
}
