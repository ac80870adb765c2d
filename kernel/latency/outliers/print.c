// SPDX-License-Identifier: GPL-2.0
/* An outlier as text. */
#include "../blame/held.h"
#include "../core/keyed.h"
#include "../core/settings.h"
#include "../core/table.h"
#include "fill.h"

static void put_blame(struct seq_buf *out, const struct tstat_blame *blame)
{
	struct seq_buf text = tstat_locked_scratch();
	struct cgroup *cgroup = NULL;

	if (tstat_blames_a_cgroup(blame->type))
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
	const struct tstat_hop *cause = &outlier->hops[hop];

	seq_buf_printf(out, "cause seq=%llu hop=%u pid=%d", outlier->seq, hop, cause->pid);
	tstat_put_field(out, "comm", cause->comm);
	seq_buf_printf(out, " kind=%s duration_ns=%llu", tstat_kinds[cause->past.kind - 1]->name,
		       cause->past.ns);
	put_row(out, tstat_keyed_row_by_id(cause->past.row), tstat_held_names[cause->past.held]);
	if (tstat_blame_of(cause->past.blame.actor)->type)
		tstat_put_actor(out, "blame", cause->past.blame.actor);
	else
		seq_buf_puts(out, " blame=unknown");
	tstat_put_on(out, tstat_blame_of(cause->past.blame.actor));
	seq_buf_puts(out, "\n");
}

static bool is_named_before(const struct tstat_account *account, const struct tstat_portion *end,
			    u32 row)
{
	const struct tstat_portion *portion;

	for (portion = account->of; portion < end; portion++)
		if (portion->cause.row == row || portion->cause.via_row == row)
			return true;
	return false;
}

static void put_id(struct seq_buf *out, const char *key, u64 id)
{
	if (id)
		tstat_put_number(out, key, id);
}

static void put_run(struct seq_buf *out, u64 seq, const struct tstat_run_place *run)
{
	const struct tstat_ran *ran = &run->ran;

	if (!ran->samples)
		return;
	seq_buf_printf(out, "ran seq=%llu", seq);
	tstat_put_actor(out, "at", run->at);
	tstat_put_actor_path(out, "at_cgroup", tstat_actor(run->at)->home);
	seq_buf_printf(out, " samples=%u in_user=%u", ran->samples, ran->in_user);
	if (ran->in_syscall)
		seq_buf_printf(out, " syscall=%d abi=0x%x in_syscall=%u", ran->syscall, ran->abi,
			       ran->in_syscall);
	if (ran->len) {
		seq_buf_puts(out, " stack=");
		tstat_put_stack(out, ran->frames, ran->len, false);
	}
	put_id(out, " places=", run->places);
	put_id(out, " user_stack=", run->user_stack);
	seq_buf_puts(out, "\n");
}

static void put_account(struct seq_buf *out, const struct tstat_outlier *outlier)
{
	const struct tstat_account *account = &outlier->account;
	const struct tstat_portion *portion;
	char type[48];

	snprintf(type, sizeof(type), "account_site seq=%llu", outlier->seq);
	for_each_portion(portion, account) {
		if (!is_named_before(account, portion, portion->cause.row))
			tstat_put_site(out, type, portion->cause.row);
		if (portion->cause.via_row != portion->cause.row &&
		    !is_named_before(account, portion, portion->cause.via_row))
			tstat_put_site(out, type, portion->cause.via_row);
	}
	for_each_portion(portion, account) {
		seq_buf_printf(out, "account seq=%llu ns=%llu", outlier->seq, portion->ns);
		tstat_put_cause(out, portion->cause);
		put_id(out, portion->cause.at ? " at_stack=" : " blame_stack=",
		       outlier->where.let_go[portion - account->of]);
		seq_buf_puts(out, "\n");
	}
	if (account->rest)
		seq_buf_printf(out, "account seq=%llu ns=%llu what=other\n", outlier->seq,
			       account->rest);
}

/* Its record after the type, and those of its causes and its account. Under tstat_mutex. */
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
	tstat_put_actor_path(out, "cgroup", outlier->cgroup);
	if (outlier->has_blame)
		tstat_put_on(out, &outlier->blame);
	if (outlier->device_ns)
		seq_buf_printf(out, " queued_ns=%llu device_ns=%llu",
			       outlier->ns - (outlier->device_ns - 1), outlier->device_ns - 1);
	if (*outlier->label)
		tstat_put_field(out, "label", outlier->label);
	put_id(out, " user_stack=", outlier->where.user_stack);
	seq_buf_puts(out, "\n");

	for (hop = 0; hop < outlier->nr_hops; hop++)
		put_cause(out, outlier, hop);
	put_account(out, outlier);
	put_run(out, outlier->seq, &outlier->where.runs[0]);
	put_run(out, outlier->seq, &outlier->where.runs[1]);
}
