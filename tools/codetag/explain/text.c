// SPDX-License-Identifier: GPL-2.0
#include "explain/formats.h"
#include "explain/hangs.h"
#include "explain/verdicts.h"
#include "explain/whereabouts.h"
#include "output/disks.h"
#include "output/print.h"
#include "output/user-stacks.h"
#include "util/units.h"

#define ENDINGS_SHOWN 3

int print_figures(FILE *out, const struct why_report *report, u64 ns, u64 whole_ns)
{
	return fprintf(out, "%7s %*s  ",
		       format_share(share_of(min_u64(ns, whole_ns), whole_ns)).text,
		       report->raw_ns ? 12 : 7,
		       (report->raw_ns ? format_count(ns) : format_duration(ns)).text);
}

u64 why_user_frames(const struct why_report *report)
{
	return report->top ? USER_FRAMES_SHOWN : U64_MAX;
}

/* One holder is behind several causes, and one excuse will do for all stacks. */
static void print_stack_once(FILE *out, int indent, const struct why_report *report,
			     const struct user_stack *stack, struct map *shown)
{
	u64 key = stack && stack->nr_frames ? stack->id : 0;

	if (!stack || map_get(shown, &key, sizeof(key)))
		return;
	*map_slot(shown, &key, sizeof(key)) = shown;
	print_user_stack(out, indent, stack, why_user_frames(report));
}

static void format_place(struct strbuf *out, const struct path *step)
{
	const struct callsite *at = step->around;

	if (at && at->file)
		strbuf_printf(out, "%s:%llu  ", at->file, at->line);
	else if (at && (!step->stack || step->what == ACTIVITY_RECLAIM))
		strbuf_printf(out, "%s  ", at->site);
	if (step->stack)
		format_calls(out, step->stack->site);
	else if (!at)
		strbuf_puts(out, activity_names[step->what]);
	if (at && at->type)
		strbuf_printf(out, " (%s)", at->type);
}

static void print_steps(FILE *out, int indent, const struct cause *cause)
{
	struct strbuf place = {};

	for (const struct path *step = &cause->path; step; step = step->next) {
		/* The verdict has named it. */
		if (step->what == ACTIVITY_RUNNING ||
		    (step->what == ACTIVITY_UNKNOWN && !step->next))
			break;
		/* Of a charge, only the sleeps have a place. */
		if (cause->charge && !step->stack)
			continue;
		strbuf_reset(&place);
		if (step->task || !cause->charge)
			strbuf_printf(&place, "%-15s ", step_task(step));
		format_place(&place, step);
		while (place.len && place.data[place.len - 1] == ' ')
			place.len--;
		fprintf(out, "%*s%.*s\n", indent + 2, "", (int)place.len, strbuf_text(&place));
	}
	strbuf_release(&place);
}

static void print_endings(FILE *out, int indent, const struct why_report *report,
			  const struct cause_list *waits)
{
	struct cause_list endings = {};
	struct strbuf where = {};
	struct arena arena = {};
	struct verdicts verdicts;

	for (size_t i = 0; i < waits->count; i++)
		for (size_t j = 0; j < waits->causes[i]->endings.count; j++)
			cause_list_add(&arena, &endings, waits->causes[i]->endings.causes[j]);
	verdicts = verdicts_gather(report->reasons, &endings, format_ending);
	for (size_t i = 0; i < verdicts.count; i++) {
		u64 share = share_of(verdicts.list[i]->causes.total_ns, waits->total_ns);

		if (report->top && i && (i == ENDINGS_SHOWN || share < 2 * PERCENT))
			break;
		strbuf_reset(&where);
		format_whereabouts(&where, &verdicts.list[i]->causes);
		fprintf(out, "%*s%6s %s%s\n", indent + 2, "", format_share(share).text,
			verdicts.list[i]->text, strbuf_text(&where));
	}
	strbuf_release(&where);
	arena_release(&verdicts.arena);
	arena_release(&arena);
}

static void print_verdict(FILE *out, const struct why_report *report, const struct verdict *verdict,
			  u64 total_ns, struct map *stacks_shown)
{
	const struct cause *largest = verdict->shown;
	u64 ns = verdict->causes.total_ns;
	u64 shown = share_of(time_of_steps(&verdict->causes, &largest->path), ns);
	int indent = print_figures(out, report, ns, total_ns);

	fprintf(out, "%s\n", verdict->text);
	/* Small causes get no path. */
	if (!report->top || share_of(ns, total_ns) >= 2 * PERCENT) {
		print_steps(out, indent, largest);
		if (shown < 90 * PERCENT && (largest->path.next || largest->path.stack))
			fprintf(out, "%*s(the path of %s of it)\n", indent + 2, "",
				format_share(shown).text);
		print_whereabouts(out, indent + 2, &verdict->causes);
		print_stack_once(out, indent + 2, report, largest->user.at, stacks_shown);
		print_stack_once(out, indent + 2, report, largest->user.blame, stacks_shown);
	}
	print_endings(out, indent, report, &verdict->causes);
}

static void print_sums(FILE *out, const struct why_report *report, const struct cause_list *causes,
		       u64 total_ns)
{
	struct verdicts verdicts = verdicts_of_causes(report->reasons, causes);
	u64 rest_ns = 0, nr_rest = 0;
	struct map stacks_shown = {};

	for (size_t i = 0; i < verdicts.count; i++) {
		const struct verdict *verdict = verdicts.list[i];

		if (!report->top || i < report->top || streq(verdict->text, "unknown")) {
			print_verdict(out, report, verdict, total_ns, &stacks_shown);
		} else {
			rest_ns += verdict->causes.total_ns;
			nr_rest++;
		}
	}
	if (nr_rest) {
		print_figures(out, report, rest_ns, total_ns);
		fprintf(out, "%llu more cause%s; --top 0 shows all\n", nr_rest, plural(nr_rest));
	}
	map_release(&stacks_shown);
	arena_release(&verdicts.arena);
}

static void print_ended_wait(FILE *out, const struct why_report *report, const struct cause *cause,
			     u64 total_ns)
{
	const struct callsite *stack = cause->path.stack;
	int indent = print_figures(out, report, cause->ns, total_ns);
	struct strbuf text = {};

	format_verdict(&text, report->reasons, &cause->path);
	if (stack && !callsite_was_reset(stack)) {
		strbuf_printf(&text, "\n%*s", indent + 2, "");
		format_calls(&text, stack->site);
	}
	fprintf(out, "%s (pid %llu): %s\n", step_task(&cause->path), cause->pid, text.data);
	strbuf_release(&text);
}

static void format_stuck_name(struct strbuf *out, const struct stuck_task *task)
{
	strbuf_printf(out, task->comm ? "%s (pid %llu)" : "%spid %llu", or_empty(task->comm),
		      task->pid);
}

/* The one place of a wait may be in the kernel's means of waiting, which says little. */
static void format_stuck_place(struct strbuf *out, const struct path *step)
{
	struct callsite at = *(step->around ?: step->stack);

	at.held = NULL;
	if (step->stack && *or_empty(step->stack->site) &&
	    (!step->around || !*stack_from_caller(at.func ?: or_empty(at.site))))
		format_calls(out, step->stack->site);
	else
		callsite_format(out, &at);
}

static void print_stuck_wait(FILE *out, const struct why_report *report, const struct cause *cause)
{
	const struct stuck_task *task = cause->stuck;
	struct strbuf text = {};

	format_stuck_name(&text, task);
	if (task->frozen) {
		strbuf_printf(&text, " is frozen%s%s", task->cgroup ? ", in cgroup " : "",
			      or_empty(task->cgroup));
	} else if (!task->wait) {
		strbuf_puts(&text, " is running, or in a sleep that a signal can end");
	} else if (streq(or_empty(task->wait->at.held), "stopped")) {
		strbuf_puts(&text, " is stopped, until kill -CONT");
	} else {
		strbuf_puts(&text, " waits in ");
		format_stuck_place(&text, &cause->path);
	}
	if (task->lock)
		strbuf_printf(&text, " for a %s%s", task->lock, task->owner ? " held by " :
			      lacks_owner(task) ? " whose owner is not known" : "");
	else if (task->wait && task->owner)
		strbuf_puts(&text, tie_of(task)->to_owner);
	if (task->owner)
		format_stuck_name(&text, task->owner);
	format_on(&text, task->lock || task->owner ? ", on " : ", for ", task->on, task->disk);
	fprintf(out, "%9s  %s\n", task->wait ? format_age(task->wait, "?").text : "", text.data);
	print_user_stack(out, 13, task->user_stack, why_user_frames(report));
	print_frames(out, "             ", or_empty(task->frames), report->symbols);
	strbuf_release(&text);
}

void print_causes(FILE *out, const struct why_report *report, const struct cause_list *list,
		  u64 whole_ns)
{
	if (!list->has_waits)
		print_sums(out, report, list, whole_ns);
	for (size_t i = 0; list->has_waits && i < list->count; i++) {
		if (!list->causes[i]->stuck) {
			print_ended_wait(out, report, list->causes[i], whole_ns);
		} else if (!report->top || i < report->top) {
			print_stuck_wait(out, report, list->causes[i]);
		} else {
			fprintf(out, "%9s  and %zu more; --top 0 shows all\n", "", list->count - i);
			break;
		}
	}
}

static void print_section(FILE *out, const struct why_report *report, const char *heading,
			  const struct cause_list *causes)
{
	fprintf(out, "\n%s: %s\n", heading, format_duration(causes->total_ns).text);
	print_causes(out, report, causes, causes->total_ns);
}

static void print_service(FILE *out, const struct why_report *report)
{
	const struct account *account = report->account;
	struct cause_list known = {}, undecided = {};
	struct arena arena = {};

	for (size_t i = 0; i < account->causes.count; i++) {
		struct cause *cause = account->causes.causes[i];

		cause_list_add(&arena, cause->path.undecided ? &undecided : &known, cause);
	}
	fprintf(out, "%s had %llu thread%s in %s, of which %llu only waited for work\n",
		report->subject, account->nr_threads, plural(account->nr_threads),
		format_duration(report->duration_ns).text, account->nr_idle_threads);
	print_section(out, report, "At work or held up", &known);
	if (undecided.count)
		print_section(out, report,
			      "Either held up or waiting for work; the wake-up will tell",
			      &undecided);
	print_section(out, report, "Waiting for work", &account->idle);
	arena_release(&arena);
}

void print_why_text(FILE *out, const struct why_report *report)
{
	const struct cause_list *causes = &report->account->causes;

	if (report->account->sets_idle_apart) {
		print_service(out, report);
		return;
	}
	fprintf(out, "%s took %s\n", report->subject, format_duration(causes->total_ns).text);
	print_causes(out, report, causes, causes->total_ns);
}
