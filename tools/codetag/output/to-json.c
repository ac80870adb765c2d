// SPDX-License-Identifier: GPL-2.0
#include "model/blame.h"
#include "output/to-json.h"
#include "util/text.h"

#define JSON_VERSION 1

static struct json_object *put(struct json_object *parent, const char *key,
			       struct json_object *value)
{
	must(value);
	if (key ? json_object_object_add(parent, key, value) : json_object_array_add(parent, value))
		must(NULL);
	return value;
}

void put_number(struct json_object *object, const char *key, u64 value)
{
	put(object, key, json_object_new_uint64(value));
}

void put_text(struct json_object *object, const char *key, const char *text)
{
	struct strbuf decoded = {};

	if (!text)
		return;
	text_decode(&decoded, text, DECODE_JSON);
	put(object, key, json_object_new_string(strbuf_text(&decoded)));
	strbuf_release(&decoded);
}

struct json_object *put_array(struct json_object *parent, const char *key)
{
	return put(parent, key, json_object_new_array_ext(4));
}

struct json_object *put_object(struct json_object *parent, const char *key)
{
	return put(parent, key, json_object_new_object());
}

void put_on(struct json_object *object, const char *on, const char *disk)
{
	struct json_object *array = on || disk ? put_array(object, "on") : NULL;
	struct strbuf text = {};

	put_text(array, NULL, on);
	if (!disk)
		return;
	strbuf_printf(&text, "disk:%s", disk);
	put_text(array, NULL, text.data);
	strbuf_release(&text);
}

void put_user_stack(struct json_object *object, const char *key, const struct user_stack *stack)
{
	struct json_object *array;
	struct strbuf text = {};

	if (!stack)
		return;
	array = stack->nr_frames ? put_array(object, key) : NULL;
	for (size_t i = 0; i < stack->nr_frames; i++) {
		strbuf_reset(&text);
		user_frame_format(&text, stack->frames[i], true);
		put_text(array, NULL, text.data);
	}
	put_text(object, label_of("%s_cut", key).text, stack->cut);
	strbuf_release(&text);
}

static void print_escaped(FILE *out, struct json_object *value, size_t left_off)
{
	int flags = JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE;
	const char *text = must((void *)json_object_to_json_string_ext(value, flags));
	const char *end = text + strlen(text) - left_off;

	while (text < end) {
		const char *stop = memchr(text, '<', end - text) ?: end;

		fwrite(text, 1, stop - text, out);
		if (stop < end)
			fputs("\\u003c", out);
		text = stop + (stop < end);
	}
	json_object_put(value);
}

void print_json(FILE *out, struct json_object *value)
{
	print_escaped(out, value, 0);
}

static void put_callsite(struct json_object *object, const struct callsite *at)
{
	put_text(object, "kind", at->kind);
	put_text(object, "file", at->file);
	if (at->file)
		put_number(object, "line", at->line);
	put_text(object, "module", at->module);
	put_text(object, "func", at->func);
	put_text(object, "name", at->name);
	put_text(object, "site", at->site);
	put_text(object, "via", at->via);
	put_text(object, "type", at->type);
	put_text(object, "held", at->held);
	put_text(object, "op", at->op);
	if (kind_is_request(at->kind))
		put_number(object, "uid", at->uid);
	if (callsite_is_idle(at))
		put(object, "idle", json_object_new_boolean(true));
}

static void put_blame(struct json_object *object, const struct row *part)
{
	struct strbuf words = {};

	put_text(object, "blame", part_blame(part));
	if (part_describe(&words, part))
		put_text(object, "culprit", strbuf_text(&words));
	strbuf_release(&words);
}

static void put_worst(struct json_object *object, const struct worst_event *worst)
{
	put_number(object, "duration_ns", worst->ns);
	put_number(object, "time_ns", worst->time_ns);
	put_number(object, "cpu", worst->cpu);
	put_number(object, "pid", worst->pid);
	put_text(object, "comm", worst->comm);
}

static void put_tally(struct json_object *object, const struct view *view, const struct row *row)
{
	const struct tally *tally = &row->tally;
	struct json_object *buckets;

	put_number(object, "window_ns", snapshot_window(view->snap, row));
	for (size_t i = 0; i < view->columns.count; i++) {
		const struct column *column = &view->columns.list[i];

		put_number(object, column_field_name(column).text,
			   column_value(column, view->snap, row, view->total_ns));
	}
	put_number(object, "unbucketed", tally->unbucketed);
	put(object, "saturated", json_object_new_boolean(!!tally->saturated));
	if (tally->worst.comm)
		put_worst(put_object(object, "worst"), &tally->worst);
	buckets = put_array(object, "buckets");
	for (unsigned int i = 0; i < tally->nr_buckets; i++) {
		struct json_object *bucket = put_array(buckets, NULL);

		put_number(bucket, NULL, bucket_low(tally->buckets[i].index));
		put_number(bucket, NULL, bucket_high(tally->buckets[i].index));
		put_number(bucket, NULL, tally->buckets[i].count);
	}
}

static struct json_object *row_to_json(const struct view *view, const struct row *row)
{
	struct json_object *object = must(json_object_new_object()), *list;
	size_t count;
	struct view_entry *parts = view_parts(view, row, &count);

	put_number(object, "id", row->id);
	put_callsite(object, &row->at);
	put_text(object, "split", row->split);
	put_text(object, "filter", row->filter);
	put_tally(object, view, row);
	list = put_array(object, "parts");
	for (size_t i = 0; i < count; i++) {
		struct json_object *part = put_object(list, NULL);

		put_text(part, "key", parts[i].row->key);
		put_text(part, "comm", parts[i].row->comm);
		if (parts[i].row->comm)
			put_number(part, "tgid", parts[i].row->tgid);
		put_blame(part, parts[i].row);
		put_tally(part, view, parts[i].row);
	}
	free(parts);
	return object;
}

static void put_pending(struct json_object *list, const struct source *source,
			const struct view *view)
{
	const struct snapshot *snap = &source->latest;

	for (size_t i = 0; i < snap->nr_pending; i++) {
		const struct pending *wait = &snap->pending[i];
		struct json_object *object;

		if (!view_matches(view, &wait->at))
			continue;
		object = put_object(list, NULL);
		if (wait->age_known)
			put_number(object, "age_ns", wait->age_ns);
		put_number(object, "pid", wait->pid);
		put_text(object, "comm", wait->comm);
		put_callsite(object, &wait->at);
		put_text(object, "lock", wait->lock);
		if (wait->owner)
			put_number(object, "owner", wait->owner);
		if (wait->approx)
			put(object, "approx", json_object_new_boolean(true));
		if (wait->frozen)
			put(object, "frozen", json_object_new_boolean(true));
		put_on(object, wait->on, wait->disk);
		if (pending_is_hung_task(wait)) {
			put_user_stack(object, "user_stack",
				       find_task_stack(source->stacks, snap, wait->pid));
			put_user_stack(object, "owner_user_stack",
				       find_task_stack(source->stacks, snap, wait->owner));
		}
		if (!pending_is_io(wait))
			continue;
		put_number(object, "requests", wait->nr_requests);
		put_number(object, "issued", wait->nr_issued);
		put_text(object, "cgroup", wait->cgroup);
	}
}

static void put_kinds(struct json_object *list, u64 kinds)
{
	for (int i = 0; kind_names[i]; i++)
		if (kinds & KIND_BIT(i))
			put_text(list, NULL, kind_names[i]);
}

static void put_gaps(struct json_object *object, const struct gaps *gaps)
{
	static const char *const types[] = {
		[GAP_UNKNOWN] = "unknown", [GAP_UNSAMPLED] = "unsampled", [GAP_CLOCK] = "clock",
	};
	struct json_object *list = put_array(object, "gaps");

	for (u64 i = 0; i < min_u64(gaps->count, GAPS_KEPT); i++) {
		struct json_object *gap = put_object(list, NULL);

		put_text(gap, "type", types[gaps->first[i].type]);
		put_number(gap, "from_unix_ns", gaps->first[i].from_unix_ns);
		put_number(gap, "to_unix_ns", gaps->first[i].to_unix_ns);
		put_number(gap, "at_ns", gaps->first[i].at_ns);
		if (gaps->first[i].kinds_off)
			put_kinds(put_array(gap, "kinds_off"), gaps->first[i].kinds_off);
	}
	put_number(object, "gap_count", gaps->count);
}

static struct json_object *heading_to_json(const struct snapshot *snap)
{
	struct json_object *object = must(json_object_new_object()), *counters;

	put_number(object, "version", JSON_VERSION);
	put_text(object, "boot_id", snap->boot_id);
	put_number(object, "now_ns", snap->now_ns);
	put(object, "wall_offset_ns", json_object_new_int64(snap->wall_offset_ns));
	put(object, "enabled", json_object_new_boolean(!snap->disabled));
	if (snap->is_interval) {
		put_number(object, "interval_ns", snap->duration_ns);
		put_number(object, "rows_restarted", snap->nr_restarts);
		put_number(object, "reboots", snap->nr_reboots);
	} else {
		put_number(object, "since_ns", snapshot_start(snap));
	}
	if (snap->gaps && snap->gaps->count)
		put_gaps(object, snap->gaps);
	counters = put_object(object, "counters");
	for (size_t i = 0; i < snap->nr_counters; i++)
		put_number(counters, snap->counters[i].name, snap->counters[i].value);
	return object;
}

/* Row by row: json-c needs some kilobytes for each. */
void print_source_json(FILE *out, const struct source *source, const struct view *view,
		       const struct json_extender *extender)
{
	struct json_object *object = heading_to_json(view->snap);

	put_pending(put_array(object, "pending"), source, view);
	if (extender)
		extender->extend(extender->context, object, NULL);
	print_escaped(out, object, strlen("}"));
	fputs(",\"rows\":[", out);
	for (size_t i = 0; i < view->count; i++) {
		object = row_to_json(view, view->entries[i].row);
		if (extender)
			extender->extend(extender->context, object, view->entries[i].row);
		fputs(i ? ",\n" : "\n", out);
		print_json(out, object);
	}
	fputs("\n]}\n", out);
}
