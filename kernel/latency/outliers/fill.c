// SPDX-License-Identifier: GPL-2.0
#include <linux/sort.h>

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
	tstat_event_stack(&outlier->stack, event);
	if (event->off_cpu)
		tstat_stack_drop_scheduler(&outlier->stack);
	if (event->displaces)
		tstat_stack_of_current(&outlier->holder_stack, event->caller);
}

static void take_stacks(struct tstat_outlier *outlier, const struct tstat_event *event)
{
	struct walk_budget *budget = raw_cpu_ptr(&walk_budgets);
	u64 now = tstat_now();

	outlier->stack.len = 0;
	outlier->holder_stack.len = 0;
	if (event->in_program)
		return;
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

static int largest_first(const void *left, const void *right)
{
	const struct tstat_portion *a = left, *b = right;

	return (a->ns < b->ns) - (a->ns > b->ns);
}

/* All but its number and why it was held up. On the record path. */
void tstat_outlier_fill(struct tstat_outlier *outlier, struct code_tag_row *row,
			const struct tstat_event *event, const struct tstat_blame *blame,
			const struct tstat_account *account)
{
	struct tstat_payer room;
	const struct tstat_payer *payer = tstat_payer_of(event, &room);

	outlier->start = tstat_event_start(event);
	outlier->ns = event->ns;
	outlier->row = row;
	outlier->cpu = event->cpu;
	outlier->prio = payer->pid ? payer->prio : -1;
	outlier->pid = payer->pid;
	memcpy(outlier->comm, payer->comm, sizeof(outlier->comm));
	outlier->end_ip = event->end_ip;
	outlier->device_ns = event->device_ns;
	outlier->has_holder = event->displaces;
	outlier->holder_pid = current->pid;
	tstat_copy_comm(outlier->holder_comm, current);
	outlier->has_blame = blame;
	if (blame)
		outlier->blame = *blame;
	outlier->cgroup = payer->cgroup ? tstat_find_cgroup_actor(payer->cgroup) : TSTAT_NOBODY;
	outlier->account = account ? *account : (struct tstat_account){ };
	sort(outlier->account.of, outlier->account.used, sizeof(*account->of), largest_first, NULL);
	outlier->nr_hops = event->given ? 0 : tstat_find_hops(event, outlier->hops);
	tstat_find_whereabouts(&outlier->where, event, &outlier->account);
	strscpy(outlier->label, event->label ?: "", sizeof(outlier->label));
	take_stacks(outlier, event);
}

/* Such an outlier has to become text while the cgroup is still there. */
bool tstat_outlier_names_cgroup(const struct tstat_outlier *outlier)
{
	return outlier->has_blame && tstat_blames_a_cgroup(outlier->blame.type);
}
