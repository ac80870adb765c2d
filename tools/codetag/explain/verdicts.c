// SPDX-License-Identifier: GPL-2.0
#include "explain/verdicts.h"
#include "explain/whereabouts.h"
#include "model/objects.h"

static int compare_verdicts(const void *left, const void *right)
{
	const struct verdict *a = *(struct verdict *const *)left;
	const struct verdict *b = *(struct verdict *const *)right;

	return compare_u64(b->causes.total_ns, a->causes.total_ns) ?: strcmp(a->text, b->text);
}

struct verdicts verdicts_gather(const struct reasons *reasons, const struct cause_list *causes,
				typeof(format_cause) *format)
{
	struct verdicts verdicts = {};
	struct strbuf text = {};
	struct map by_text = {};

	for (size_t i = 0; i < causes->count; i++) {
		struct cause *cause = causes->causes[i];
		struct verdict *verdict;

		strbuf_reset(&text);
		format(&text, reasons, cause);
		if (map_get_or_add(&by_text, text.data, text.len, &verdicts.arena, verdict)) {
			verdict->text = arena_strdup(&verdicts.arena, text.data);
			*arena_push(&verdicts.arena, verdicts.list, verdicts.count) = verdict;
		}
		cause_list_add(&verdicts.arena, &verdict->causes, cause);
	}
	sort(verdicts.list, verdicts.count, sizeof(struct verdict *), compare_verdicts);
	strbuf_release(&text);
	map_release(&by_text);
	return verdicts;
}

/* Its writeback and its tasks are one culprit, unless that cgroup is everybody's or the victim. */
bool format_disk_party(struct strbuf *key, const struct cause *cause)
{
	const char *cgroup = cause->culprit.cgroup;

	if (!cause->victim || !step_has_disk_blame(&cause->path))
		return false;
	if (!cgroup || streq(cgroup, "/") || streq(cgroup, cause->victim) ||
	    after_prefix(cause->charge->blame, "quota:"))
		strbuf_puts(key, cause->charge->blame);
	strbuf_printf(key, "\n%s\n%s", or_empty(cgroup), cause->charge->disk);
	return true;
}

/* A queue on a futex may be the longest of the waits that led to a disk, but says the least. */
static bool is_queue_for_disk(const struct cause *cause)
{
	return cause->victim && path_disk(&cause->path) && step_is_on_futex(&cause->path);
}

struct object_sum {
	const struct cause *largest;
	u64 ns;
};

/* The object that has the most time. At a disk, any file says more than a futex on the way. */
static struct object_sum main_object(const struct cause_list *causes)
{
	struct object_sum *sum, main = {};
	struct map by_name = {};
	struct arena arena = {};

	for (size_t i = 0; i < causes->count; i++) {
		const struct cause *cause = causes->causes[i];
		const char *on = path_object(&cause->path);

		if (!on || (path_disk(&cause->path) && !object_is_file(on)))
			continue;
		if (map_get_or_add(&by_name, on, strlen(on), &arena, sum) ||
		    (is_queue_for_disk(sum->largest) && !is_queue_for_disk(cause)))
			sum->largest = cause;
		sum->ns = add_sat(sum->ns, cause->ns);
		if (sum->ns > main.ns)
			main = *sum;
	}
	map_release(&by_name);
	arena_release(&arena);
	return main;
}

u64 time_of_steps(const struct cause_list *causes, const struct path *path)
{
	u64 ns = 0;

	for (size_t i = 0; i < causes->count; i++)
		if (paths_have_same_steps(&causes->causes[i]->path, path))
			ns = add_sat(ns, causes->causes[i]->ns);
	return ns;
}

/* Gives @named the first task that is no trifle. Returns whether there are more. */
static bool name_task(struct cause *named, const struct cause_list *causes)
{
	u64 trifle_ns = causes->causes[0]->ns / 10;
	const char *first = NULL;

	for (size_t i = 0; i < causes->count && causes->causes[i]->ns > trifle_ns; i++) {
		const char *task = causes->causes[i]->culprit.task;

		if (task && first && !streq(task, first))
			return true;
		first = first ?: task;
		named->culprit.task = first ?: named->culprit.task;
	}
	return false;
}

static const struct cause *most_telling(const struct cause_list *causes)
{
	for (size_t i = 0; i < causes->count; i++)
		if (!is_queue_for_disk(causes->causes[i]))
			return causes->causes[i];
	return causes->causes[0];
}

const struct cause *format_causes(struct strbuf *out, const struct reasons *reasons,
				  const struct cause_list *causes)
{
	const struct object_sum object = main_object(causes);
	const struct cause *shown = most_telling(causes);
	struct mention mention = {};
	struct strbuf where = {};
	struct cause named;
	bool has_others;

	if (object.largest && path_disk(&object.largest->path)) {
		shown = object.largest;
		mention.on = path_object(&shown->path);
		mention.partly = object.ns <= time_of_steps(causes, &shown->path) / 2;
	} else if (object.largest && object.ns >= causes->total_ns / 10) {
		mention.on = path_object(&object.largest->path);
		mention.partly = object.ns <= causes->total_ns / 2;
	}
	named = *shown;
	has_others = shown->victim && name_task(&named, causes);
	format_whereabouts(&where, causes);
	mention.where = where.data;
	format_cause_on(out, reasons, &named, mention);
	strbuf_release(&where);
	if (has_others)
		strbuf_puts(out, ", and others there");
	return shown;
}

void format_one_cause(struct strbuf *out, const struct reasons *reasons, struct cause *cause)
{
	struct strbuf where = {};

	format_whereabouts(&where, &(struct cause_list){ &cause, 1 });
	format_cause_on(out, reasons, cause,
			(struct mention){ path_object(&cause->path), .where = where.data });
	strbuf_release(&where);
}

static void format_key(struct strbuf *key, const struct reasons *reasons, const struct cause *cause)
{
	if (!format_disk_party(key, cause))
		format_cause_on(key, reasons, cause, (struct mention){});
}

struct verdicts verdicts_of_causes(const struct reasons *reasons, const struct cause_list *causes)
{
	struct verdicts verdicts = verdicts_gather(reasons, causes, format_key);
	struct strbuf text = {};

	for (size_t i = 0; i < verdicts.count; i++) {
		struct verdict *verdict = verdicts.list[i];

		strbuf_reset(&text);
		verdict->shown = format_causes(&text, reasons, &verdict->causes);
		verdict->text = arena_strdup(&verdicts.arena, text.data);
	}
	strbuf_release(&text);
	return verdicts;
}
