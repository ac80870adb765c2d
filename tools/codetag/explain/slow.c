// SPDX-License-Identifier: GPL-2.0
#include "explain/charged.h"
#include "explain/losses.h"
#include "explain/slow.h"
#include "input/load.h"
#include "model/thresholds.h"
#include "output/print.h"
#include "output/to-json.h"

struct slow_sum {
	const struct options *opts;
	struct source source;
	const struct snapshot *snap;	/* that is being added */
	struct map rows;		/* those of it that are asked for, by id */
	bool has_looked;		/* for those */
	struct thresholds thresholds;
	struct losses losses;
	u64 count;
	u64 unknown_ns;			/* of intervals that have no sums */
	bool is_known;
};

static void find_rows(struct slow_sum *sum)
{
	for (size_t i = 0; i < sum->snap->nr_rows; i++) {
		struct row *row = sum->snap->rows[i];
		struct callsite at = row->at;

		if (kind_is_io(at.kind) || (hides_idle(sum->opts) && callsite_is_idle(&at)))
			continue;
		symbols_resolve(sum->source.symbols, &at);
		if (selector_matches(&sum->opts->selector, &at))
			*map_slot(&sum->rows, &row->id, sizeof(row->id)) = row;
	}
	sum->has_looked = true;
}

static void take_growth(void *context, const struct ledger_entry *entry,
			const struct charge *charge, u64 growth)
{
	struct slow_sum *sum = context;

	if (entry->type == LEDGER_HELD)
		return;
	if (!sum->has_looked)
		find_rows(sum);
	if (!map_get(&sum->rows, &entry->id, sizeof(entry->id)))
		return;
	if (entry->type == LEDGER_SLOW_COUNT)
		sum->count = add_sat(sum->count, growth);
	else
		losses_add(&sum->losses, "/", charge, growth);
}

static void add_interval(void *context, const struct snapshot *before, const struct snapshot *after)
{
	struct slow_sum *sum = context;

	sum->snap = after;
	sum->has_looked = false;
	if (interval_of_ledger(before, after, &(struct ledger_observer){ take_growth, sum }))
		sum->is_known = true;
	else if (before)
		sum->unknown_ns += sub_sat(after->now_ns, interval_start(before, after));
	if (!sum->count)
		thresholds_note(&sum->thresholds, after, &sum->opts->selector);
	map_release(&sum->rows);
	losses_trim(&sum->losses, after->ledger.nr_entries, NULL);
}

static void print_text(FILE *out, const struct why_report *report, const struct slow_sum *sum)
{
	const struct cause_list *causes = &report->account->causes;

	if (sum->count)
		fprintf(out, "%llu event%s over the threshold took %s, or %s each\n", sum->count,
			plural(sum->count), format_duration(causes->total_ns).text,
			format_duration(causes->total_ns / sum->count).text);
	else
		fprintf(out, "# No slow events: %s.\n", thresholds_explain(&sum->thresholds));
	print_causes(out, report, causes, causes->total_ns);
	print_window(out, sum->source.table);
}

static void answer(FILE *out, struct why_report report, struct slow_sum *sum)
{
	struct snapshot *table = sum->source.table;
	FILE *remarks = why_remarks(out, &report);
	struct account account = {};

	for (size_t i = 0; i < sum->losses.count; i++)
		cause_list_charge(&account.arena, &account.causes, &(struct late_task){},
				  sum->losses.list[i]->charge, sum->losses.list[i]->ns);
	account_sort(&account);
	report.account = &account;
	report.nr_lost = losses_not_told_apart(&sum->losses, table);
	report.json_keys = must(json_object_new_object());
	put_number(report.json_keys, "count", sum->count);
	if (report.format == WHY_TEXT)
		print_text(out, &report, sum);
	else
		print_why(out, &report);
	if (sum->unknown_ns)
		fprintf(remarks,
			"# %s of the time was recorded without accounts, and is left out.\n",
			format_duration(sum->unknown_ns).text);
	if (account.causes.count && streq(account.causes.causes[0]->charge->what, "unknown") &&
	    !sum->source.latest.ledger.state)
		fputs("# To learn more next time, add 'ledger on' to the rules.\n", remarks);
	snapshot_count(table, "lost_culprits", sum->losses.nr_folded);
	print_losses(remarks, table);
	json_object_put(report.json_keys);
	account_release(&account);
}

int why_slow(const struct options *opts, struct why_report *report)
{
	struct slow_sum sum = {
		.opts = opts,
		.source.files = TABLE_FILES | BIT(PROC_LEDGER) | BIT(PROC_SITES),
		.source.on_interval = { add_interval, &sum },
	};
	struct source *source = &sum.source;
	int ret;

	if (kind_is_io(or_empty(opts->selector.values[SELECT_KIND])))
		return fail("a request of a disk has no account"
			    CURE("codetag outliers kind io lists the slow ones"));
	ret = source_load(source, opts);
	if (!ret && source->table == &source->latest)
		add_interval(&sum, NULL, &source->latest);
	if (!ret && !sum.is_known)
		ret = fail("%s has no accounts for that time: its module or recorder was older"
			   CURE("--outlier tells what it has"), opts->input ?: opts->proc);
	if (!ret)
		answer(opts->out, *report, &sum);
	losses_release(&sum.losses);
	return source_finish(source, ret);
}
