// SPDX-License-Identifier: GPL-2.0
#include "explain/hangs.h"
#include "prometheus/exposition.h"

static void print_family(FILE *out, const char *name, const char *type, const char *help)
{
	fprintf(out, "# HELP codetag_%s %s\n# TYPE codetag_%s %s\n", name, help, name, type);
}

static void print_series(FILE *out, const struct series *series)
{
	u64 so_far = 0;

	for (int i = 0; i < NR_BOUNDS; i++) {
		so_far = add_sat(so_far, series->sums.in_octave[i]);
		fprintf(out, "codetag_latency_seconds_bucket{%s,le=\"%s\"} %llu\n", series->labels,
			format_seconds((1ULL << (FIRST_POWER + i)) - 1).text, so_far);
	}
	/* An event in flight may be in its bucket before it is in the count. */
	so_far = max_u64(so_far, series->sums.count);
	fprintf(out, "codetag_latency_seconds_bucket{%s,le=\"+Inf\"} %llu\n", series->labels,
		so_far);
	fprintf(out, "codetag_latency_seconds_sum{%s} %s\n", series->labels,
		format_seconds(series->sums.total_ns).text);
	fprintf(out, "codetag_latency_seconds_count{%s} %llu\n", series->labels, so_far);
}

static void print_histograms(FILE *out, const struct series_set *set)
{
	print_family(out, "latency_seconds", "histogram", "Latency in the kernel, by callsite.");
	for (size_t i = 0; i < set->count && !set->series[i]->retired; i++)
		print_series(out, set->series[i]);
	print_family(out, "histograms_folded", "gauge",
		     "Histograms that were over --max-histograms, and are summed in other.");
	fprintf(out, "codetag_histograms_folded %zu\n", set->nr_folded);
}

static void print_ledger(FILE *out, const struct series_set *set)
{
	print_family(out, "held_up_seconds_total", "counter",
		     "Time in which a cgroup's tasks were held up or waited for a CPU, by culprit.");
	for (size_t i = 0; i < set->count && !set->series[i]->retired; i++)
		fprintf(out, "codetag_held_up_seconds_total{%s} %s\n", set->series[i]->labels,
			format_seconds(set->series[i]->sums.total_ns).text);
	print_family(out, "held_up_folded", "gauge",
		     "Series of held-up time that were over the limit, and are summed in other.");
	fprintf(out, "codetag_held_up_folded %zu\n", set->nr_folded);
}

static void print_lost(FILE *out, const struct snapshot *snap)
{
	struct strbuf label = {};

	print_family(out, "lost_total", "counter", "Events or details that were lost, by reason.");
	for (size_t i = 0; i < snap->nr_counters; i++) {
		const char *reason = after_prefix(snap->counters[i].name, "lost_");

		if (!reason)
			continue;
		strbuf_reset(&label);
		put_label(&label, "reason", reason);
		fprintf(out, "codetag_lost_total{%s} %llu\n", label.data, snap->counters[i].value);
	}
	strbuf_release(&label);
}

static void print_oldest(FILE *out, const struct view *view)
{
	static const char *const kinds[] = { "wait", "iwait", "sleep" };

	print_family(out, "pending_oldest_seconds", "gauge",
		     "Age of the oldest wait in progress, or 0 if there is none of known age.");
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		u64 oldest = 0;

		for (size_t j = 0; j < view->snap->nr_pending; j++) {
			const struct pending *wait = &view->snap->pending[j];

			/* A paused container is not stuck. */
			if (!wait->frozen && streq(wait->at.kind, kinds[i]) &&
			    view_matches(view, &wait->at))
				oldest = max_u64(oldest, wait->age_ns);
		}
		fprintf(out, "codetag_pending_oldest_seconds{kind=\"%s\"} %s\n", kinds[i],
			format_seconds(oldest).text);
	}
}

/* What the task at the end of the chain of owners is doing, or NULL if there is no chain. */
static const char *root_of(const struct hangs *hangs, u64 pid)
{
	const struct stuck_task *root, *task = map_get(&hangs->by_pid, &pid, sizeof(pid));

	if (!task->owner || !task->hang)
		return NULL;
	if (task->hang->is_deadlock)
		return "deadlock";
	root = task->hang->roots.tasks[0];
	if (root->frozen)
		return "frozen";
	if (!root->wait || callsite_is_idle(&root->wait->at))
		return "not-held-up";
	return root->wait->at.held ?: "uninterruptible";
}

struct held_up {
	const char *labels;
	u64 age_ns;
};

static int compare_held_up(const void *left, const void *right)
{
	const struct held_up *a = left, *b = right;

	return strcmp(a->labels, b->labels) ?: compare_u64(b->age_ns, a->age_ns);
}

static const char *held_up_labels(struct arena *arena, const char *held, const char *root)
{
	struct strbuf text = {};
	const char *labels;

	put_label(&text, "held", held);
	put_label(&text, "root", root);
	labels = arena_strdup(arena, text.data);
	strbuf_release(&text);
	return labels;
}

static void print_held_up(FILE *out, const struct view *view, const struct hangs *hangs)
{
	const struct snapshot *snap = view->snap;
	struct held_up *list = zalloc((snap->nr_pending + 1) * sizeof(*list));
	struct arena arena = {};
	size_t count = 0;

	list[count++].labels = held_up_labels(&arena, NULL, NULL);
	for (size_t i = 0; i < snap->nr_pending; i++) {
		const struct pending *wait = &snap->pending[i];

		if (wait->frozen || callsite_is_idle(&wait->at) || pending_is_io(wait) ||
		    !view_matches(view, &wait->at))
			continue;
		list[count].age_ns = wait->age_ns;
		list[count++].labels = held_up_labels(&arena, wait->at.held,
						      root_of(hangs, wait->pid));
	}
	sort(list, count, sizeof(*list), compare_held_up);

	print_family(out, "pending_held_up_seconds", "gauge",
		     "Age of the oldest held-up wait in progress, by its reason and its root.");
	for (size_t i = 0; i < count; i++)
		if (!i || !streq(list[i - 1].labels, list[i].labels))
			fprintf(out, "codetag_pending_held_up_seconds{%s} %s\n", list[i].labels,
				format_seconds(list[i].age_ns).text);
	arena_release(&arena);
	free(list);
}

static void print_hung_disks(FILE *out, const struct hangs *hangs)
{
	struct strbuf labels = {};

	for (size_t i = 0; i < hangs->count; i++) {
		const struct pending *oldest;

		if (!hangs->list[i]->nr_requests)
			continue;
		if (!labels.len)
			print_family(out, "pending_request_seconds", "gauge",
				     "Age of a disk's oldest request in flight, from 5 s on.");
		oldest = hangs->list[i]->requests[0];
		strbuf_reset(&labels);
		put_label(&labels, "disk", callsite_disk(&oldest->at));
		put_label(&labels, "op", oldest->at.op);
		put_label(&labels, "cgroup", oldest->cgroup);
		fprintf(out, "codetag_pending_request_seconds{%s} %s\n", labels.data,
			format_seconds(oldest->age_ns).text);
	}
	strbuf_release(&labels);
}

void print_prometheus(FILE *out, const struct view *view, const struct series_set *set,
		      const struct series_set *held_up)
{
	struct hangs hangs = {};

	print_histograms(out, set);
	if (view->snap->ledger.is_known)
		print_ledger(out, held_up);
	print_lost(out, view->snap);
	print_oldest(out, view);
	hangs_find(&hangs, view->snap, &view->selector);
	print_held_up(out, view, &hangs);
	print_hung_disks(out, &hangs);
	hangs_release(&hangs);
	print_family(out, "enabled", "gauge", "Whether the master switch is on.");
	fprintf(out, "codetag_enabled %d\n", !view->snap->disabled);
}
