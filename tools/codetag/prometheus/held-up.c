// SPDX-License-Identifier: GPL-2.0
#include "explain/party.h"
#include "model/interval.h"
#include "prometheus/held-up.h"

/* For each histogram that the limit allows, which is 31 series. */
#define COUNTERS_PER_HISTOGRAM 5
#define NO_VICTIM "other"

/* An entry's total or its change, and the series that it may go to. */
struct amount {
	const struct candidate *own, *rest;
	u64 ns;
	bool is_change;
};

struct collector {
	struct series_set *set;
	const struct series_set *before;	/* NULL unless this export goes on from it */
	bool takes_changes;
	struct amount *amounts;
	size_t nr_amounts;
	struct strbuf labels, culprit;
};

static const char *make_labels(struct strbuf *labels, const char *cgroup, const char *what,
			       const char *culprit)
{
	strbuf_reset(labels);
	put_label(labels, "cgroup", cgroup);
	put_label(labels, "what", what);
	put_label(labels, "culprit", culprit);
	return labels->data;
}

static struct candidate *nominate(struct collector *collector, const struct ledger_entry *entry,
				  const char *culprit, u64 ns)
{
	const char *what = entry->time.charge.what;
	const char *labels = make_labels(&collector->labels, entry->cgroup, what, culprit);
	struct candidate *candidate = budget_get(&collector->set->budget, labels);
	u64 *sum = collector->takes_changes ? &candidate->change_ns : &candidate->total_ns;

	*sum = add_sat(*sum, ns);
	candidate->kind = what;
	candidate->is_part = !streq(culprit, "other");
	candidate->is_idle = streq(culprit, "idle");
	candidate->since_ns = min_u64(candidate->since_ns, entry->serial);
	return candidate;
}

static void take_entry(void *context, const struct ledger_entry *entry, const struct charge *charge,
		       u64 ns)
{
	struct collector *collector = context;
	struct amount amount = { .ns = ns, .is_change = collector->takes_changes };

	if (entry->type != LEDGER_HELD)
		return;
	strbuf_reset(&collector->culprit);
	format_party(&collector->culprit, charge, entry->cgroup);
	amount.own = nominate(collector, entry, collector->culprit.data, ns);
	amount.rest = amount.own->is_part ? nominate(collector, entry, "other", ns) : amount.own;
	*push(collector->amounts, collector->nr_amounts) = amount;
}

static void continue_series(struct collector *collector, const char *labels)
{
	const struct series *before = series_find(collector->before, labels);

	if (before)
		series_get(collector->set, labels)->sums = before->sums;
}

/* A series outlives its entries while there is room, so that the sum of all stays whole. */
static void defend_places(struct collector *collector)
{
	const struct series_set *before = collector->before;

	for (size_t i = 0; i < before->count; i++) {
		const struct series *series = before->series[i];
		struct candidate *candidate;

		if (series->retired)
			continue;
		if (after_prefix(series->labels, "cgroup=\"" NO_VICTIM "\"")) {
			continue_series(collector, series->labels);
			continue;
		}
		candidate = budget_get(&collector->set->budget, series->labels);
		candidate->kind = or_empty(candidate->kind);
		candidate->has_place = true;
	}
}

/* Its own series, or else that of its victim's other culprits, or else that of other victims. */
static const char *place_of(struct collector *collector, const struct amount *amount)
{
	if (amount->own->admitted)
		return amount->own->labels;
	if (amount->rest->admitted)
		return amount->rest->labels;
	return make_labels(&collector->labels, NO_VICTIM, amount->own->kind, "other");
}

/* Totals move when entries are folded or a series gets a place. Changes count once, anywhere. */
static void add_amounts(struct collector *collector)
{
	const struct budget *budget = &collector->set->budget;

	for (size_t i = 0; collector->before && i < budget->count; i++)
		if (budget->candidates[i]->admitted)
			continue_series(collector, budget->candidates[i]->labels);
	for (size_t i = 0; i < collector->nr_amounts; i++) {
		const struct amount *amount = &collector->amounts[i];
		struct series *series;

		if (collector->before && !amount->is_change)
			continue;
		series = series_get(collector->set, place_of(collector, amount));
		series->sums.total_ns = add_sat(series->sums.total_ns, amount->ns);
	}
}

void held_up_collect(struct series_set *set, const struct snapshot *snap,
		     const struct series_options *options)
{
	const struct series_state *state = series_state_for(snap, options);
	struct collector collector = { .set = set, .takes_changes = true };
	const struct ledger_observer observer = { take_entry, &collector };
	u64 limit = min_u64(options->limit, U64_MAX / COUNTERS_PER_HISTOGRAM);
	u64 since_ns = snap->ledger.since_ns;

	if (state && interval_of_ledger(&state->snap, snap, &observer)) {
		collector.before = &state->held_up;
		since_ns = state->snap.now_ns;
		defend_places(&collector);
	}
	collector.takes_changes = false;
	interval_of_ledger(NULL, snap, &observer);
	budget_weigh(&set->budget, collector.before ? &collector.before->budget : NULL,
		     sub_sat(snap->now_ns, since_ns));
	set->nr_folded = budget_admit(&set->budget, limit * COUNTERS_PER_HISTOGRAM, options->state);
	add_amounts(&collector);
	series_finish(set, collector.before);
	free(collector.amounts);
	strbuf_release(&collector.labels);
	strbuf_release(&collector.culprit);
}
