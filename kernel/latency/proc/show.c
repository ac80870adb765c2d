// SPDX-License-Identifier: GPL-2.0
#include <linux/latency_pool.h>
#include <linux/slab.h>

#include "../blame/actor.h"
#include "../blame/held.h"
#include "../blame/ledger.h"
#include "../blame/samples.h"
#include "../control/control.h"
#include "../control/parse.h"
#include "../core/clock.h"
#include "../core/counters.h"
#include "../core/keyed.h"
#include "../core/program_rows.h"
#include "../core/sites.h"
#include "../host/build.h"
#include "../stack/walk.h"
#include "show.h"
#include "snapshot.h"

static void stats_row(struct seq_buf *out, const struct tstat_capture *capture,
		      const struct tstat_row_copy *row, const struct latency_summary *sum)
{
	seq_buf_printf(out, "%10llu %15llu %11llu %11llu %11llu %11llu %11llu %11llu %11llu %-6s ",
		       sum->count, sum->total, sum->min, latency_summary_mean(sum),
		       latency_summary_quantile(sum, 500), latency_summary_quantile(sum, 900),
		       latency_summary_quantile(sum, 990), latency_summary_quantile(sum, 999),
		       sum->max, row->callsite->kind->name);
	tstat_put_callsite(out, row->callsite);
	if (sum->unbucketed)
		seq_buf_printf(out, " unbucketed:%llu", sum->unbucketed);
	if (sum->total == U64_MAX)
		seq_buf_puts(out, " saturated:1");
	seq_buf_puts(out, "\n");
}

int tstat_show_stats(struct seq_buf *out)
{
	struct tstat_capture *capture __free(tstat_capture) = tstat_capture(TSTAT_CAPTURE_ROWS);
	static const struct tstat_view view = { .row = stats_row };

	if (IS_ERR(capture))
		return PTR_ERR(capture);
	seq_buf_printf(out, "#%9s %15s %11s %11s %11s %11s %11s %11s %11s %-6s %s\n", "count",
		       "total_ns", "min_ns", "mean_ns", "p50_ns", "p90_ns", "p99_ns", "p999_ns",
		       "max_ns", "kind", "callsite");
	return tstat_snapshot(out, capture, &view);
}

static void put_split_or_filter(struct seq_buf *out, const char *key,
				const struct tstat_rule *rule)
{
	seq_buf_puts(out, key);
	if (rule)
		tstat_put_value(out, rule, ':');
	else
		seq_buf_puts(out, "off");
}

static void put_settings(struct seq_buf *out, const struct tstat_capture *capture,
			 const struct tstat_kind *kind, u32 settings)
{
	const struct tstat_rule *threshold = tstat_rule_of(capture, settings, TSTAT_THRESHOLD);

	if (!threshold)
		seq_buf_puts(out, " threshold_ns=off");
	else if (kind->held && threshold->value.only_stalls)
		tstat_put_number(out, " threshold_ns=off held_threshold_ns=", threshold->value.ns);
	else
		tstat_put_number(out, " threshold_ns=", threshold->value.ns);
	put_split_or_filter(out, " split=", tstat_rule_of(capture, settings, TSTAT_SPLIT));
	put_split_or_filter(out, " filter=", tstat_rule_of(capture, settings, TSTAT_FILTER));
}

static void put_row(struct seq_buf *out, const char *type, const struct tstat_capture *capture,
		    const struct tstat_row_copy *row)
{
	seq_buf_puts(out, type);
	tstat_put_number(out, " id=", row->id);
	seq_buf_puts(out, " kind=");
	seq_buf_puts(out, row->callsite->kind->name);
	tstat_put_callsite_fields(out, row->callsite);
	put_settings(out, capture, row->callsite->kind, row->settings);
}

static void put_summary(struct seq_buf *out, u64 since, const struct latency_summary *sum)
{
	const char *comma = "";
	unsigned int bucket;

	tstat_put_number(out, " gen=", since);
	tstat_put_number(out, " since_ns=", since);
	tstat_put_number(out, " count=", sum->count);
	tstat_put_number(out, " total_ns=", sum->total);
	tstat_put_number(out, " min_ns=", sum->min);
	tstat_put_number(out, " max_ns=", sum->max);
	tstat_put_number(out, " unbucketed=", sum->unbucketed);
	tstat_put_number(out, " saturated=", sum->total == U64_MAX);
	if (sum->has_worst) {
		tstat_put_number(out, " worst_ns=", sum->worst.ns);
		tstat_put_number(out, " worst_time_ns=", sum->worst.time);
		tstat_put_number(out, " worst_cpu=", sum->worst.cpu);
		tstat_put_number(out, " worst_pid=", sum->worst.pid);
		tstat_put_field(out, "worst_comm", sum->worst.comm);
	}

	seq_buf_puts(out, " buckets=");
	for_each_latency_bucket(bucket, sum) {
		tstat_put_number(out, comma, latency_bucket_low(bucket));
		tstat_put_number(out, "-", latency_bucket_high(bucket));
		tstat_put_number(out, ":", sum->buckets[bucket]);
		comma = ",";
	}
	seq_buf_puts(out, "\n");
}

static void histograms_row(struct seq_buf *out, const struct tstat_capture *capture,
			   const struct tstat_row_copy *row, const struct latency_summary *sum)
{
	put_row(out, "row", capture, row);
	if (sum->worst.note && !row->callsite->fields[TSTAT_HELD])
		tstat_put_field(out, "held_worst", sum->worst.note);
	put_summary(out, row->since, sum);
}

static void histograms_part(struct seq_buf *out, const char *type, enum tstat_by by,
			    const struct tstat_row_copy *row, const struct tstat_part_copy *part,
			    const struct latency_summary *sum)
{
	seq_buf_puts(out, type);
	tstat_put_number(out, " id=", row->id);
	seq_buf_puts(out, " key=");
	if (!part) {
		seq_buf_puts(out, "other");
	} else if (by == TSTAT_BY_CPU) {
		seq_buf_printf(out, "cpu:%llu", part->id);
	} else if (by == TSTAT_BY_TASK) {
		seq_buf_printf(out, "task:%llu tgid=%d", part->id, part->tgid);
		tstat_put_field(out, "comm", part->comm);
	} else if (by >= TSTAT_BY_BLAME) {
		seq_buf_puts(out, "blame:");
		tstat_put_blame_text(out, part->label);
	} else {
		seq_buf_puts(out, by == TSTAT_BY_COMM ? "comm:" : "cgroup:");
		tstat_put_escaped(out, part->label);
	}
	put_summary(out, part ? part->since : row->since, sum);
}

static void put_boot(struct seq_buf *out, const struct tstat_capture *capture)
{
	seq_buf_printf(out, "boot id=%s now_ns=%llu wall_offset_ns=%lld\n", capture->boot_id,
		       capture->now, ktime_to_ns(ktime_mono_to_real(0)));
}

int tstat_show_histograms(struct seq_buf *out)
{
	struct tstat_capture *capture __free(tstat_capture) = tstat_capture(TSTAT_CAPTURE_PARTS);
	static const struct tstat_view view = { .row = histograms_row, .part = histograms_part };

	if (IS_ERR(capture))
		return PTR_ERR(capture);
	put_boot(out, capture);
	return tstat_snapshot(out, capture, &view);
}

static void changes_row(struct seq_buf *out, const struct tstat_capture *capture,
			const struct tstat_row_copy *row, const struct latency_summary *sum)
{
	tstat_mark_of(capture->marks, row->id)->shown = true;
	histograms_row(out, capture, row, sum);
}

/* Moves @told on only if all has fitted, since the caller will else ask again. */
int tstat_show_changes(struct seq_buf *out, struct tstat_marks **told)
{
	struct tstat_capture *capture __free(tstat_capture) = tstat_capture_changes(*told);
	static const struct tstat_view view = { .row = changes_row, .part = histograms_part };
	struct tstat_marks *marks;
	struct tstat_mark *mark;
	int err;

	if (IS_ERR(capture))
		return PTR_ERR(capture);
	put_boot(out, capture);
	err = tstat_snapshot(out, capture, &view);
	for_each_mark(mark, *told)
		if (mark->shown && !tstat_mark_of(capture->marks, mark->id)->shown)
			seq_buf_printf(out, "gone id=%u\n", mark->id);
	if (err || seq_buf_has_overflowed(out))
		return err;

	marks = kvmalloc(tstat_marks_size(capture->marks), GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!marks)
		return -ENOMEM;
	kvfree(*told);
	*told = memcpy(marks, capture->marks, tstat_marks_size(capture->marks));
	return 0;
}

static const char *state_of(u32 settings)
{
	return settings & CODE_TAG_OFF ? "off" : "on";
}

int tstat_show_sites(struct seq_buf *out)
{
	struct tstat_capture *capture __free(tstat_capture) = tstat_capture(TSTAT_CAPTURE_SITES);
	struct tstat_index index;
	struct tstat_kind *kind;

	if (IS_ERR(capture))
		return PTR_ERR(capture);
	if (tstat_index_init(&index, capture))
		return -ENOMEM;
	while (tstat_index_next(&index)) {
		const struct tstat_row_copy *row = index.group[0];

		put_row(out, "site", capture, row);
		seq_buf_printf(out, " state=%s gen=%llu\n", state_of(row->settings), row->since);
	}
	tstat_index_free(&index);

	for_each_kind(kind) {
		if (kind->flags & TSTAT_TAGGED)
			continue;
		seq_buf_printf(out, "kind name=%s", kind->name);
		put_settings(out, capture, kind, capture->kinds[kind->index]);
		seq_buf_printf(out, " state=%s available=%d",
			       state_of(capture->kinds[kind->index]), !kind->needs);
		if (kind->needs) {
			tstat_put_field(out, "reason", "needs a kernel built with ");
			tstat_put_escaped(out, kind->needs);
		}
		seq_buf_puts(out, "\n");
	}
	return 0;
}

static unsigned int count_reached(const struct tstat_rule *rule, struct tstat_index index)
{
	unsigned int count = 0;
	struct tstat_kind *kind;

	while (tstat_index_next(&index)) {
		const struct tstat_callsite *tag = index.group[0]->callsite;

		count += tstat_reaches(rule, &(struct tstat_subject){ tag->kind, tag });
	}
	/* A kind whose threshold_ns stays off is not counted for the few stalls in it. */
	for_each_kind(kind)
		if (!(kind->flags & TSTAT_TAGGED) && !(kind->held && rule->value.only_stalls))
			count += tstat_reaches(rule, &(struct tstat_subject){ kind });
	return count;
}

int tstat_show_control(struct seq_buf *out)
{
	struct tstat_capture *capture __free(tstat_capture) = tstat_capture(TSTAT_CAPTURE_SITES);
	struct tstat_index index;
	struct tstat_rule *rule;
	unsigned int i;

	if (IS_ERR(capture))
		return PTR_ERR(capture);
	if (!capture->rules.count)
		return 0;
	if (tstat_index_init(&index, capture))
		return -ENOMEM;
	for_each_rule(rule, i, &capture->rules) {
		tstat_put_rule(out, rule);
		seq_buf_printf(out, " # %u sites", count_reached(rule, index));
		if (rule->holder.id) {
			seq_buf_printf(out, " held_pid:%d held_comm:", rule->holder.pid);
			tstat_put_escaped(out, rule->holder.comm);
		}
		seq_buf_puts(out, "\n");
	}
	tstat_index_free(&index);
	return 0;
}

/* Peaks and the latest by their number, and then the longest by their row and length. */
static int compare_outliers(const void *left, const void *right)
{
	const struct tstat_outlier_text *a = &(*(struct tstat_outlier_copy *const *)left)->outlier;
	const struct tstat_outlier_text *b = &(*(struct tstat_outlier_copy *const *)right)->outlier;

	if (a->kept_as != b->kept_as)
		return a->kept_as < b->kept_as ? -1 : 1;
	if (a->kept_as == TSTAT_LONGEST && a->id != b->id)
		return a->id < b->id ? -1 : 1;
	if (a->kept_as == TSTAT_LONGEST && a->ns != b->ns)
		return a->ns > b->ns ? -1 : 1;
	return (a->seq > b->seq) - (a->seq < b->seq);
}

/* The causes of a peak have a type of their own, so that whoever skips the one skips both. */
static void put_outlier(struct seq_buf *out, const struct tstat_outlier_text *outlier)
{
	const char *prefix = outlier->kept_as == TSTAT_PEAK ? "peak_" : "", *line, *end;

	seq_buf_puts(out, prefix);
	seq_buf_puts(out, outlier->kept_as == TSTAT_LONGEST ? "longest" : "outlier");
	for (line = outlier->text; (end = strchr(line, '\n')); line = end + 1) {
		if (line != outlier->text)
			seq_buf_puts(out, prefix);
		tstat_put(out, line, end + 1 - line);
	}
}

int tstat_show_outliers(struct seq_buf *out)
{
	struct tstat_capture *capture __free(tstat_capture) = tstat_capture(TSTAT_CAPTURE_OUTLIERS);
	struct tstat_outlier_copy **sorted;
	u32 last_longest = 0;
	size_t i;

	if (IS_ERR(capture))
		return PTR_ERR(capture);
	sorted = tstat_items_sort(&capture->items, compare_outliers);
	if (!sorted)
		return -ENOMEM;
	for (i = 0; i < capture->items.count; i++) {
		const struct tstat_outlier_text *outlier = &sorted[i]->outlier;
		bool longest = outlier->kept_as == TSTAT_LONGEST;

		/* Each copy of a callsite has a longest of its own. */
		if (longest && outlier->id == last_longest)
			continue;
		last_longest = longest ? outlier->id : 0;
		put_outlier(out, outlier);
	}
	kvfree(sorted);
	return 0;
}

int tstat_show_ledger(struct seq_buf *out)
{
	struct tstat_capture *capture __free(tstat_capture) = tstat_capture(TSTAT_CAPTURE_LEDGER);

	if (IS_ERR(capture))
		return PTR_ERR(capture);
	tstat_put(out, capture->text.buffer, capture->text.len);
	return 0;
}

/* Needs no capture, so it answers while a writer is stalled. */
int tstat_show_status(struct seq_buf *out)
{
	size_t sites = tstat_nr_sites();
	char error[TSTAT_ERROR_SIZE];
	unsigned long used, reserved;
	unsigned int rules, probes;
	enum tstat_counter counter;
	struct tstat_kind *kind;

	for_each_kind(kind)
		if (kind->count_lost)
			kind->count_lost();
	latency_memory_read(&used, &reserved);
	tstat_count_rules(&rules, &probes);
	tstat_last_error(error);

	seq_buf_printf(out, "state %s\n",
		       static_key_enabled(&code_tag_time_stats_key) ? "enabled" : "disabled");
	seq_buf_printf(out, "build %s\n", TSTAT_BUILD_NAME);
	seq_buf_printf(out, "clock %s\n", tstat_on_sched_clock() ? "sched_clock" : "monotonic");
	seq_buf_printf(out, "clock_step_ns %llu\n", tstat_clock_step());
	seq_buf_printf(out, "memory_bytes %lu\n", used);
	seq_buf_printf(out, "memory_limit_bytes %lu\n", latency_memory_limit());
	seq_buf_printf(out, "memory_reserve_bytes %lu\n", reserved);
	seq_buf_printf(out, "memory_static_bytes %zu\n", sites * sizeof(struct code_tag_site) +
		       tstat_keyed_static_size + tstat_outliers_static_size +
		       tstat_shadows_static_size + tstat_walk_static_size + tstat_held_static_size +
		       tstat_actors_static_size + tstat_ledger_static_size +
		       sizeof(tstat_program_chains) + tstat_samples_size() +
		       tstat_user_store_size());
	seq_buf_printf(out, "sites %zu\nsite_bytes %zu\n", sites, sizeof(struct code_tag_site));
	seq_buf_printf(out, "rules %u\nrules_limit %d\n", rules, TSTAT_MAX_RULES);
	seq_buf_printf(out, "probes %u\nprobes_limit %d\n", probes, TSTAT_MAX_TARGETS);
	for (counter = 0; counter < TSTAT_NR_COUNTERS; counter++)
		seq_buf_printf(out, "%s %llu\n", tstat_counter_names[counter],
			       tstat_counter_read(counter));
	for_each_kind(kind) {
		/* A reset of the whole kind reaches its row "other", and may be under way. */
		u64 since = data_race(kind->other.since);

		if (!(kind->flags & TSTAT_TAGGED))
			seq_buf_printf(out, "since_ns_%s %llu\n", kind->name, since);
	}
	seq_buf_printf(out, "last_error %s\n", error);
	return 0;
}
