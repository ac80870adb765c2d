// SPDX-License-Identifier: GPL-2.0
/* The formats of stats, histograms, sites, status and control; see abi.rst. */
#include <linux/latency_pool.h>
#include <linux/random.h>
#include <linux/uuid.h>

#include "clock.h"
#include "parts.h"
#include "rules.h"
#include "snapshot.h"

static const char *const counter_names[TSTAT_NR_COUNTERS] = {
	[TSTAT_RESETS] = "resets",
	[TSTAT_OUTLIERS] = "outliers",
	[TSTAT_FILTERED] = "filtered",
	[TSTAT_PARTS_EVICTED] = "parts_evicted",
	[TSTAT_SLEEPS_UNTAGGED] = "sleeps_untagged",
	[TSTAT_LOST_NEGATIVE] = "lost_negative",
	[TSTAT_LOST_UNBUCKETED] = "lost_unbucketed",
	[TSTAT_LOST_RESET] = "lost_reset",
	[TSTAT_LOST_WORST] = "lost_worst",
	[TSTAT_LOST_ROWS] = "lost_rows",
	[TSTAT_LOST_PARTS] = "lost_parts",
	[TSTAT_LOST_WAITS_NESTED] = "lost_waits_nested",
	[TSTAT_LOST_WAITS_ABANDONED] = "lost_waits_abandoned",
	[TSTAT_LOST_OUTLIERS_OVERWRITTEN] = "lost_outliers_overwritten",
	[TSTAT_LOST_OUTLIERS_DROPPED] = "lost_outliers_dropped",
	[TSTAT_LOST_OUTLIER_STACKS] = "lost_outlier_stacks",
	[TSTAT_LOST_TRACE] = "lost_trace",
};

static void stats_row(struct tstat_text *out, const struct tstat_entry *entry,
		      const struct latency_summary *sum)
{
	tstat_printf(out, "%10llu %15llu %11llu %11llu %11llu %11llu %11llu %11llu %11llu %-6s %s",
		     sum->count, sum->total, sum->min, latency_summary_mean(sum),
		     latency_summary_quantile(sum, 500), latency_summary_quantile(sum, 900),
		     latency_summary_quantile(sum, 990), latency_summary_quantile(sum, 999),
		     sum->max, tstat_kind_names[tstat_row_kind(entry->row)], entry->callsite);
	if (sum->unbucketed)
		tstat_printf(out, " unbucketed:%llu", sum->unbucketed);
	if (sum->total == U64_MAX)
		tstat_puts(out, " saturated:1");
	tstat_puts(out, "\n");
}

void tstat_show_stats(struct tstat_text *out)
{
	static const struct tstat_view view = { .row = stats_row };

	tstat_printf(out, "#%9s %15s %11s %11s %11s %11s %11s %11s %11s %-6s %s\n", "count",
		     "total_ns", "min_ns", "mean_ns", "p50_ns", "p90_ns", "p99_ns", "p999_ns",
		     "max_ns", "kind", "callsite");
	tstat_snapshot(out, &view);
}

static void put_split_or_filter(struct tstat_text *out, const char *key,
				const struct tstat_rule *rule)
{
	tstat_printf(out, " %s=", key);
	if (rule)
		tstat_put_value(out, rule, ':');
	else
		tstat_puts(out, "off");
}

static void put_settings(struct tstat_text *out, u32 settings)
{
	const struct tstat_rule *threshold = tstat_rule_of(settings, TSTAT_THRESHOLD);

	if (threshold)
		tstat_printf(out, " threshold_ns=%llu", threshold->ns);
	else
		tstat_puts(out, " threshold_ns=off");
	put_split_or_filter(out, "split", tstat_rule_of(settings, TSTAT_SPLIT));
	put_split_or_filter(out, "filter", tstat_rule_of(settings, TSTAT_FILTER));
}

static void put_row(struct tstat_text *out, const char *type, const struct tstat_entry *entry)
{
	tstat_printf(out, "%s id=%u kind=%s", type, entry->row->id,
		     tstat_kind_names[tstat_row_kind(entry->row)]);
	tstat_put_callsite_fields(out, entry->callsite, tstat_row_is_keyed(entry->row));
	put_settings(out, tstat_row_settings(entry->row));
}

static void put_summary(struct tstat_text *out, u64 since, const struct latency_summary *sum)
{
	const char *comma = "";
	unsigned int bucket;

	tstat_printf(out, " gen=%llu since_ns=%llu count=%llu total_ns=%llu", since, since,
		     sum->count, sum->total);
	tstat_printf(out, " min_ns=%llu max_ns=%llu unbucketed=%llu saturated=%d", sum->min,
		     sum->max, sum->unbucketed, sum->total == U64_MAX);
	if (sum->has_worst) {
		tstat_printf(out, " worst_ns=%llu worst_time_ns=%llu worst_cpu=%d worst_pid=%d",
			     sum->worst.ns, sum->worst.time, sum->worst.cpu, sum->worst.pid);
		tstat_put_field(out, "worst_comm", sum->worst.comm);
	}

	tstat_puts(out, " buckets=");
	for_each_latency_bucket(bucket, sum) {
		tstat_printf(out, "%s%llu-%llu:%llu", comma, latency_bucket_low(bucket),
			     latency_bucket_high(bucket), sum->buckets[bucket]);
		comma = ",";
	}
	tstat_puts(out, "\n");
}

static void histograms_row(struct tstat_text *out, const struct tstat_entry *entry,
			   const struct latency_summary *sum)
{
	put_row(out, "row", entry);
	put_summary(out, entry->row->since, sum);
}

static void histograms_part(struct tstat_text *out, const struct tstat_entry *entry,
			    const struct tstat_part *part, const struct latency_summary *sum)
{
	enum tstat_by by = tstat_rule_of(tstat_row_settings(entry->row), TSTAT_SPLIT)->by;
	char comm[TASK_COMM_LEN + 1] = "";

	tstat_printf(out, "part id=%u key=", entry->row->id);
	if (!part) {
		tstat_puts(out, "other");
	} else if (by == TSTAT_BY_CPU) {
		tstat_printf(out, "cpu:%llu", part->key);
	} else if (by == TSTAT_BY_TASK) {
		tstat_printf(out, "task:%llu tgid=%d", part->key, part->tgid);
		/* The task may be changing its name. */
		data_race(memcpy(comm, part->comm, TASK_COMM_LEN));
		tstat_put_field(out, "comm", comm);
	} else {
		tstat_puts(out, "cgroup:");
		tstat_put_escaped(out, part->path);
	}
	put_summary(out, part ? part->since : entry->row->since, sum);
}

static const char *boot_id(void)
{
	static char id[UUID_STRING_LEN + 1];
	size_t len = UUID_STRING_LEN;
	u8 uuid[UUID_SIZE];

	if (id[0] || (IS_ENABLED(CONFIG_SYSCTL) && !random_read_boot_id(id, &len)))
		return id;
	generate_random_uuid(uuid);
	snprintf(id, sizeof(id), "%pU", uuid);
	return id;
}

void tstat_show_histograms(struct tstat_text *out)
{
	static const struct tstat_view view = { .row = histograms_row, .part = histograms_part };

	tstat_printf(out, "boot id=%s now_ns=%llu wall_offset_ns=%lld\n", boot_id(),
		     ktime_get_ns(), ktime_to_ns(ktime_mono_to_real(0)));
	tstat_snapshot(out, &view);
}

static void index_sites(struct tstat_text *out, struct tstat_index *index)
{
	tstat_visit_sites(tstat_index_add, index);
	out->failed |= !tstat_index_sort(index);
}

void tstat_show_sites(struct tstat_text *out)
{
	struct tstat_index index = TSTAT_INDEX_INIT(out->gfp);
	struct tstat_group group = { };
	enum code_tag_kind kind;

	index_sites(out, &index);
	while (tstat_index_next(&index, &group)) {
		const struct code_tag_row *row = group.entries->row;

		put_row(out, "site", group.entries);
		tstat_printf(out, " state=%s gen=%llu\n",
			     row->settings & CODE_TAG_OFF ? "off" : "on", row->since);
	}
	tstat_index_free(&index);

	for_each_keyed_kind(kind) {
		tstat_printf(out, "kind name=%s", tstat_kind_names[kind]);
		put_settings(out, tstat_kind_settings[kind]);
		tstat_printf(out, " state=%s available=%d\n", tstat_kind_is_on(kind) ? "on" : "off",
			     !tstat_kind_missing_option(kind));
	}
}

static unsigned int count_reached(const struct tstat_rule *rule, const struct tstat_index *index)
{
	struct tstat_group group = { };
	enum code_tag_kind kind;
	unsigned int count = 0;

	while (tstat_index_next(index, &group))
		count += tstat_reaches(rule, tstat_row_kind(group.entries->row),
				       tstat_row_site(group.entries->row));
	for_each_keyed_kind(kind)
		count += tstat_reaches(rule, kind, NULL);
	return count;
}

void tstat_show_control(struct tstat_text *out)
{
	struct tstat_index index = TSTAT_INDEX_INIT(out->gfp);
	unsigned int i;

	if (tstat_rules.count)
		index_sites(out, &index);
	for (i = 0; i < tstat_rules.count; i++) {
		tstat_put_rule(out, tstat_rules.list[i]);
		tstat_printf(out, " # %u sites\n", count_reached(tstat_rules.list[i], &index));
	}
	tstat_index_free(&index);
}

static void count_site(struct code_tag_row *row, void *count)
{
	++*(size_t *)count;
}

void tstat_show_status(struct tstat_text *out)
{
	unsigned long used, reserved;
	enum tstat_counter counter;
	size_t sites = 0;

	latency_memory_read(&used, &reserved);
	tstat_visit_sites(count_site, &sites);
	tstat_printf(out, "state %s\n",
		     static_key_enabled(&code_tag_time_stats_key) ? "enabled" : "disabled");
	tstat_printf(out, "clock %s\n", tstat_on_sched_clock() ? "sched_clock" : "monotonic");
	tstat_printf(out, "clock_step_ns %llu\n", tstat_clock_step());
	tstat_printf(out, "memory_bytes %lu\n", used);
	tstat_printf(out, "memory_limit_bytes %lu\n", latency_memory_limit());
	tstat_printf(out, "memory_reserve_bytes %lu\n", reserved);
	tstat_printf(out, "memory_static_bytes %zu\n", sites * sizeof(struct code_tag_site) +
		     tstat_keyed_static_size() + tstat_outliers_static_size());
	tstat_printf(out, "sites %zu\nsite_bytes %zu\n", sites, sizeof(struct code_tag_site));
	tstat_printf(out, "rules %u\nrules_limit %d\n", tstat_rules.count, TSTAT_MAX_RULES);
	for (counter = 0; counter < TSTAT_NR_COUNTERS; counter++)
		tstat_printf(out, "%s %llu\n", counter_names[counter], tstat_counter_read(counter));
	tstat_printf(out, "last_error %s\n", tstat_last_error());
}
