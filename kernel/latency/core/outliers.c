// SPDX-License-Identifier: GPL-2.0
/*
 * The latest events over their threshold, in a ring. The record path stores a row
 * and addresses. Before either can go stale, tstat_outliers_freeze() makes text.
 */
#include <linux/jiffies.h>
#include <linux/slab.h>

#include "record.h"
#include "stack.h"

#define RING_SIZE	256

/*
 * With interrupts off, a flood of stack walks could take longer than the tick
 * that sets it off. Each CPU may spend this much of each window on them.
 */
#define WALK_WINDOW_NS	(100 * NSEC_PER_MSEC)
#define WALK_BUDGET_NS	(WALK_WINDOW_NS / 10)

struct outlier {
	u64 seq;
	u64 start;
	u64 ns;
	struct code_tag_row *row;
	int cpu;
	int prio;
	pid_t pid;
	char comm[TASK_COMM_LEN];
	unsigned long end_ip;
	struct tstat_stack stack;
	bool has_holder;
	pid_t holder_pid;
	char holder_comm[TASK_COMM_LEN];
	struct tstat_stack holder_stack;
};

/**
 * struct slot - a place in the ring
 * @guard: of @outlier
 * @outlier: written by the record path
 * @frozen_seq: the outlier that @frozen stands for; under tstat_lock(), like it
 * @frozen: its line, or NULL if there was no memory for that
 */
struct slot {
	atomic_t guard;
	struct outlier outlier;
	u64 frozen_seq;
	char *frozen;
};

struct walk_budget {
	u64 window;
	u64 spent;
};

static struct slot ring[RING_SIZE];
static atomic64_t last_seq;
/* An NMI may disturb these, which only blurs the budget. */
static DEFINE_PER_CPU(struct walk_budget, walk_budgets);

static void walk_stacks(struct outlier *outlier, const struct tstat_event *event)
{
	if (event->off_cpu)
		tstat_stack_of_task(&outlier->stack, event->task);
	else
		tstat_stack_of_current(&outlier->stack, event->caller);
	if (event->displaces)
		tstat_stack_of_current(&outlier->holder_stack, event->caller);
}

static void take_stacks(struct outlier *outlier, const struct tstat_event *event)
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

static void fill(struct outlier *outlier, struct code_tag_row *row, const struct tstat_event *event)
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
	take_stacks(outlier, event);
}

void tstat_outlier_add(struct code_tag_row *row, const struct tstat_event *event)
{
	u64 seq = atomic64_inc_return(&last_seq);
	struct slot *slot = &ring[(unsigned int)seq % RING_SIZE];

	tstat_count(TSTAT_OUTLIERS);
	if (!latency_seq_try_write(&slot->guard)) {
		tstat_count(TSTAT_LOST_OUTLIERS_DROPPED);
		return;
	}
	if (slot->outlier.seq)
		tstat_count(TSTAT_LOST_OUTLIERS_OVERWRITTEN);
	/* A writer that was held up may find that the ring has lapped it. */
	if (slot->outlier.seq < seq) {
		slot->outlier.seq = seq;
		fill(&slot->outlier, row, event);
	}
	latency_seq_end_write(&slot->guard);
}

static void put_outlier(struct tstat_text *out, const struct outlier *outlier)
{
	struct tstat_text callsite = { .gfp = out->gfp };
	const struct code_tag_row *row = outlier->row;

	tstat_printf(out, "outlier seq=%llu id=%u start_ns=%llu duration_ns=%llu cpu=%d pid=%d",
		     outlier->seq, row->id, outlier->start, outlier->ns, outlier->cpu,
		     outlier->pid);
	tstat_put_field(out, "comm", outlier->comm);
	tstat_printf(out, " prio=%d kind=%s", outlier->prio, tstat_kind_names[tstat_row_kind(row)]);

	tstat_row_describe(&callsite, row);
	if (callsite.failed)
		out->failed = true;
	else
		tstat_put_callsite_fields(out, callsite.buf, tstat_row_is_keyed(row));
	tstat_text_free(&callsite);

	if (outlier->end_ip) {
		tstat_puts(out, " end=");
		tstat_put_symbol(out, outlier->end_ip, TSTAT_SYMBOL_OFFSET);
	}
	tstat_puts(out, " stack=");
	tstat_put_stack(out, outlier->stack.frames, outlier->stack.len);
	if (outlier->has_holder) {
		tstat_printf(out, " holder_pid=%d", outlier->holder_pid);
		tstat_put_field(out, "holder_comm", outlier->holder_comm);
		tstat_puts(out, " holder_stack=");
		tstat_put_stack(out, outlier->holder_stack.frames, outlier->holder_stack.len);
	}
	tstat_puts(out, "\n");
}

/* Returns a copy that lasts until the next call, or NULL if the slot is empty. */
static const struct outlier *read_slot(struct slot *slot)
{
	static struct outlier copy;

	lockdep_assert_held(&tstat_mutex);
	return latency_seq_copy(&slot->guard, &copy, &slot->outlier, sizeof(copy)) ? &copy : NULL;
}

/* Call this once no event can name a row or code any more, and before that is freed. */
void tstat_outliers_freeze(void)
{
	struct tstat_text line = { .gfp = GFP_KERNEL };
	const struct outlier *outlier;
	struct slot *slot;

	for (slot = ring; slot < ring + RING_SIZE; slot++) {
		outlier = read_slot(slot);
		if (!outlier || outlier->seq == slot->frozen_seq)
			continue;

		put_outlier(&line, outlier);
		kfree(slot->frozen);
		slot->frozen = line.failed ? NULL : kstrdup(line.buf, GFP_KERNEL | __GFP_NOWARN);
		slot->frozen_seq = outlier->seq;
		if (!slot->frozen)
			tstat_count(TSTAT_LOST_OUTLIERS_DROPPED);
		tstat_text_free(&line);
	}
}

void tstat_show_outliers(struct tstat_text *out)
{
	struct outlier *copies = kvcalloc(RING_SIZE, sizeof(*copies), out->gfp);
	u64 seq, newest = 0;
	unsigned int i;

	if (!copies) {
		out->failed = true;
		return;
	}
	/* Copy first: a flood laps the ring many times while symbols are looked up. */
	for (i = 0; i < RING_SIZE; i++)
		if (latency_seq_copy(&ring[i].guard, &copies[i], &ring[i].outlier, sizeof(*copies)))
			newest = max(newest, copies[i].seq);

	for (seq = newest - min_t(u64, newest, RING_SIZE) + 1; seq <= newest; seq++) {
		i = (unsigned int)seq % RING_SIZE;
		if (copies[i].seq != seq)
			continue;
		if (ring[i].frozen_seq != seq)
			put_outlier(out, &copies[i]);
		else if (ring[i].frozen)
			tstat_puts(out, ring[i].frozen);
	}
	kvfree(copies);
}

size_t tstat_outliers_static_size(void)
{
	return sizeof(ring);
}
