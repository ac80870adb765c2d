// SPDX-License-Identifier: GPL-2.0
#include <strings.h>

#include "input/borrowed-rules.h"
#include "input/load.h"
#include "model/blame-sums.h"
#include "model/blame.h"
#include "model/reasons.h"
#include "output/print.h"

static bool by_process;
static const char *trans_path;

static const struct option_spec own_options[] = {
	{ "by-process", 'P', "a table for each process", .given = &by_process },
	{ "trans", 't', "try this latencytop.trans file first", "FILE", VALUE_INPUT, &trans_path },
	{}
};

/* Kinds that overlap in time are in different tables, so that percentages make sense. */
static const struct section {
	const char *title;
	const char *kinds[3];
	bool is_delay;		/* counts for the order of processes */
} sections[] = {
	{ "uninterruptible sleep", { "sleep" }, true },
	{ "interruptible sleep", { "isleep" } },
	{ "wait for a CPU", { "wakeup", "preempted" }, true },
	{ "wait for CPU quota", { "throttled" }, true },
	{ "contended lock, spinning or asleep", { "lock" } },
	{ "stall for memory, running or asleep", { "reclaim" } },
	{ "hard interrupt", { "hardirq" } },
	{ "soft interrupt", { "softirq" } },
	{ "probed call", { "call" } },
	{ "request of a disk, waited for or not", { "io" } },
};

#define NR_SECTIONS ARRAY_SIZE(sections)

struct reason {
	const char *text;
	u64 count, total_ns, max_ns;
	struct blame_sums culprits;
};

struct reason_list {
	struct reason **reasons;
	size_t count;
	u64 total_ns;
};

/* A process, or the whole system. */
struct sleeper {
	u64 tgid;		/* 0 for the system, and for the tasks without a part */
	const char *comm;
	u64 named_ns;		/* when its first thread was last known to have that name */
	u64 delayed_ns, total_ns;
	struct reason_list lists[NR_SECTIONS];
};

struct summary {
	struct reasons own, built_in;
	struct sleeper **sleepers;
	size_t nr_sleepers;
	struct map by_tgid, by_text;
	struct arena arena;
	struct strbuf key, text;
};

/* Returns NR_SECTIONS for a kind that is in none. */
static size_t section_of(const char *kind)
{
	for (size_t i = 0; i < NR_SECTIONS; i++)
		for (const char *const *member = sections[i].kinds; *member; member++)
			if (streq(*member, kind))
				return i;
	return NR_SECTIONS;
}

static const char *explain(struct summary *summary, const struct callsite *at)
{
	const char *own = NULL;

	strbuf_reset(&summary->text);
	if (kind_is_sleep(at->kind))
		own = reasons_explain(&summary->own, at->site) ?:
		      reasons_explain(&summary->own, at->via);
	if (!own)
		reasons_describe(&summary->text, &summary->built_in, at);
	/* The two have one name, and share a table. */
	if (streq(at->kind, "wakeup"))
		strbuf_puts(&summary->text, ", after a wake-up");
	else if (streq(at->kind, "preempted"))
		strbuf_puts(&summary->text, ", after being preempted");
	return own ?: strbuf_text(&summary->text);
}

/* A process goes by the latest name of its first thread, if that has slept. */
static void name_sleeper(struct sleeper *sleeper, const struct row *part)
{
	const char *pid = or_empty(after_prefix(or_empty(part->key), "task:"));
	u64 seen_ns = max_u64(part->since_ns, part->tally.worst.time_ns);

	if (streq(pid, format_count(part->tgid).text) && seen_ns >= sleeper->named_ns) {
		sleeper->named_ns = seen_ns;
		sleeper->comm = part->comm;
	}
	sleeper->comm = sleeper->comm ?: part->comm;
}

static struct sleeper *find_sleeper(struct summary *summary, const struct row *row)
{
	struct sleeper *sleeper;

	if (map_get_or_add(&summary->by_tgid, &row->tgid, sizeof(row->tgid), &summary->arena,
			   sleeper)) {
		sleeper->tgid = row->tgid;
		*arena_push(&summary->arena, summary->sleepers, summary->nr_sleepers) = sleeper;
	}
	name_sleeper(sleeper, row);
	return sleeper;
}

static void add_events(struct summary *summary, const struct row *row, const char *text)
{
	struct sleeper *sleeper = find_sleeper(summary, row);
	size_t section = section_of(row->at.kind);
	struct reason_list *list = &sleeper->lists[section];
	struct reason *reason;

	strbuf_reset(&summary->key);
	strbuf_printf(&summary->key, "%llu %zu %s", row->tgid, section, text);
	if (map_get_or_add(&summary->by_text, summary->key.data, summary->key.len, &summary->arena,
			   reason)) {
		reason->text = arena_strdup(&summary->arena, text);
		*arena_push(&summary->arena, list->reasons, list->count) = reason;
	}
	reason->count = add_sat(reason->count, row->tally.count);
	reason->total_ns = add_sat(reason->total_ns, row->tally.total);
	reason->max_ns = max_u64(reason->max_ns, row->tally.max);
	blame_sums_add(&summary->arena, &reason->culprits, row);
	list->total_ns = add_sat(list->total_ns, row->tally.total);
	sleeper->total_ns = add_sat(sleeper->total_ns, row->tally.total);
	if (sections[section].is_delay)
		sleeper->delayed_ns = add_sat(sleeper->delayed_ns, row->tally.total);
}

static void add_row(struct summary *summary, const struct row *row)
{
	const char *text = explain(summary, &row->at);
	bool by_parts = by_process && row->nr_parts && !row_has_blame(row);

	if (!by_parts)
		add_events(summary, row, text);
	for (size_t i = 0; by_parts && i < row->nr_parts; i++)
		if (row->parts[i]->tally.count)
			add_events(summary, row->parts[i], text);
}

static int compare_reasons(const void *left, const void *right)
{
	const struct reason *a = *(struct reason *const *)left, *b = *(struct reason *const *)right;

	return compare_u64(b->total_ns, a->total_ns) ?: strcmp(a->text, b->text);
}

/* Those that were kept from their work come before those that had none. */
static int compare_sleepers(const void *left, const void *right)
{
	const struct sleeper *a = *(struct sleeper *const *)left;
	const struct sleeper *b = *(struct sleeper *const *)right;

	return compare_u64(b->delayed_ns, a->delayed_ns) ?: compare_u64(b->total_ns, a->total_ns) ?:
	       compare_u64(a->tgid, b->tgid);
}

static void print_blame_sums(FILE *out, struct reason *reason)
{
	const struct blame_sums *culprits = &reason->culprits;

	blame_sums_rank(&reason->culprits);
	for (size_t i = 0; i < culprits->count && i < CULPRITS_SHOWN; i++)
		fprintf(out, "%43s%6s %s\n", "",
			format_share(share_of(culprits->list[i].total_ns, reason->total_ns)).text,
			culprits->list[i].words);
}

static void print_list(const struct options *opts, struct reason_list *list, const char *title)
{
	size_t shown = min_u64(list->count, opts->top ?: U64_MAX);

	if (!list->count)
		return;
	sort(list->reasons, list->count, sizeof(struct reason *), compare_reasons);
	fprintf(opts->out, "%9s %7s %7s %7s %7s  %s\n", "count", "total", "mean", "max", "percent",
		title);
	for (size_t i = 0; i < shown; i++) {
		struct reason *reason = list->reasons[i];

		fprintf(opts->out, "%9llu %7s %7s %7s %7s  %s\n", reason->count,
			format_duration(reason->total_ns).text,
			format_duration(reason->total_ns / reason->count).text,
			format_duration(reason->max_ns).text,
			format_share(share_of(reason->total_ns, list->total_ns)).text,
			reason->text);
		print_blame_sums(opts->out, reason);
	}
	if (shown < list->count)
		fprintf(opts->out, "# The first %zu of %zu causes.\n", shown, list->count);
	fputc('\n', opts->out);
}

static void print_summary(const struct options *opts, struct summary *summary,
			  const struct snapshot *snap)
{
	for (size_t i = 0; i < snap->nr_rows; i++) {
		const struct row *row = snap->rows[i];

		if (row->tally.count && section_of(row->at.kind) < NR_SECTIONS &&
		    selector_matches(&opts->selector, &row->at))
			add_row(summary, row);
	}
	sort(summary->sleepers, summary->nr_sleepers, sizeof(struct sleeper *), compare_sleepers);
	for (size_t i = 0; i < summary->nr_sleepers; i++) {
		struct sleeper *sleeper = summary->sleepers[i];

		if (sleeper->tgid)
			fprintf(opts->out, "Process %llu %s\n", sleeper->tgid,
				or_empty(sleeper->comm));
		else if (by_process)
			fputs("Other tasks, and sleeps that were not split by task\n", opts->out);
		for (size_t j = 0; j < NR_SECTIONS; j++)
			print_list(opts, &sleeper->lists[j], sections[j].title);
	}
	if (!summary->nr_sleepers)
		fprintf(opts->out, "# No sleeps.%s\n", wants_interval(opts) ? "" :
			opts->input ? " Record with --enable sleep,isleep." :
			" They are off by default: add -d 10s to collect some.");
	print_window(opts->out, snap);
	print_losses(opts->out, snap);
}

static int read_tables(struct summary *summary, const char *path)
{
	struct lines lines;
	int ret;

	if (reasons_read_built_in(&summary->built_in))
		return -1;
	if (!path)
		return 0;
	if (lines_open(&lines, path))
		return -1;
	ret = reasons_read(&summary->own, &lines);
	lines_close(&lines);
	return ret;
}

/* Sleeps are the default. Another kind has to be named, by the selector or by --enable. */
static bool wants_kind(const struct options *opts, const char *kind)
{
	const char *glob = opts->selector.values[SELECT_KIND] ?: "*";

	for (size_t i = 0; i < opts->enable.count; i++)
		if (strcasecmp(opts->enable.words[i], kind) == 0)
			return true;
	return kind_is_sleep(kind) ? kind_matches(glob, kind) : strcasecmp(glob, kind) == 0;
}

static int turn_kinds_on(const struct options *opts)
{
	if (by_process && has_option(opts, OPT_BLAME))
		return fail("a row is split either by task or by blame"
			    CURE("give only one of --by-process and --blame"));
	for (const char *const *kind = kind_names; wants_interval(opts) && *kind; kind++) {
		if (section_of(*kind) == NR_SECTIONS || !wants_kind(opts, *kind))
			continue;
		if (by_process ? rules_borrow(opts->proc, *kind, true) :
				 rules_borrow_blamed(opts->proc, *kind))
			return -1;
	}
	return 0;
}

static int run_reasons(struct options *opts)
{
	struct source source = { .files = TABLE_FILES };
	struct summary summary = {};
	int ret = read_tables(&summary, trans_path) ?: turn_kinds_on(opts) ?:
		  source_load(&source, opts);

	if (!ret) {
		/* No cause has a source line, so none is missing. */
		source.table->lines_remark = NULL;
		print_summary(opts, &summary, source.table);
	}
	reasons_release(&summary.own);
	reasons_release(&summary.built_in);
	map_release(&summary.by_tgid);
	map_release(&summary.by_text);
	arena_release(&summary.arena);
	strbuf_release(&summary.key);
	strbuf_release(&summary.text);
	return source_finish(&source, ret);
}

const struct command cmd_reasons = {
	.name = "reasons",
	.summary = "Say in plain words why tasks slept",
	.options = (SOURCE_OPTIONS & ~BIT(OPT_VMLINUX)) | BIT(OPT_TOP),
	.own_options = own_options,
	.run = run_reasons,
};
