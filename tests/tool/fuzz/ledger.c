// SPDX-License-Identifier: GPL-2.0
/* The ledger and the accounts of outliers, and then what "why" makes of them. */
#include "explain/charged.h"
#include "explain/leads.h"
#include "fuzz.h"

static void print_accounts(const struct source *source, struct holdups *holdups)
{
	struct account account = {};
	struct why_report report = { &account, &(struct reasons){} };
	struct strbuf text = {};

	for (size_t i = 0; i < source->latest.nr_outliers; i++)
		cause_list_charge_outlier(&account.arena, &account.causes, &source->latest,
					  &source->latest.outliers[i], NULL);
	holdups_finish(holdups, source);
	for (size_t i = 0; i < holdups->nr_services + holdups->nr_incidents; i++) {
		const struct holdup *holdup = i < holdups->nr_services ? &holdups->services[i] :
					      &holdups->incidents[i - holdups->nr_services];

		strbuf_puts(&text, service_name(holdups, holdup->cgroup));
		format_main_cause(&text, report.reasons, holdup, i % 2);
		print_causes(stdout, &report, &holdup->causes, holdup->causes.total_ns);
	}
	print_causes(stdout, &report, &account.causes, account.causes.total_ns);
	print_why_json(stdout, &report);
	print_why_folded(stdout, &report);
	strbuf_release(&text);
	account_release(&account);
}

/* The last line of "status" ends a snapshot. */
int fuzz_one(const char *data, size_t size)
{
	struct snapshot next = {};
	struct parser parser = { .snap = &next };
	struct holdups holdups = {};
	struct source source = {};
	struct lines lines;

	holdups_watch(&holdups, &source);
	lines_from_memory(&lines, data, size);
	while (lines_next(&lines) > 0 && !parse_line(&parser, &lines)) {
		if (after_prefix(lines.text, "last_error") && !parse_finish(&parser, TABLE_FILES)) {
			source_advance(&source, &next);
			parser = (struct parser){ .snap = &next };
		}
	}
	if (source.table)
		print_accounts(&source, &holdups);
	holdups_release(&holdups);
	lines_close(&lines);
	snapshot_release(&next);
	return source_finish(&source, 0);
}
