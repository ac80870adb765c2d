// SPDX-License-Identifier: GPL-2.0
#include "input/windowing.h"
#include "util/units.h"

/* Less than this is no gap, and no leap of the clock. */
#define SLACK_NS (2 * NSEC_PER_SEC)
/* How long after a window a wait may end, and still be found. */
#define LOOK_AHEAD_NS (3600 * NSEC_PER_SEC)

struct boot {
	u64 counted_until_ns;
};

/* From the snapshot before, or from boot. Both ends are by the clock as it is at the end. */
struct stretch {
	u64 start_ns, length_ns;
	u64 start_unix_ns, end_unix_ns;
	bool is_gap;
	u64 kinds_off;
};

static struct moment moment_of(struct windowing *windowing, const struct snapshot *snap)
{
	u64 interval_ns = snap->recorder.interval_ns;
	struct boot *boot;

	map_get_or_add(&windowing->boots, snap->boot_id, strlen(snap->boot_id), &windowing->arena,
		       boot);
	return (struct moment){
		.boot = boot,
		.now_ns = snap->now_ns,
		.unix_ns = snapshot_unix_ns(snap, snap->now_ns),
		.patience_ns = interval_ns ? add_sat(add_sat(interval_ns, interval_ns), SLACK_NS) :
					     U64_MAX,
		.leap_ns = snap->recorder.leap_ns,
	};
}

static struct stretch stretch_to(const struct windowing *windowing, struct moment moment,
				 const struct snapshot *snap)
{
	const struct moment *previous = &windowing->previous;
	bool same_boot = previous->boot == moment.boot;
	struct stretch stretch = { .end_unix_ns = moment.unix_ns };

	stretch.start_ns = !previous->boot ? moment.now_ns : same_boot ? previous->now_ns : 0;
	stretch.length_ns = sub_sat(moment.now_ns, stretch.start_ns);
	stretch.start_unix_ns = sub_sat(moment.unix_ns, stretch.length_ns);
	stretch.is_gap = !same_boot || stretch.length_ns > previous->patience_ns;
	/* While a recorder looks on, other holders come and go, and that makes no gap. */
	if (stretch.is_gap || snap->recorder.first)
		stretch.kinds_off = kinds_let_go(windowing->holdings,
						 same_boot ? windowing->nr_holdings : 0,
						 snap->holdings, snap->nr_holdings);
	return stretch;
}

static bool holds(struct window window, u64 unix_ns)
{
	return unix_ns >= window.since_ns && unix_ns <= window.until_ns;
}

static bool overlaps(struct window window, const struct stretch *stretch)
{
	return stretch->end_unix_ns > window.since_ns && stretch->start_unix_ns < window.until_ns;
}

/*
 * Nobody knows on which side of the window's edge the events of a gap were. And files are in
 * the order of the wall clock, which may have gone back, so a stretch may come a second time.
 */
static bool counts(const struct windowing *windowing, const struct stretch *stretch,
		   struct moment moment)
{
	if (windowing->as_it_comes || !windowing->previous.boot)
		return windowing->previous.boot;
	if (!overlaps(windowing->window, stretch) || !stretch->length_ns ||
	    stretch->start_ns < moment.boot->counted_until_ns)
		return false;
	return !stretch->is_gap || (holds(windowing->window, stretch->start_unix_ns) &&
				    holds(windowing->window, stretch->end_unix_ns));
}

static void add_gap(struct windowing *windowing, enum gap_type type, u64 from_unix_ns,
		    u64 to_unix_ns, u64 kinds_off)
{
	struct gap gap = { type, from_unix_ns, to_unix_ns, windowing->covered_ns, kinds_off };
	struct source *source = windowing->source;

	gaps_add(&source->gaps, gap);
	if (source->on_gap)
		source->on_gap(source, &gap);
}

static void cover(struct windowing *windowing, const struct stretch *stretch, struct moment moment)
{
	const struct moment *covered = &windowing->covered;
	u64 from_ns = covered->boot ? covered->unix_ns : windowing->window.since_ns;
	u64 to_ns = stretch->start_unix_ns;

	if (covered->boot == moment.boot && covered->now_ns == stretch->start_ns) {
		if (max_u64(from_ns, to_ns) - min_u64(from_ns, to_ns) > SLACK_NS)
			add_gap(windowing, GAP_CLOCK, from_ns, to_ns, 0);
	} else if (from_ns && to_ns > add_sat(from_ns, SLACK_NS)) {
		add_gap(windowing, GAP_UNKNOWN, from_ns, to_ns, 0);
	}
	if (stretch->length_ns > windowing->previous.patience_ns || stretch->kinds_off)
		add_gap(windowing, GAP_UNSAMPLED, to_ns, stretch->end_unix_ns, stretch->kinds_off);
	moment.boot->counted_until_ns = moment.now_ns;
	windowing->covered = moment;
	windowing->covered_ns = add_sat(windowing->covered_ns, stretch->length_ns);
	windowing->nr_intervals++;
}

/* Outliers have times of their own, so for them the window is exact. */
static size_t keep_within(struct window window, const struct snapshot *snap,
			  struct outlier *outliers, size_t count)
{
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		u64 start_ns = snapshot_unix_ns(snap, outliers[i].start_ns);

		if (start_ns <= window.until_ns &&
		    add_sat(start_ns, outliers[i].duration_ns) >= window.since_ns)
			outliers[kept++] = outliers[i];
	}
	return kept;
}

static void note_time(struct windowing *windowing, u64 unix_ns)
{
	windowing->first_ns = min_u64(windowing->first_ns ?: U64_MAX, unix_ns);
	windowing->last_ns = max_u64(windowing->last_ns, unix_ns);
	if (unix_ns <= windowing->window.since_ns)
		windowing->before_ns = max_u64(windowing->before_ns, unix_ns);
	if (unix_ns >= windowing->window.until_ns)
		windowing->after_ns = min_u64(windowing->after_ns ?: U64_MAX, unix_ns);
}

static int hand_on(struct windowing *windowing, struct snapshot *snap, bool with_interval)
{
	if (symbols_identify(windowing->source->symbols, snap))
		return -1;
	if (with_interval)
		source_advance(windowing->source, snap);
	else
		source_leap(windowing->source, snap);
	return 0;
}

static bool wants_outliers(const struct windowing *windowing)
{
	return windowing->source->files & BIT(PROC_OUTLIERS);
}

/*
 * A wrong clock has left files under dates that come later. "The latest" and "since then" do not
 * mean those.
 */
static bool is_misdated(const struct windowing *windowing, struct moment moment)
{
	const struct moment *previous = &windowing->previous;
	u64 unix_ns = moment.unix_ns - (u64)moment.leap_ns + (u64)previous->leap_ns;

	if (!previous->boot || moment.leap_ns == previous->leap_ns ||
	    windowing->window.until_ns != U64_MAX || (s64)(unix_ns - previous->unix_ns) >= 0)
		return false;
	return (s64)(unix_ns - windowing->window.since_ns) < 0 ||
	       (windowing->source->cumulative && !wants_outliers(windowing));
}

/* A stall is an outlier only once it has ended, which may be long after the window. */
static bool has_wait_to_follow(struct window window, const struct snapshot *snap)
{
	u64 unix_ns = snapshot_unix_ns(snap, snap->now_ns);

	if (unix_ns < window.until_ns || unix_ns - window.until_ns > LOOK_AHEAD_NS)
		return false;
	for (size_t i = 0; i < snap->nr_pending; i++)
		if (!callsite_is_idle(&snap->pending[i].at) && snap->pending[i].age_known &&
		    snap->pending[i].age_ns >= unix_ns - window.until_ns)
			return true;
	return false;
}

static void move_on(struct windowing *windowing, struct moment moment, struct snapshot *next)
{
	if (moment.boot != windowing->previous.boot)
		windowing->outliers = (struct outlier_mark){};
	next->nr_outliers_lost = outliers_lost_since(&windowing->outliers, next);
	windowing->previous = moment;
	windowing->nr_holdings = next->nr_holdings;
	for (size_t i = 0; i < next->nr_holdings; i++)
		windowing->holdings[i] = next->holdings[i];
	windowing->follows_a_wait = wants_outliers(windowing) &&
				    has_wait_to_follow(windowing->window, next);
}

int windowing_add(struct windowing *windowing, struct snapshot *next)
{
	struct moment moment = moment_of(windowing, next);
	struct stretch stretch = stretch_to(windowing, moment, next);
	bool counted = counts(windowing, &stretch, moment);
	bool wanted = holds(windowing->window, moment.unix_ns);

	note_time(windowing, moment.unix_ns);
	if (windowing->only_looking || (!windowing->as_it_comes && is_misdated(windowing, moment)))
		return 0;
	if (counted)
		cover(windowing, &stretch, moment);
	move_on(windowing, moment, next);
	if (counted && windowing->source->cumulative && wants_outliers(windowing))
		windowing->source->gaps.nr_outliers_lost += next->nr_outliers_lost;
	next->nr_outliers = keep_within(windowing->window, next, next->outliers, next->nr_outliers);
	next->nr_longest = keep_within(windowing->window, next, next->longest, next->nr_longest);
	if (wants_outliers(windowing)) {
		windowing->nr_outliers += next->nr_outliers;
		wanted |= counted || next->nr_outliers;
	}
	if (counted && !windowing->source->cumulative) {
		if (windowing->held.boot_id && hand_on(windowing, &windowing->held, false))
			return -1;
		return hand_on(windowing, next, true);
	}
	snapshot_release(&windowing->held);
	if (wanted)
		return hand_on(windowing, next, false);
	snapshot_move(&windowing->held, next);
	return 0;
}

bool windowing_awaits(const struct windowing *windowing)
{
	return windowing->previous.unix_ns < windowing->window.until_ns;
}

bool windowing_has_answer(const struct windowing *windowing)
{
	if (windowing->as_it_comes || windowing->source->cumulative)
		return windowing->source->nr_snapshots;
	return windowing->nr_intervals || windowing->nr_outliers;
}

static void put_time(struct strbuf *text, const char *before, u64 unix_ns)
{
	strbuf_printf(text, "%s%s", before, format_wall_second(unix_ns).text);
}

static int fail_as_empty(const struct windowing *windowing, const char *name)
{
	struct strbuf text = {};

	if (!windowing->last_ns)
		return fail("%s holds no recording"
			    CURE("start one with systemctl enable --now codetag, or use -i FILE"),
			    name);
	strbuf_printf(&text, "%s has no %s", name,
		      windowing->source->cumulative ? "snapshot" : "whole interval");
	if (windowing->window.since_ns)
		put_time(&text, " since ", windowing->window.since_ns);
	if (windowing->window.until_ns != U64_MAX)
		put_time(&text, " until ", windowing->window.until_ns);
	put_time(&text, CURE("it goes from "), windowing->first_ns);
	put_time(&text, " to ", windowing->last_ns);
	if (windowing->before_ns && windowing->after_ns) {
		put_time(&text, ", and the nearest snapshots are of ", windowing->before_ns);
		put_time(&text, " and ", windowing->after_ns);
	}
	set_failure("%s", text.data);
	strbuf_release(&text);
	return -1;
}

int windowing_finish(struct windowing *windowing, const char *name)
{
	const struct moment *last = windowing->covered.boot ? &windowing->covered : NULL;
	u64 from_ns = last ? last->unix_ns : windowing->window.since_ns;
	u64 until_ns = windowing->window.until_ns, patience_ns = SLACK_NS;
	struct source *source = windowing->source;

	if (!windowing_has_answer(windowing))
		return fail_as_empty(windowing, name);
	if (windowing->as_it_comes)
		return 0;
	/* The latest snapshot of a recorder that runs is never quite of now. */
	if (until_ns == U64_MAX)
		until_ns = windowing->window.since_ns ? unix_now_ns() : 0;
	if (last && last->patience_ns != U64_MAX)
		patience_ns = last->patience_ns;
	if (from_ns && until_ns > add_sat(from_ns, patience_ns))
		add_gap(windowing, GAP_UNKNOWN, from_ns, until_ns, 0);
	/* The totals since boot are not those of the window. */
	if (!last && !source->cumulative) {
		interval_add(&source->change, &source->latest, &source->latest, NULL);
		source->table = &source->change;
	}
	return 0;
}

void windowing_release(struct windowing *windowing)
{
	snapshot_release(&windowing->held);
	map_release(&windowing->boots);
	arena_release(&windowing->arena);
}
