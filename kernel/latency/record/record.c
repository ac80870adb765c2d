// SPDX-License-Identifier: GPL-2.0
/* Takes an event through its row's filter, split, tally, threshold and tracepoints. */
#include <linux/export.h>

#include "../core/cgroup.h"
#include "../core/parts.h"
#include "../core/shadow.h"
#include "../core/table.h"
#include "../host/build.h"
#include "../outliers/store.h"
#include "postpone.h"
#include "record.h"

/* A shorter event hides no jump of the clock that would matter. */
#define SUSPECT_NS	NSEC_PER_MSEC

#define DEFINE_MASTER_SWITCH(key) DEFINE_STATIC_KEY_MAYBE(CONFIG_CODETAG_TIME_STATS_DEFAULT_ON, key)

DEFINE_MASTER_SWITCH(code_tag_time_stats_key);
EXPORT_SYMBOL(code_tag_time_stats_key);

static bool passes_filter(const struct tstat_value *filter, const struct tstat_event *event)
{
	struct tstat_payer room __uninitialized;
	const struct tstat_payer *payer = tstat_payer_of(event, &room);

	switch (filter->by) {
	case TSTAT_BY_CPU:
		return cpumask_test_cpu(event->cpu, filter->cpus);
	case TSTAT_BY_TASK:
		return payer->tgid == filter->pid;
	default:
		return payer->cgroup && tstat_cgroup_holds(filter->path, payer->cgroup);
	}
}

static __always_inline bool admit(u32 settings, const struct tstat_event *event)
{
	const struct tstat_value *filter = tstat_value_of(settings, TSTAT_FILTER);

	if (settings & CODE_TAG_OFF)
		return false;
	if (unlikely(event->ns < 0))
		tstat_count(TSTAT_LOST_NEGATIVE);
	else if (filter && !passes_filter(filter, event))
		tstat_count(TSTAT_FILTERED);
	else if (unlikely(settings & TSTAT_RESETTING))
		tstat_count(TSTAT_LOST_RESET);
	else
		return true;
	return false;
}

bool tstat_admits(u32 common, const struct tstat_event *event)
{
	return admit(common, event);
}

static const char *why_held(const struct tstat_kind *kind, const struct tstat_event *event)
{
	return kind->held ? kind->held(event) : NULL;
}

static void offer_worst(const struct tstat_kind *kind, struct latency_hist *hist,
			const struct tstat_event *event)
{
	struct tstat_payer room;
	const struct tstat_payer *payer = tstat_payer_of(event, &room);
	struct latency_worst worst = {
		.ns = event->ns,
		.time = tstat_stamp_to_monotonic(event->end),
		.cpu = event->cpu,
		.pid = payer->pid,
		.note = why_held(kind, event),
	};

	memcpy(worst.comm, payer->comm, sizeof(worst.comm));
	if (!latency_hist_offer_worst(hist, &worst))
		tstat_count(TSTAT_LOST_WORST);
}

/* For an event that needs storage or is the shortest or longest yet. It may be dropped. */
static noinline bool add_unusual(const struct tstat_kind *kind, struct code_tag_row *row,
				 struct latency_tally *tally, const struct tstat_event *event)
{
	struct latency_hist *beaten = NULL;

	if (event->ns > SUSPECT_NS && !event->given &&
	    !tstat_clock_vouches(event->end - event->ns)) {
		tstat_count(TSTAT_LOST_CLOCK);
		return false;
	}
	/* Rows come first, so a part that would take the last storage gives way. */
	if (tally != &row->tally && !latency_tally_has_bucket(tally, event->ns) &&
	    !latency_tally_has_spare()) {
		tstat_count(TSTAT_LOST_PARTS);
		tstat_parts_make_room();
		tally = &row->tally;
	}

	if (!latency_tally_add(tally, event->ns, &beaten)) {
		tstat_count(TSTAT_LOST_UNBUCKETED);
		tstat_parts_make_room();
	}
	if (beaten)
		offer_worst(kind, beaten, event);
	return true;
}

static __always_inline const struct tstat_blame *find_blame(const struct tstat_kind *kind,
							    const struct tstat_event *event,
							    struct tstat_blame *room)
{
	static const struct tstat_blame unknown;

	return kind->blame ? kind->blame(event, room) ?: &unknown : NULL;
}

static bool is_outlier(const struct tstat_kind *kind, const struct tstat_event *event,
		       const struct tstat_value *crossed, const char **held)
{
	*held = why_held(kind, event);
	return *held || !kind->held || !crossed->only_stalls;
}

/* @crossed is the threshold that the event is over, or NULL. */
static noinline void report(const struct tstat_kind *kind, struct code_tag_row *row,
			    const struct tstat_event *event, const struct tstat_value *crossed)
{
	struct tstat_blame room __uninitialized;
	const struct tstat_blame *blame;
	const char *held;
	bool outlier = crossed && is_outlier(kind, event, crossed, &held);

	if (!outlier && !tstat_tracing())
		return;
	blame = outlier || tstat_traces_blame(kind) ? find_blame(kind, event, &room) : NULL;
	if (outlier)
		tstat_outlier_add(row, event, blame, held);
	tstat_trace(kind, row, event, blame, outlier);
}

static __always_inline const struct tstat_value *threshold_crossed(u32 settings, u64 ns)
{
	return unlikely(tstat_crosses_threshold(settings, ns)) ?
	       tstat_value_of(settings, TSTAT_THRESHOLD) : NULL;
}

/* An event goes into one tally only, so a row is always the sum of its parts. */
static __always_inline bool add(const struct tstat_kind *kind, struct code_tag_row *row,
				const struct tstat_value *split, const struct tstat_event *event,
				const struct tstat_blame *blame)
{
	struct latency_tally *tally = split ? tstat_part_tally(row, split, event, blame) :
					      &row->tally;

	return latency_tally_try_add(tally, event->ns) || add_unusual(kind, row, tally, event);
}

static noinline void add_share(const struct tstat_kind *kind, struct code_tag_row *row,
			       const struct tstat_event *event, const struct tstat_blame *blame)
{
	static const struct tstat_value by_cgroup = {
		.by = TSTAT_BY_BLAME_CGROUP,
		.depth = TSTAT_OWN_CGROUP,
	};
	struct tstat_shadow *shares = tstat_shadow_get(row, TSTAT_SHARES);

	if (shares)
		add(kind, &shares->row, &by_cgroup, event, blame);
}

/* As tstat_try_record(), which has just found @part for @culprit. */
bool tstat_try_add_with_share(struct code_tag_row *row, struct tstat_part *part, s64 ns,
			      const struct tstat_blame *culprit)
{
	struct tstat_shadow *shares = tstat_shadow_find(row, TSTAT_SHARES);
	const union tstat_name cgroup = { .words = { culprit->cgroup } };
	struct tstat_part *share;

	share = shares ? tstat_part_find(&shares->row, TSTAT_BLAME_CGROUP, &cgroup) : NULL;
	if (unlikely(!share) || !latency_tally_try_add(&part->tally, ns))
		return false;
	/* Nobody reads a share's worst event, so all that it can lack is a bucket. */
	if (unlikely(!latency_tally_try_add(&share->tally, ns))) {
		struct latency_hist *beaten;

		if (latency_tally_has_bucket(&share->tally, ns) || latency_tally_has_spare())
			latency_tally_add(&share->tally, ns, &beaten);
		else
			tstat_count(TSTAT_LOST_PARTS);
	}
	return true;
}

/* Returns false if the event is dropped. Only a row that is no shadow has @shares. */
static __always_inline bool add_by_settings(const struct tstat_kind *kind, struct code_tag_row *row,
					    u32 settings, const struct tstat_event *event,
					    bool shares)
{
	const struct tstat_value *split = tstat_value_of(settings, TSTAT_SPLIT);
	const struct tstat_blame *blame = NULL;
	struct tstat_blame room;

	if (split && split->by >= TSTAT_BY_BLAME)
		blame = find_blame(kind, event, &room);
	if (!add(kind, row, split, event, blame))
		return false;
	if (shares && blame && split->by == TSTAT_BY_BLAME && tstat_blame_has_cgroup(blame))
		add_share(kind, row, event, blame);
	return true;
}

/* Returns whether the watcher sees the event. @in_row says that the row has taken it. */
static bool add_to_shadow(const struct tstat_kind *kind, struct tstat_shadow *shadow, u32 settings,
			  const struct tstat_event *event, bool in_row)
{
	const struct tstat_value *filter = tstat_value_of(settings, TSTAT_FILTER);

	if (!READ_ONCE(shadow->tallies))
		return in_row;
	return !(settings & CODE_TAG_OFF) && (!filter || passes_filter(filter, event)) &&
	       add_by_settings(kind, &shadow->row, settings, event, false);
}

/* Watchers share the outliers and the tracepoints, which get what any of them wants. */
static noinline void record_for_all(const struct tstat_kind *kind, struct code_tag_row *row,
				    u32 settings, const struct tstat_event *event)
{
	const struct tstat_watchers *watchers = rcu_dereference_raw(tstat_watchers);
	bool in_row = admit(settings, event) && add_by_settings(kind, row, settings, event, true);
	const struct tstat_value *crossed = in_row ? threshold_crossed(settings, event->ns) : NULL;
	const struct tstat_value *own;
	struct tstat_shadow *shadow;
	bool seen = in_row;
	unsigned int i;

	if (settings & TSTAT_DOOMED || event->ns < 0)
		return;
	for (i = 0; i < watchers->count; i++) {
		shadow = tstat_shadow_get(row, watchers->ids[i]);
		if (!shadow)
			continue;
		settings = tstat_load_settings(&shadow->row.settings);
		if (!add_to_shadow(kind, shadow, settings, event, in_row))
			continue;
		seen = true;
		own = threshold_crossed(settings, event->ns);
		if (own && (!crossed || !own->only_stalls))
			crossed = own;
	}
	if (seen)
		report(kind, row, event, crossed);
}

/* Does all that tstat_try_record() does not. */
void tstat_record(struct tstat_kind *kind, struct code_tag_row *row,
		  const struct tstat_event *event)
{
	u32 settings = tstat_load_settings(&row->settings);
	const struct tstat_value *crossed;

	if (unlikely(settings & TSTAT_SHADOWED)) {
		record_for_all(kind, row, settings, event);
		return;
	}
	if (!admit(settings, event) || !add_by_settings(kind, row, settings, event, true))
		return;
	crossed = threshold_crossed(settings, event->ns);
	if (crossed || tstat_tracing())
		report(kind, row, event, crossed);
}

void tstat_record_site_slow(struct code_tag_row *row, s64 ns, u64 start, unsigned long caller)
{
	struct tstat_event event = {
		.ns = ns,
		.end = start ? start + ns : __tstat_now(),
		.task = tstat_context_task(),
		.cpu = raw_smp_processor_id(),
		.caller = caller,
		.given = !start,
	};

	/* Nothing would free the storage of a tag that a stripped driver hides from us. */
	if (TSTAT_MAY_MISS_TAGS && unlikely(!READ_ONCE(row->id)))
		tstat_count(TSTAT_LOST_TAGS);
	else
		tstat_record(tstat_row_kind(row), row, &event);
}

static void resume_keyed(struct tstat_postponed *postponed)
{
	tstat_record_keyed_slow(postponed->kind, postponed->key, postponed->len, &postponed->event);
}

/* Does all that tstat_try_record_keyed() does not. */
void tstat_record_keyed_slow(struct tstat_kind *kind, const unsigned long *key, unsigned int len,
			     const struct tstat_event *event)
{
	struct tstat_postponed *postponed = NULL;
	struct code_tag_row *row;

	if (!tstat_kind_wants(kind, event))
		return;
	row = tstat_keyed_find(kind, key, len);
	/* Why an event was held up takes names too. */
	if (event->locked && (!row || kind->held || tstat_has_postponed()) &&
	    !WARN_ON_ONCE(len > ARRAY_SIZE(postponed->key)))
		postponed = tstat_postpone(kind, event, resume_keyed);
	if (!postponed) {
		tstat_record(kind, row ?: tstat_keyed_add(kind, key, len), event);
		return;
	}
	memcpy(postponed->key, key, len * sizeof(*key));
	postponed->len = len;
	tstat_event_stack(&postponed->stack, event);
	postponed->event.stack = &postponed->stack;
}

bool tstat_try_record_keyed(struct tstat_kind *kind, const unsigned long *key, unsigned int len,
			    s64 ns)
{
	struct code_tag_row *row = tstat_keyed_find(kind, key, len);

	return likely(row) && tstat_try_record(row, ns, NULL);
}

bool tstat_try_record_word(struct tstat_kind *kind, unsigned long key, s64 ns)
{
	struct code_tag_row *row = tstat_keyed_find_word(kind, key);

	return likely(row) && tstat_try_record(row, ns, NULL);
}

void tstat_record_since_slow(struct tstat_kind *kind, unsigned long key, u64 start, u64 end,
			     unsigned long caller)
{
	struct tstat_event event = tstat_event_between(start, end, caller);

	tstat_record_keyed_slow(kind, &key, 1, &event);
}
