// SPDX-License-Identifier: GPL-2.0
#include "explain/charged.h"
#include "explain/meanwhile.h"
#include "explain/words.h"

static void set_text(struct strbuf *buf, const char *text)
{
	strbuf_reset(buf);
	strbuf_puts(buf, text);
}

/* A request's callsite says nothing of why it was slow. */
static void describe_request(struct strbuf *out, const struct reasons *reasons,
			     const struct outlier *request)
{
	struct cause_list causes = {};
	struct arena arena = {};

	format_cause(out, reasons,
		     cause_list_charge(&arena, &causes,
				       &(struct late_task){ request->comm, request->cgroup },
				       &request->account->charge, 0));
	arena_release(&arena);
}

static void describe(struct stall *stall, const struct reasons *reasons,
		     const struct outlier *outlier)
{
	struct wait wait = {
		outlier->comm, outlier->blame, &outlier->at, outlier->stack, outlier->on,
		outlier->disk,
	};
	struct wait_path room;

	stall->start_ns = outlier->start_ns;
	stall->duration_ns = outlier->duration_ns;
	stall->pid = outlier->pid;
	set_text(&stall->comm, outlier->comm);
	strbuf_reset(&stall->words);
	if (kind_is_request(outlier->at.kind) && outlier->nr_account)
		describe_request(&stall->words, reasons, outlier);
	else
		format_verdict(&stall->words, reasons, path_of_wait(&room, &wait));
}

static bool is_stall(const struct outlier *outlier)
{
	return outlier->pid && !callsite_is_idle(&outlier->at) && !kind_is_io(outlier->at.kind);
}

static bool is_on_path(const struct outlier *chosen, u64 pid)
{
	for (size_t i = 0; i < chosen->nr_hops; i++)
		if (chosen->hops[i].pid == pid)
			return true;
	return chosen->pid == pid;
}

static int compare_overlaps(const void *left, const void *right)
{
	const struct stall *a = left, *b = right;

	return compare_u64(b->overlap_ns, a->overlap_ns) ?: compare_u64(a->pid, b->pid);
}

/* Tasks of one name get one place, so that a crowd of workers hides nobody. */
static void consider(struct stall *shown, const struct stall *stall, const struct outlier *chosen)
{
	u64 end_ns = min_u64(add_sat(stall->start_ns, stall->duration_ns),
			     add_sat(chosen->start_ns, chosen->duration_ns));
	u64 overlap_ns = sub_sat(end_ns, max_u64(stall->start_ns, chosen->start_ns));
	struct stall *place = shown;

	while (place < &shown[MEANWHILE_SHOWN - 1] &&
	       !(place->overlap_ns && streq(strbuf_text(&place->comm), strbuf_text(&stall->comm))))
		place++;
	if (overlap_ns <= place->overlap_ns || is_on_path(chosen, stall->pid))
		return;
	place->overlap_ns = overlap_ns;
	place->pid = stall->pid;
	set_text(&place->comm, strbuf_text(&stall->comm));
	set_text(&place->words, strbuf_text(&stall->words));
	sort(shown, MEANWHILE_SHOWN, sizeof(*shown), compare_overlaps);
}

static void release_stalls(struct stall *stalls, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		strbuf_release(&stalls[i].comm);
		strbuf_release(&stalls[i].words);
	}
}

/* The kernel's ring may have lost these, and every snapshot repeats them. */
static void consider_longest(struct meanwhile *meanwhile, const struct snapshot *snap,
			     const struct outlier *chosen)
{
	struct stall stall = {};

	for (size_t i = 0; i < snap->nr_longest; i++) {
		if (!is_stall(&snap->longest[i]))
			continue;
		describe(&stall, meanwhile->report->reasons, &snap->longest[i]);
		consider(meanwhile->shown, &stall, chosen);
	}
	release_stalls(&stall, 1);
}

void meanwhile_add(struct meanwhile *meanwhile, const struct snapshot *snap,
		   const struct outlier *chosen, bool newly_chosen)
{
	if (!streq(strbuf_text(&meanwhile->boot_id), snap->boot_id)) {
		set_text(&meanwhile->boot_id, snap->boot_id);
		meanwhile->nr_seen = 0;
		meanwhile->chosen_in_this_boot = false;
	}
	if (newly_chosen) {
		meanwhile->chosen_in_this_boot = true;
		for (size_t i = 0; i < MEANWHILE_SHOWN; i++)
			meanwhile->shown[i].overlap_ns = 0;
		for (size_t i = 0; i < min_u64(meanwhile->nr_seen, MEANWHILE_REMEMBERED); i++)
			consider(meanwhile->shown, &meanwhile->recent[i], chosen);
		consider_longest(meanwhile, snap, chosen);
	}
	for (size_t i = 0; i < snap->nr_outliers; i++) {
		struct stall *stall;

		if (!is_stall(&snap->outliers[i]))
			continue;
		stall = &meanwhile->recent[meanwhile->nr_seen++ % MEANWHILE_REMEMBERED];
		describe(stall, meanwhile->report->reasons, &snap->outliers[i]);
		if (meanwhile->chosen_in_this_boot)
			consider(meanwhile->shown, stall, chosen);
	}
}

void meanwhile_print(FILE *out, const struct meanwhile *meanwhile, const struct outlier *chosen)
{
	if (meanwhile->shown->overlap_ns)
		fputs("\nOther tasks that stalled meanwhile:\n", out);
	for (size_t i = 0; i < MEANWHILE_SHOWN && meanwhile->shown[i].overlap_ns; i++) {
		const struct stall *stall = &meanwhile->shown[i];

		print_figures(out, meanwhile->report, stall->overlap_ns, chosen->duration_ns);
		fprintf(out, "%s (pid %llu): %s\n", strbuf_text(&stall->comm), stall->pid,
			strbuf_text(&stall->words));
	}
}

void meanwhile_release(struct meanwhile *meanwhile)
{
	release_stalls(meanwhile->recent, MEANWHILE_REMEMBERED);
	release_stalls(meanwhile->shown, MEANWHILE_SHOWN);
	strbuf_release(&meanwhile->boot_id);
}
