// SPDX-License-Identifier: GPL-2.0
#include "explain/charged.h"
#include "explain/formats.h"
#include "explain/verdicts.h"
#include "explain/whereabouts.h"
#include "output/chrome.h"
#include "output/user-stacks.h"

static void put_site(struct json_object *object, const char *key, const struct callsite *at)
{
	struct strbuf text = {};

	if (at)
		callsite_format(&text, at);
	put_text(object, key, strbuf_text(&text));
	strbuf_release(&text);
}

/* A step on the way goes by its wait, which has a line; the last one by its innermost kind. */
static void put_step(struct json_object *object, const struct path *step, const char *task)
{
	bool by_stack = !step->around || (activity_is_sleep(step->what) && !step->next);

	put_text(object, "what", by_stack ? activity_names[step->what] : step->around->kind);
	put_text(object, "task", task);
	put_site(object, "callsite", by_stack ? step->stack : step->around);
	if (by_stack && step->around)
		put_site(object, "wait", step->around);
	if (!by_stack && step->stack)
		put_site(object, "stack", step->stack);
	put_text(object, "held", step->stack ? step->stack->held : NULL);
}

static void put_path(struct json_object *object, const struct why_report *report,
		     const struct path *path, const struct culprit *culprit)
{
	const struct path *end = path_end(path);
	const char *no_blame = end->what == ACTIVITY_RUNNING ? "" : "unknown";
	struct strbuf reason = {};
	struct json_object *via;
	struct culprit owner;

	if (step_has_disk_blame(end)) {
		owner = disk_culprit(end->blame->text, end->blame->cgroup);
		culprit = culprit ?: &owner;
		put_text(object, "waiter", name_text(end->task));
	}
	put_step(object, end, culprit ? culprit->task : step_task(end));
	put_text(object, "cgroup", culprit ? culprit->cgroup : NULL);
	put_on(object, path_object(path), name_text(end->disk));
	format_reason(&reason, report->reasons, path);
	put_text(object, "reason", reason.data);
	put_text(object, "blame", end->blame ? end->blame->text : no_blame);
	put_text(object, "through", end->work ? end->work->text : NULL);
	via = put_array(object, "via");
	for (; path != end; path = path->next)
		put_step(put_object(via, NULL), path,
			 path->task || !culprit ? step_task(path) : NULL);
	strbuf_release(&reason);
}

static void put_endings(struct json_object *array, const struct why_report *report,
			const struct cause_list *endings)
{
	for (size_t i = 0; i < endings->count; i++) {
		const struct path *path = &endings->causes[i]->path;
		struct json_object *object = put_object(array, NULL);

		put_number(object, "ns", endings->causes[i]->ns);
		put_text(object, "waker", path->blame->text);
		if (path->next)
			put_path(object, report, path->next, NULL);
		else if (path->work)
			put_text(object, "through", path->work->text);
		put_whereabouts(object, &(struct cause_list){ &endings->causes[i], 1 });
	}
}

static void put_user_side(struct json_object *object, const struct cause *cause)
{
	const struct user_stack *culprit = culprit_stack(cause);

	put_user_stack(object, "user_stack", culprit);
	if (cause->user.at != culprit)
		put_user_stack(object, "holder_user_stack", cause->user.at);
}

static void put_cause(struct json_object *object, const struct why_report *report,
		      struct cause *cause)
{
	put_number(object, "ns", cause->ns);
	put_path(object, report, &cause->path, cause->charge ? &cause->culprit : NULL);
	if (cause->charge)
		put_user_side(object, cause);
	put_whereabouts(object, &(struct cause_list){ &cause, 1 });
	if (cause->path.undecided)
		put_number(object, "undecided", 1);
	if (cause->idle)
		put_endings(put_array(object, "ended_by"), report, &cause->endings);
}

void put_causes(struct json_object *object, const struct why_report *report,
		const struct cause_list *list)
{
	struct json_object *array = put_array(object, "causes");

	for (size_t i = 0; i < list->count; i++)
		put_cause(put_object(array, NULL), report, list->causes[i]);
}

static void print_list(FILE *out, const struct why_report *report, const char *key,
		       const struct cause_list *list)
{
	fprintf(out, ",\"%s\":[", key);
	for (size_t i = 0; i < list->count; i++) {
		struct json_object *object = must(json_object_new_object());

		put_cause(object, report, list->causes[i]);
		fputs(i ? ",\n" : "\n", out);
		print_json(out, object);
	}
	fputs("\n]", out);
}

static void print_keys(FILE *out, struct json_object *object)
{
	json_object_object_foreach(object, key, value) {
		fprintf(out, ",\"%s\":", key);
		print_json(out, json_object_get(value));
	}
}

void print_why_json(FILE *out, const struct why_report *report)
{
	const struct account *account = report->account;

	fprintf(out, "{\"version\":%d,\"wall_ns\":%llu,\"lost\":%llu", WHY_JSON_VERSION,
		account->causes.total_ns, report->nr_lost);
	print_list(out, report, "causes", &account->causes);
	if (account->sets_idle_apart) {
		fprintf(out,
			",\"duration_ns\":%llu,\"threads\":%llu,\"idle_threads\":%llu,\"idle_ns\":%llu",
			report->duration_ns, account->nr_threads, account->nr_idle_threads,
			account->idle.total_ns);
		fprintf(out, ",\"undecided_ns\":%llu", account->undecided_ns);
		print_list(out, report, "idle", &account->idle);
	}
	if (report->json_keys)
		print_keys(out, report->json_keys);
	fputs("}\n", out);
}

static void print_folded_text(FILE *out, const char *text)
{
	for (; *text; text++) {
		if (*text == ';')
			fputs("\\073", out);
		else
			fputc(*text, out);
	}
}

static void print_outermost_first(FILE *out, const char *stack)
{
	for (const char *end = stack + strlen(stack); end > stack;) {
		const char *before = memrchr(stack, ';', end - stack);
		const char *frame = before ? before + 1 : stack;

		fprintf(out, "%.*s;", (int)(end - frame), frame);
		end = before ?: stack;
	}
}

/* The holder's is from when it let go, so it says which code held on, wherever that slept. */
static void print_folded_user(FILE *out, const struct cause *cause, const struct path *step)
{
	const struct user_side *user = &cause->user;
	struct strbuf frames = {};

	if (step == &cause->path)
		fold_user_stack(&frames, user->during && !step->next ? user->during : user->late);
	else
		fold_user_stack(&frames, user->during ?: user->at);
	fputs(strbuf_text(&frames), out);
	strbuf_release(&frames);
}

void print_why_folded(FILE *out, const struct why_report *report)
{
	const struct cause_list *list = &report->account->causes;
	struct strbuf verdict = {};

	for (size_t i = 0; i < list->count; i++) {
		const struct path *path = &list->causes[i]->path;
		u64 ns = list->causes[i]->ns;

		for (const struct path *step = path; step; step = step->next) {
			if (step->task || !list->causes[i]->charge) {
				print_folded_text(out, step_task(step));
				fputc(';', out);
			}
			print_folded_user(out, list->causes[i], step);
			print_outermost_first(out, step->stack ? or_empty(step->stack->site) : "");
		}
		strbuf_reset(&verdict);
		format_one_cause(&verdict, report->reasons, list->causes[i]);
		print_folded_text(out, verdict.data);
		fprintf(out, " %llu\n", ns);
	}
	strbuf_release(&verdict);
}

static void print_slice(struct chrome *chrome, const struct why_report *report,
			const struct slice *slice)
{
	const struct path *path = &slice->cause->path;
	struct strbuf verdict = {};
	struct json_object *event;

	format_verdict(&verdict, report->reasons, path);
	event = chrome_event(slice->tgid, slice->pid, "X", verdict.data);
	put_text(event, "cat", slice->cause->idle ? "idle" : activity_names[path_end(path)->what]);
	chrome_put_time(event, "ts", slice->begin_ns);
	chrome_put_time(event, "dur", slice->end_ns - slice->begin_ns);
	put_path(put_object(event, "args"), report, path, NULL);
	chrome_print(chrome, event);
	strbuf_release(&verdict);
}

void print_why_trace(FILE *out, const struct why_report *report)
{
	const struct account *account = report->account;
	struct chrome chrome = chrome_begin(out);

	for (size_t i = 0; i < account->nr_slices; i++) {
		const struct slice *slice = &account->slices[i];
		const char *name = step_task(&slice->cause->path);

		print_slice(&chrome, report, slice);
		if (i + 1 < account->nr_slices && slice[1].pid == slice->pid)
			continue;
		chrome_name(&chrome, slice->tgid, slice->pid, "thread_name", name);
		if (slice->pid == slice->tgid)
			chrome_name(&chrome, slice->tgid, slice->pid, "process_name", name);
	}
	chrome_end(&chrome, report->nr_lost);
}
