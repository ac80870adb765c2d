// SPDX-License-Identifier: GPL-2.0
#include "output/prometheus.h"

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
	/* An event in flight may be in its bucket before it is in the count. */
	so_far = max_u64(so_far, series->count);
	fprintf(out, "codetag_latency_seconds_bucket{%s,le=\"+Inf\"} %llu\n", series->labels,
		so_far);
	fprintf(out, "codetag_latency_seconds_sum{%s} %s\n", series->labels,
		format_seconds(series->total_ns).text);
	fprintf(out, "codetag_latency_seconds_count{%s} %llu\n", series->labels, so_far);
}

static void print_histograms(FILE *out, const struct series_set *set)
{
	print_family(out, "latency_seconds", "histogram", "Latency in the kernel, by callsite.");
	for (size_t i = 0; i < set->count; i++)
		print_series(out, set->series[i]);
	print_family(out, "histograms_folded", "gauge",
		     "Histograms that were over --max-histograms, and are summed in other.");
	fprintf(out, "codetag_histograms_folded %zu\n", set->nr_folded);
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

void print_prometheus(FILE *out, const struct view *view, const struct series_set *set)
{
	print_histograms(out, set);
	print_lost(out, view->snap);
	print_oldest(out, view);
	print_family(out, "enabled", "gauge", "Whether the master switch is on.");
	fprintf(out, "codetag_enabled %d\n", !view->snap->disabled);
}
