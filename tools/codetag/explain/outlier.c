// SPDX-License-Identifier: GPL-2.0
#include "explain/charged.h"
#include "explain/meanwhile.h"
#include "explain/outlier.h"
#include "input/load.h"
#include "model/blame.h"
#include "model/cgroup.h"
#include "model/thresholds.h"
#include "output/disks.h"
#include "output/print.h"
#include "output/to-json.h"
#include "output/user-stacks.h"

#define HOPS_LIMIT 4

static const char *const cause_kinds[] = { "sleep", "isleep", "wakeup", "preempted", "throttled" };

struct search {
	const struct options *opts;
	const char *cgroup;		/* or NULL */
	u64 seq;			/* 0 for "last" and "longest" */
	bool longest;
	bool only_stalls;		/* a night's longest wait is always an idle task's */
	bool passed_over_idle;
	struct thresholds thresholds;
	const struct outlier *found;
	const struct outlier *found_before;	/* this snapshot */
	struct snapshot kept;		/* that has it */
	struct meanwhile meanwhile;
	struct gap recent_gaps[GAPS_KEPT];	/* a ring */
	u64 nr_gaps, nr_gaps_before;	/* in all, and up to the snapshot before */
	struct gaps own_gaps;		/* that bear on @found */
};

/* After a reload of the module, the numbers are no guide. */
static bool is_later(const struct search *search, const struct snapshot *snap,
		     const struct outlier *outlier)
{
	const struct outlier *found = search->found;

	if (found != search->found_before)
		return outlier->seq > found->seq;
	return !streq(search->kept.boot_id, snap->boot_id) ||
	       outlier_is_new(outlier, found->seq, search->kept.now_ns);
}

static bool is_better(const struct search *search, const struct snapshot *snap,
		      const struct outlier *outlier)
{
	if (search->seq && outlier->seq != search->seq)
		return false;
	if (!outlier_has_label(outlier, search->opts->label))
		return false;
	if (search->only_stalls && callsite_is_idle(&outlier->at))
		return false;
	if (search->cgroup &&
	    (!outlier->cgroup || !cgroup_matches(search->cgroup, outlier->cgroup)))
		return false;
	if (!search->found)
		return true;
	/* Nobody need have waited for a request, so it is the answer only if asked for. */
	if (!search->seq && selector_is_empty(&search->opts->selector) &&
	    kind_is_io(outlier->at.kind) != kind_is_io(search->found->at.kind))
		return !kind_is_io(outlier->at.kind);
	if (search->longest)
		return outlier->duration_ns > search->found->duration_ns;
	return is_later(search, snap, outlier);
}

static void note_gap(struct source *source, const struct gap *gap)
{
	struct search *search = source->context;

	search->recent_gaps[search->nr_gaps++ % GAPS_KEPT] = *gap;
}

/* A leap of the clock just before its snapshot may have put the outlier's date off. */
static void find_own_gaps(struct search *search, const struct snapshot *snap)
{
	u64 start_ns = snapshot_unix_ns(snap, search->found->start_ns);
	u64 end_ns = add_sat(start_ns, search->found->duration_ns);

	search->own_gaps.count = 0;
	for (u64 i = sub_sat(search->nr_gaps, GAPS_KEPT); i < search->nr_gaps; i++) {
		const struct gap *gap = &search->recent_gaps[i % GAPS_KEPT];

		if ((gap->from_unix_ns < end_ns && gap->to_unix_ns > start_ns) ||
		    (gap->type == GAP_CLOCK && i >= search->nr_gaps_before))
			gaps_add(&search->own_gaps, *gap);
	}
}

static void search_snapshot(struct source *source)
{
	struct search *search = source->context;
	struct snapshot *snap = &source->latest;

	search->found_before = search->found;
	search->passed_over_idle |= search->only_stalls && snap->nr_outliers + snap->nr_longest;
	thresholds_note(&search->thresholds, snap, &search->opts->selector);
	for (size_t i = 0; i < snap->nr_outliers + snap->nr_longest; i++) {
		struct outlier *outlier = snapshot_outlier(snap, i);

		if (!is_better(search, snap, outlier))
			continue;
		symbols_resolve(source->symbols, &outlier->at);
		if (outlier_matches(&search->opts->selector, outlier))
			search->found = outlier;
	}
	meanwhile_add(&search->meanwhile, snap, search->found,
		      search->found != search->found_before);
	if (search->found != search->found_before) {
		find_own_gaps(search, snap);
		/* The source takes no differences, so it has no more use for the snapshot. */
		snapshot_move(&search->kept, snap);
	}
	search->nr_gaps_before = search->nr_gaps;
}

/* A blame may have been passed on, but the next line is about the task that did so. */
static const char *blame_of(struct arena *arena, const struct hop *hop, const struct hop *next)
{
	const char *blame = or_empty(hop->blame);
	char *text;

	if (!next || hop->disk ||
	    !(after_prefix(blame, "task:") ||
	      (after_prefix(blame, "work:") && streq(blame, or_empty(next->blame)))))
		return hop->blame;
	text = arena_alloc(arena, sizeof("task:") + strlen(next->comm));
	stpcpy(stpcpy(text, "task:"), next->comm);
	return text;
}

static void add_hops(struct account *account, const struct outlier *outlier)
{
	for (size_t i = 0; i < outlier->nr_hops; i++) {
		const struct hop *hop = &outlier->hops[i];
		const struct hop *next = i + 1 < outlier->nr_hops ? hop + 1 : NULL;
		struct wait wait = {
			hop->comm, blame_of(&account->arena, hop, next), &hop->at,
			.on = hop->on, .disk = hop->disk,
		};

		account_add_wait(account, &account->causes, &wait, hop->pid, hop->duration_ns);
	}
}

/* The other kinds are over without the task leaving its CPU, or have no task. */
static bool can_have_causes(const char *kind)
{
	return kind_has_blame(kind) || streq(kind, "span") || streq(kind, "call") ||
	       streq(kind, "reclaim") || kind_is_request(kind);
}

static bool is_explained(const struct outlier *outlier)
{
	const struct hop *last = outlier->nr_hops ? &outlier->hops[outlier->nr_hops - 1] : NULL;

	if (!last || outlier->hops->duration_ns < outlier->duration_ns / 2)
		return false;
	/* A waker that was on its CPU for most of the time. */
	if (last != outlier->hops && last->duration_ns < last[-1].duration_ns / 2)
		return false;
	return outlier->nr_hops >= HOPS_LIMIT || !kind_is_sleep(last->at.kind) ||
	       !(after_prefix(or_empty(last->blame), "task:") ||
		 after_prefix(or_empty(last->blame), "work:"));
}

/* A recording has no settings, so there a kind counts as on if it has had events. */
static bool is_off(const struct snapshot *snap, const struct outlier *outlier, const char *kind)
{
	for (size_t i = 0; i < snap->nr_sites; i++)
		if (streq(snap->sites[i]->at.kind, kind))
			return !snap->sites[i]->state;
	for (size_t i = 0; i < snap->nr_rows; i++)
		if (streq(snap->rows[i]->at.kind, kind))
			return false;
	for (size_t i = 0; i < outlier->nr_hops; i++)
		if (streq(outlier->hops[i].at.kind, kind))
			return false;
	return !snap->nr_sites;
}

/* Returns false if it has none. */
static bool print_advice(FILE *out, const struct snapshot *snap, const struct outlier *outlier)
{
	struct strbuf rules = {};
	bool has_advice;

	for (size_t i = 0; i < ARRAY_SIZE(cause_kinds); i++)
		if (is_off(snap, outlier, cause_kinds[i]))
			strbuf_printf(&rules, "%skind %s on", rules.len ? "; " : "",
				      cause_kinds[i]);
	has_advice = rules.len;
	if (has_advice)
		fprintf(out, "# %s more next time: echo '%s' >%s/control\n",
			snap->nr_sites ? "To learn" :
					 "These had no events. If they are off, to learn",
			rules.data, PROC_DIR);
	strbuf_release(&rules);
	return has_advice;
}

static void print_request(FILE *out, const struct why_report *report, const struct outlier *request)
{
	struct strbuf words = {};

	reasons_describe(&words, report->reasons, &request->at);
	strbuf_printf(&words, " took %s, for ", format_duration(request->duration_ns).text);
	format_owner(&words, request->pid, request->comm, request->cgroup);
	strbuf_puts(&words, "\n  The request was ");
	format_stages(&words, request);
	fprintf(out, "%s.\n", words.data);
	strbuf_release(&words);
}

static void print_heading(FILE *out, const struct why_report *report, const struct outlier *outlier)
{
	struct strbuf blame = {};

	if (outlier->pid)
		fprintf(out, "%s (pid %llu)", outlier->comm, outlier->pid);
	else
		fprintf(out, "CPU %llu", outlier->cpu);
	format_on(&blame, " on ", outlier->on, outlier->disk);
	blame_append(&blame, &outlier->at, outlier->blame);
	fprintf(out, " spent %s%s, in\n  ", format_duration(outlier->duration_ns).text,
		strbuf_text(&blame));
	strbuf_release(&blame);
	print_callsite(out, &outlier->at);
	fputc('\n', out);
	print_label(out, outlier);
	print_outlier_stack(out, outlier, report->symbols);
}

static void print_hops(FILE *out, const struct why_report *report, const struct outlier *outlier)
{
	struct account account = {};

	if (outlier->nr_hops)
		fputs("\nIts longest stay off the CPU, and that of each waker in turn:\n", out);
	else
		fputs("\nNo stay off the CPU is on record for it.\n", out);
	add_hops(&account, outlier);
	print_causes(out, report, &account.causes, outlier->duration_ns);
	account_release(&account);
}

/* Without its row, a sleep has no reason. */
static bool is_vague(const struct cause_list *causes)
{
	u64 vague_ns = 0;

	for (size_t i = 0; i < causes->count; i++) {
		const struct path *end = path_end(&causes->causes[i]->path);

		if (end->what == ACTIVITY_UNKNOWN || (activity_is_sleep(end->what) && !end->stack))
			vague_ns = add_sat(vague_ns, causes->causes[i]->ns);
	}
	return vague_ns > causes->total_ns / 10;
}

static void tell(FILE *out, const struct why_report *report, const struct snapshot *snap,
		 const struct outlier *outlier, const struct user_stack *stack)
{
	const struct cause_list *causes = &report->account->causes;

	fprintf(out, "Outlier %llu began at %s. ", outlier->seq,
		format_wall_milli(snapshot_unix_ns(snap, outlier->start_ns)).text);
	if (kind_is_io(outlier->at.kind)) {
		print_request(out, report, outlier);
		return;
	}
	print_heading(out, report, outlier);
	print_user_stack(out, 2, stack, why_user_frames(report));
	if (!stack && kind_is_request(outlier->at.kind))
		fputs("  (no user stack: user_stacks was off, or longer events took the room)\n",
		      out);
	if (outlier->nr_account) {
		fprintf(out, "\nAll of that time%s%s:\n", outlier->cgroup ? ", in cgroup " : "",
			or_empty(outlier->cgroup));
		print_causes(out, report, causes, causes->total_ns);
		/* The account has the two ends of a path, and the hops have the tasks between. */
		if (outlier->nr_hops > 1)
			print_hops(out, report, outlier);
		if (is_vague(causes))
			print_advice(out, snap, outlier);
	} else if (can_have_causes(outlier->at.kind)) {
		print_hops(out, report, outlier);
		if (!is_explained(outlier) && !print_advice(out, snap, outlier))
			fputs("# It has no account, so the rest of its time is unknown.\n", out);
	}
}

static struct json_object *describe(const struct snapshot *snap, const struct outlier *outlier)
{
	struct json_object *keys = must(json_object_new_object());
	bool is_io = kind_is_io(outlier->at.kind);
	struct strbuf callsite = {};

	callsite_format(&callsite, &outlier->at);
	put_number(keys, "seq", outlier->seq);
	put_number(keys, "start_unix_ns", snapshot_unix_ns(snap, outlier->start_ns));
	put_text(keys, "kind", outlier->at.kind);
	put_text(keys, "callsite", strbuf_text(&callsite));
	put_number(keys, "pid", outlier->pid);
	put_text(keys, "task", is_io ? comm_if_any(outlier->comm) : outlier->comm);
	put_text(keys, "cgroup", outlier->cgroup);
	put_text(keys, "label", outlier->label);
	put_on(keys, outlier->on, outlier->disk ?: callsite_disk(&outlier->at));
	if (is_io) {
		put_number(keys, "queued_ns", outlier->queued_ns);
		put_number(keys, "device_ns", outlier->device_ns);
	}
	strbuf_release(&callsite);
	return keys;
}

static void answer(FILE *out, struct why_report report, const struct search *search,
		   struct stack_finder *stacks)
{
	const struct user_stack *stack = find_user_stack(stacks, &search->kept,
							 search->found->user_stack);
	struct account account = {};

	cause_list_charge_outlier(&account.arena, &account.causes, &search->kept, search->found,
				  stacks);
	report.account = &account;
	report.json_keys = describe(&search->kept, search->found);
	put_user_stack(report.json_keys, "user_stack", stack);
	put_text(report.json_keys, "user_stack_taken", stack ? stack->taken : NULL);
	if (report.format == WHY_TEXT) {
		tell(out, &report, &search->kept, search->found, stack);
		meanwhile_print(out, &search->meanwhile, search->found);
	} else {
		print_why(out, &report);
	}
	json_object_put(report.json_keys);
	account_release(&account);
}

static int fail_to_find(const struct search *search)
{
	if (search->opts->label)
		return fail("no outlier%s has that label"
			    CURE("only a request over its threshold keeps one%s"),
			    wants_window(search->opts) ? " in that time" : "",
			    search->opts->input ? "" : ", and --since looks further back");
	if (search->cgroup)
		return fail("there is no such outlier of %s"
			    CURE("without --outlier, why tells of its shorter waits too"),
			    search->cgroup);
	if (search->seq)
		return fail("no outlier %llu is kept%s; codetag outliers lists those that are",
			    search->seq,
			    selector_is_empty(&search->opts->selector) ? "" : " that matches");
	if (search->passed_over_idle)
		return fail("there is no outlier in that time, idle waits aside"
			    CURE("kind 'i*' selects those"));
	return fail("there is no outlier%s%s; %s",
		    wants_window(search->opts) ? " in that time" : "",
		    selector_is_empty(&search->opts->selector) ? "" : " that matches",
		    thresholds_explain(&search->thresholds));
}

int why_outlier(const struct options *opts, struct why_report *report, const char *which,
		const char *cgroup)
{
	struct search search = {
		.opts = opts,
		.cgroup = cgroup,
		.longest = streq(which, "longest"),
		.meanwhile.report = report,
	};
	struct source source = {
		.files = TABLE_FILES | BIT(PROC_OUTLIERS) | BIT(PROC_SITES),
		.cumulative = true,
		.shows_user_stacks = true,
		.on_snapshot = search_snapshot,
		.on_gap = note_gap,
		.context = &search,
	};
	int ret;

	if (!search.longest && !streq(which, "last") &&
	    (!parse_u64(which, &search.seq) || !search.seq))
		return fail("bad --outlier '%s'; expected its number, last or longest", which);
	search.only_stalls = !search.seq && (wants_window(opts) || cgroup) && hides_idle(opts);
	ret = source_load(&source, opts);
	if (!ret && !search.found)
		print_recording_gaps(why_remarks(opts->out, report), &source.gaps);
	if (!ret && !search.found)
		ret = fail_to_find(&search);
	if (!ret) {
		report->symbols = source.symbols;
		answer(opts->out, *report, &search, source.stacks);
		search.kept.lines_remark = symbols_remark(source.symbols);
		/* Any gap may hide a longer or a later one, but not the one that was named. */
		search.own_gaps.nr_outliers_lost = source.gaps.nr_outliers_lost;
		search.kept.gaps = search.seq || opts->label ? &search.own_gaps : &source.gaps;
		/* Those count from boot, and say nothing of the window. */
		if (wants_window(opts))
			search.kept.nr_counters = 0;
		print_losses(why_remarks(opts->out, report), &search.kept);
	}
	meanwhile_release(&search.meanwhile);
	snapshot_release(&search.kept);
	return source_finish(&source, ret);
}
