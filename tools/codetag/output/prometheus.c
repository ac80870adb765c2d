// SPDX-License-Identifier: GPL-2.0
#include "output/prometheus.h"
#include "util/text.h"

/* The bounds are 2^k - 1 ns, from 1.02 us to 137 s. Each ends a bucket, so counts are exact. */
#define FIRST_POWER	10
#define LAST_POWER	37
#define NR_BOUNDS	(LAST_POWER - FIRST_POWER + 1)

enum extra_label { LABEL_LINE, LABEL_STACK, LABEL_TASK, LABEL_CPU, NR_EXTRA_LABELS };

static const char *const extra_names[NR_EXTRA_LABELS] = { "line", "stack", "task", "cpu" };

struct series {
	const char *labels;
	u64 count, total_ns;
	u64 in_octave[NR_BOUNDS];
};

struct exporter {
	unsigned int mask;
	struct series **series;
	size_t nr_series;
	struct map by_labels;
	struct arena arena;
	struct strbuf labels;
};

int prometheus_parse_labels(const struct word_list *words, unsigned int *mask)
{
	*mask = 0;
	for (size_t i = 0; i < words->count; i++) {
		int label = 0;

		while (label < NR_EXTRA_LABELS && !streq(words->words[i], extra_names[label]))
			label++;
		if (label == NR_EXTRA_LABELS)
			return fail("'%s' is not a label; expected line, stack, task or cpu",
				    words->words[i]);
		*mask |= BIT(label);
	}
	return 0;
}

static void put_label(struct strbuf *out, const char *name, const char *text)
{
	struct strbuf value = {};

	text_decode(&value, or_empty(text), DECODE_PRINTABLE);
	strbuf_printf(out, "%s%s=\"", out->len ? "," : "", name);
	for (size_t i = 0; i < value.len; i++) {
		if (value.data[i] == '"' || value.data[i] == '\\')
			strbuf_putc(out, '\\');
		strbuf_putc(out, value.data[i]);
	}
	strbuf_putc(out, '"');
	strbuf_release(&value);
}

/* A row without a file goes by its innermost symbol, less what changes with each build. */
static struct callsite stable_callsite(struct arena *arena, const struct callsite *at)
{
	struct callsite stable = *at;
	const char *stack = at->site;
	struct frame frame;

	if (!callsite_has_symbols(at)) {
		stable.name = at->name ?: at->site;
	} else if (next_frame(&stack, &frame)) {
		stable.func = arena_strndup(arena, frame.symbol, frame_source_name_len(&frame));
		if (frame.module)
			stable.module = arena_strndup(arena, frame.module, frame.module_len);
	}
	return stable;
}

/* What follows "@prefix" in the key of a part, or "other" for the rest of such a split. */
static const char *part_label(const struct row *row, const struct row *part, const char *prefix)
{
	const char *rest = after_prefix(or_empty(part->key), prefix);

	if (rest && *rest == ':')
		return rest + 1;
	return part->key && after_prefix(or_empty(row->split), prefix) ? "other" : NULL;
}

static void make_labels(struct exporter *exporter, const struct callsite *at,
			const struct row *row, const struct row *part)
{
	struct strbuf *labels = &exporter->labels;

	strbuf_reset(labels);
	put_label(labels, "kind", at->kind);
	put_label(labels, "module", at->module);
	put_label(labels, "file", at->file);
	put_label(labels, "func", at->func);
	put_label(labels, "name", at->name);
	put_label(labels, "cgroup", part_label(row, part, "cgroup"));
	if (exporter->mask & BIT(LABEL_LINE))
		put_label(labels, "line", at->file ? format_count(at->line).text : NULL);
	if (exporter->mask & BIT(LABEL_STACK))
		put_label(labels, "stack", callsite_has_symbols(at) ? at->site : NULL);
	if (exporter->mask & BIT(LABEL_TASK)) {
		put_label(labels, "task", part->comm);
		put_label(labels, "pid", part_label(row, part, "task"));
	}
	if (exporter->mask & BIT(LABEL_CPU))
		put_label(labels, "cpu", part_label(row, part, "cpu"));
}

static void add_to_series(struct exporter *exporter, const struct tally *tally)
{
	void **slot = map_slot(&exporter->by_labels, exporter->labels.data, exporter->labels.len);
	struct series *series = *slot;

	if (!series) {
		series = arena_alloc(&exporter->arena, sizeof(*series));
		series->labels = arena_strdup(&exporter->arena, exporter->labels.data);
		exporter->series = arena_grow(&exporter->arena, exporter->series,
					      exporter->nr_series, sizeof(struct series *));
		exporter->series[exporter->nr_series++] = series;
		*slot = series;
	}
	/* An event in flight may be in its bucket before it is in the count. */
	series->count = add_sat(series->count, max_u64(tally->count, tally_bucketed(tally)));
	series->total_ns = add_sat(series->total_ns, tally->total);
	for (unsigned int i = 0; i < tally->nr_buckets; i++) {
		u64 bound = sub_sat(bucket_octave(tally->buckets[i].index) + 1, FIRST_POWER);

		if (bound < NR_BOUNDS)
			series->in_octave[bound] = add_sat(series->in_octave[bound],
							   tally->buckets[i].count);
	}
}

static void add_row(struct exporter *exporter, const struct row *row)
{
	struct callsite at = stable_callsite(&exporter->arena, &row->at);

	for (size_t i = 0; i < max_u64(row->nr_parts, 1); i++) {
		const struct row *part = row->nr_parts ? row->parts[i] : row;

		make_labels(exporter, &at, row, part);
		add_to_series(exporter, &part->tally);
	}
}

static void print_family(FILE *out, const char *name, const char *type, const char *help)
{
	fprintf(out, "# HELP codetag_%s %s\n# TYPE codetag_%s %s\n", name, help, name, type);
}

static void print_series(FILE *out, const struct series *series)
{
	u64 so_far = 0;

	for (int i = 0; i < NR_BOUNDS; i++) {
		so_far = add_sat(so_far, series->in_octave[i]);
		fprintf(out, "codetag_latency_seconds_bucket{%s,le=\"%s\"} %llu\n", series->labels,
			format_seconds((1ULL << (FIRST_POWER + i)) - 1).text, so_far);
	}
	fprintf(out, "codetag_latency_seconds_bucket{%s,le=\"+Inf\"} %llu\n", series->labels,
		series->count);
	fprintf(out, "codetag_latency_seconds_sum{%s} %s\n", series->labels,
		format_seconds(series->total_ns).text);
	fprintf(out, "codetag_latency_seconds_count{%s} %llu\n", series->labels, series->count);
}

static int compare_series(const void *a, const void *b)
{
	return strcmp((*(struct series *const *)a)->labels, (*(struct series *const *)b)->labels);
}

static void print_histograms(FILE *out, const struct view *view, unsigned int mask)
{
	struct exporter exporter = { .mask = mask };

	for (size_t i = 0; i < view->count; i++)
		add_row(&exporter, view->entries[i].row);
	sort(exporter.series, exporter.nr_series, sizeof(struct series *), compare_series);
	print_family(out, "latency_seconds", "histogram", "Latency in the kernel, by callsite.");
	for (size_t i = 0; i < exporter.nr_series; i++)
		print_series(out, exporter.series[i]);
	map_release(&exporter.by_labels);
	arena_release(&exporter.arena);
	strbuf_release(&exporter.labels);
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

			if (streq(wait->at.kind, kinds[i]) && view_matches(view, &wait->at))
				oldest = max_u64(oldest, wait->age_ns);
		}
		fprintf(out, "codetag_pending_oldest_seconds{kind=\"%s\"} %s\n", kinds[i],
			format_seconds(oldest).text);
	}
}

void print_prometheus(FILE *out, const struct view *view, unsigned int mask)
{
	print_histograms(out, view, mask);
	print_lost(out, view->snap);
	print_oldest(out, view);
	print_family(out, "enabled", "gauge", "Whether the master switch is on.");
	fprintf(out, "codetag_enabled %d\n", !view->snap->disabled);
}
