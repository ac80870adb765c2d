// SPDX-License-Identifier: GPL-2.0
#include "input/rules.h"
#include "input/source.h"
#include "model/causes.h"
#include "output/print.h"

static bool by_process;
static const char *trans_path;

static const struct option_spec own_options[] = {
	{ "by-process", 'P', "a table for each process", .given = &by_process },
	{ "trans", 't', "try this latencytop.trans file first", "FILE", VALUE_INPUT, &trans_path },
	{}
};

struct reason {
	const char *text;
	u64 count, total_ns, max_ns;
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
	struct reason_list uninterruptible, interruptible;
};

struct summary {
	struct causes own, built_in;
	struct sleeper **sleepers;
	size_t nr_sleepers;
	struct map by_tgid, by_text;
	struct arena arena;
	struct strbuf key, text;
};

static const char *explain(struct summary *summary, const struct callsite *at)
{
	const char *stack = at->site;
	const char *text = causes_explain(&summary->own, stack) ?:
			   causes_explain(&summary->built_in, stack);
	struct frame frame;

	if (text)
		return text;
	if (!callsite_has_symbols(at) || !next_frame(&stack, &frame))
		return "Stacks that the kernel had no room for";
	strbuf_reset(&summary->text);
	strbuf_printf(&summary->text, "Waiting in %.*s", (int)frame.len, frame.symbol);
	return summary->text.data;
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
	void **slot = map_slot(&summary->by_tgid, &row->tgid, sizeof(row->tgid));
	struct sleeper *sleeper = *slot;

	if (!sleeper) {
		sleeper = arena_alloc(&summary->arena, sizeof(*sleeper));
		sleeper->tgid = row->tgid;
		summary->sleepers = arena_grow(&summary->arena, summary->sleepers,
					       summary->nr_sleepers, sizeof(struct sleeper *));
		summary->sleepers[summary->nr_sleepers++] = sleeper;
		*slot = sleeper;
	}
	name_sleeper(sleeper, row);
	return sleeper;
}

static void add_sleeps(struct summary *summary, const struct row *row, const char *text)
{
	struct sleeper *sleeper = find_sleeper(summary, row);
	struct reason_list *list = kind_is_idle(row->at.kind) ? &sleeper->interruptible :
								&sleeper->uninterruptible;
	struct reason *reason;
	void **slot;

	strbuf_reset(&summary->key);
	strbuf_printf(&summary->key, "%llu %s %s", row->tgid, row->at.kind, text);
	slot = map_slot(&summary->by_text, summary->key.data, summary->key.len);
	reason = *slot;
	if (!reason) {
		reason = arena_alloc(&summary->arena, sizeof(*reason));
		reason->text = arena_strdup(&summary->arena, text);
		list->reasons = arena_grow(&summary->arena, list->reasons, list->count,
					   sizeof(struct reason *));
		list->reasons[list->count++] = reason;
		*slot = reason;
	}
	reason->count = add_sat(reason->count, row->tally.count);
	reason->total_ns = add_sat(reason->total_ns, row->tally.total);
	reason->max_ns = max_u64(reason->max_ns, row->tally.max);
	list->total_ns = add_sat(list->total_ns, row->tally.total);
}

static void add_row(struct summary *summary, const struct row *row)
{
	const char *text = explain(summary, &row->at);

	if (!by_process || !row->nr_parts)
		add_sleeps(summary, row, text);
	for (size_t i = 0; by_process && i < row->nr_parts; i++)
		if (row->parts[i]->tally.count)
			add_sleeps(summary, row->parts[i], text);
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

	return compare_u64(b->uninterruptible.total_ns, a->uninterruptible.total_ns) ?:
	       compare_u64(b->interruptible.total_ns, a->interruptible.total_ns) ?:
	       compare_u64(a->tgid, b->tgid);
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
		const struct reason *reason = list->reasons[i];

		fprintf(opts->out, "%9llu %7s %7s %7s %7s  %s\n", reason->count,
			format_duration(reason->total_ns).text,
			format_duration(reason->total_ns / reason->count).text,
			format_duration(reason->max_ns).text,
			format_share(share_of(reason->total_ns, list->total_ns)).text,
			reason->text);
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

		if (row->tally.count && kind_is_sleep(row->at.kind) &&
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
		print_list(opts, &sleeper->uninterruptible, "uninterruptible sleep");
		print_list(opts, &sleeper->interruptible, "interruptible sleep");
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

	if (causes_read_built_in(&summary->built_in))
		return -1;
	if (!path)
		return 0;
	if (lines_open(&lines, path))
		return -1;
	ret = causes_read(&summary->own, &lines);
	lines_close(&lines);
	return ret;
}

static int turn_sleeps_on(const struct options *opts)
{
	const char *glob = opts->selector.values[SELECT_KIND] ?: "*";

	for (const char *const *kind = kind_names; wants_interval(opts) && *kind; kind++)
		if (kind_is_sleep(*kind) && kind_matches(glob, *kind) &&
		    rules_borrow(opts->proc, *kind, by_process))
			return -1;
	return 0;
}

static int run_reasons(struct options *opts)
{
	struct source source = { .files = TABLE_FILES };
	struct summary summary = {};
	int ret = read_tables(&summary, trans_path) ?: turn_sleeps_on(opts) ?:
		  source_load(&source, opts);

	if (!ret)
		print_summary(opts, &summary, source.table);
	causes_release(&summary.own);
	causes_release(&summary.built_in);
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
	.options = (SOURCE_OPTIONS & ~(BIT(OPT_ENABLE) | BIT(OPT_VMLINUX))) | BIT(OPT_TOP),
	.own_options = own_options,
	.run = run_reasons,
};
