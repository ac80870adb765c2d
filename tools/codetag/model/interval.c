// SPDX-License-Identifier: GPL-2.0
#include "model/interval.h"

#define ANY_GEN U64_MAX

/* Sums are kept by callsite, not by id, so that they go on over a reload or a reboot. */
struct step {
	struct snapshot *sum;
	struct map before;	/* rows and parts, by identify() */
	u64 start_ns;
	u64 mark;		/* of the lines that both snapshots share */
	struct arena scratch;
	struct strbuf key;
};

/* Two readings can be subtracted only if this is equal, and the boot is. */
static void identify(struct strbuf *key, const struct row *row)
{
	strbuf_reset(key);
	strbuf_add(key, (const char *)&row->id, sizeof(row->id));
	strbuf_add(key, (const char *)&row->gen, sizeof(row->gen));
	strbuf_puts(key, or_empty(row->key));
}

static void mark_line(const struct row *row, u64 only_from, u64 to)
{
	if (row->shared_mark && (!only_from || *row->shared_mark == only_from))
		*row->shared_mark = to;
}

static void mark_lines(const struct snapshot *snap, u64 only_from, u64 to)
{
	for (size_t i = 0; snap->pool && i < snap->nr_rows; i++) {
		mark_line(snap->rows[i], only_from, to);
		for (size_t j = 0; j < snap->rows[i]->nr_parts; j++)
			mark_line(snap->rows[i]->parts[j], only_from, to);
	}
}

/* Most of a table stands still from one snapshot to the next, and is not worth looking up. */
static void mark_unchanged(struct step *step, const struct snapshot *before,
			   const struct snapshot *after)
{
	static u64 latest_mark;

	latest_mark += 2;
	step->mark = latest_mark;
	mark_lines(before, 0, step->mark - 1);
	mark_lines(after, step->mark - 1, step->mark);
}

static bool is_unchanged(const struct step *step, const struct row *row)
{
	return row->shared_mark && *row->shared_mark == step->mark;
}

static void remember(struct step *step, struct row *row)
{
	struct row any_generation = { .id = row->id, .gen = ANY_GEN, .key = row->key };

	if (is_unchanged(step, row))
		return;
	identify(&step->key, row);
	*map_slot(&step->before, step->key.data, step->key.len) = row;
	if (!row->key)
		return;
	identify(&step->key, &any_generation);
	*map_slot(&step->before, step->key.data, step->key.len) = row;
}

static const struct row *recall(struct step *step, const struct row *row)
{
	if (is_unchanged(step, row))
		return row;
	identify(&step->key, row);
	return map_get(&step->before, step->key.data, step->key.len);
}

/* A row that is new, or was reset, counts whole: all its events lie in the interval. */
static struct tally change_of(struct step *step, const struct row *now, const struct row *before)
{
	if (before == now)
		return (struct tally){};
	return before ? tally_without(&step->scratch, &now->tally, &before->tally) : now->tally;
}

/* Copies only what differs, so that memory does not grow with each interval. */
static const char *keep(struct arena *arena, const char *kept, const char *text)
{
	return kept && text && streq(kept, text) ? kept : arena_strdup(arena, text);
}

static void add_change(struct arena *arena, struct row *sum, const struct tally *change)
{
	const char *comm = sum->tally.worst.comm;

	tally_add(arena, &sum->tally, change);
	sum->tally.worst.comm = keep(arena, comm, sum->tally.worst.comm);
}

static struct row *sum_of_row(struct step *step, const struct row *row)
{
	struct snapshot *sum = step->sum;
	struct row *found;
	void **slot;

	callsite_key(&step->key, &row->at);
	slot = map_slot(&sum->index, step->key.data, step->key.len);
	found = *slot;
	if (!found) {
		found = append_row(&sum->arena, &sum->rows, &sum->nr_rows);
		found->at = callsite_copy(&sum->arena, &row->at);
		found->part_store = arena_alloc(&sum->arena, sizeof(*found->part_store));
		*slot = found;
	}
	found->id = row->id;
	found->threshold = keep(&sum->arena, found->threshold, row->threshold);
	/* A split or a filter has shaped the sum even if it is off by now. */
	found->split = keep(&sum->arena, found->split, row->split ?: found->split);
	found->filter = keep(&sum->arena, found->filter, row->filter ?: found->filter);
	return found;
}

static struct row *sum_of_part(struct step *step, struct row *row, const struct row *part)
{
	struct part_store *store = row->part_store;
	struct row *found;
	void **slot;

	strbuf_reset(&step->key);
	strbuf_printf(&step->key, "%llu %s", part->tgid, part->key);
	slot = map_slot(&store->by_key, step->key.data, step->key.len);
	found = *slot;
	if (!found) {
		found = append_row(&store->arena, &row->parts, &row->nr_parts);
		found->at = row->at;
		found->key = arena_strdup(&store->arena, part->key);
		found->tgid = part->tgid;
		*slot = found;
	}
	found->since_ns = part->since_ns;
	found->comm = keep(&store->arena, found->comm, part->comm);
	return found;
}

static const struct row other_part = { .key = "other" };

static void add_to_part(struct step *step, struct row *row, const struct row *part,
			const struct tally *change)
{
	add_change(&row->part_store->arena, sum_of_part(step, row, part), change);
}

/* Moves all but the largest parts into "other", and gives their memory back. */
static void trim_parts(struct step *step, struct row *row)
{
	struct part_store old = *row->part_store;
	size_t count = row->nr_parts, kept = 0;
	struct row **parts = row->parts;

	sort(parts, count, sizeof(struct row *), compare_totals);
	*row->part_store = (struct part_store){};
	row->parts = NULL;
	row->nr_parts = 0;
	for (size_t i = 0; i < count; i++) {
		bool merged = !part_is_other(parts[i]) && kept++ >= PARTS_LIMIT;

		add_to_part(step, row, merged ? &other_part : parts[i], &parts[i]->tally);
		step->sum->nr_parts_merged += merged;
	}
	part_store_release(&old);
}

/*
 * The kernel sums the cgroups of one path. When it evicts the oldest, the part
 * has a new generation and yet holds events from before the interval.
 */
static bool has_lost_a_twin(struct step *step, const struct row *part)
{
	struct row any_generation = { .id = part->id, .gen = ANY_GEN, .key = part->key };

	return part->since_ns < step->start_ns && recall(step, &any_generation);
}

/* Evictions move old events into "other", so its change is what the keyed parts leave. */
static void add_parts(struct step *step, struct row *sum, const struct row *row,
		      const struct tally *row_change)
{
	struct tally keyed = {}, change;

	/* Events from before the split. */
	if (!sum->nr_parts && sum->tally.count)
		add_to_part(step, sum, &other_part, &sum->tally);

	for (size_t i = 0; i < row->nr_parts; i++) {
		const struct row *part = row->parts[i], *earlier = recall(step, part);

		if (earlier == part || part_is_other(part) ||
		    (!earlier && has_lost_a_twin(step, part)))
			continue;
		change = change_of(step, part, earlier);
		if (change.count && change.count <= row_change->count - keyed.count) {
			add_to_part(step, sum, part, &change);
			tally_add(&step->scratch, &keyed, &change);
		}
	}
	change = tally_without(&step->scratch, row_change, &keyed);
	if (change.count)
		add_to_part(step, sum, &other_part, &change);
	/* With room for as many again, each part pays for a share of one trim only. */
	if (sum->nr_parts > 2UL * PARTS_LIMIT)
		trim_parts(step, sum);
}

static void add_rows(struct step *step, const struct snapshot *before,
		     const struct snapshot *after, const struct change_observer *observer)
{
	size_t continued = 0;

	mark_unchanged(step, before, after);
	for (size_t i = 0; i < before->nr_rows; i++) {
		remember(step, before->rows[i]);
		for (size_t j = 0; j < before->rows[i]->nr_parts; j++)
			remember(step, before->rows[i]->parts[j]);
	}
	for (size_t i = 0; i < after->nr_rows; i++) {
		const struct row *row = after->rows[i], *earlier = recall(step, row);
		struct tally change = change_of(step, row, earlier);
		struct row *sum;

		continued += !!earlier;
		/* An event in flight can reach the total one snapshot after the count. */
		if (!change.count && !change.total)
			continue;
		sum = sum_of_row(step, row);
		if (row->nr_parts || sum->nr_parts)
			add_parts(step, sum, row, &change);
		add_change(&step->sum->arena, sum, &change);
		if (observer)
			observer->observe(observer->context, sum, &change);
	}
	step->sum->nr_restarts += sub_sat(before->nr_rows, continued);
}

/* The counters in "status" only ever fall when the module is loaded again. */
static bool was_reloaded(const struct snapshot *before, const struct snapshot *after)
{
	for (size_t i = 0; i < after->nr_counters; i++)
		if (after->counters[i].value < snapshot_counter(before, after->counters[i].name))
			return true;
	return after->nr_resets < before->nr_resets ||
	       after->nr_outliers_ever < before->nr_outliers_ever;
}

void interval_add(struct snapshot *sum, const struct snapshot *before,
		  const struct snapshot *after, const struct change_observer *observer)
{
	static const struct snapshot at_boot;
	struct step step = { .sum = sum };
	const struct snapshot *base;

	sum->is_interval = true;
	if (!streq(before->boot_id, after->boot_id)) {
		before = &at_boot;
		sum->nr_reboots++;
	}
	sum->boot_id = keep(&sum->arena, sum->boot_id, after->boot_id);
	sum->now_ns = after->now_ns;
	sum->wall_offset_ns = after->wall_offset_ns;
	sum->disabled = after->disabled;
	/* Recordings that were joined out of order have no interval at the joint. */
	if (after->now_ns < before->now_ns)
		return;

	sum->duration_ns = add_sat(sum->duration_ns, after->now_ns - before->now_ns);
	base = was_reloaded(before, after) ? &at_boot : before;
	for (size_t i = 0; i < after->nr_counters; i++) {
		const struct counter *counter = &after->counters[i];

		snapshot_count(sum, counter->name,
			       sub_sat(counter->value, snapshot_counter(base, counter->name)));
	}
	snapshot_count(sum, "lost_" OVERWRITTEN, after->nr_outliers_lost);
	if (after->recorder.missed)
		snapshot_count(sum, "lost_snapshots", after->recorder.missed);
	step.start_ns = before->now_ns;
	add_rows(&step, before, after, observer);
	map_release(&step.before);
	arena_release(&step.scratch);
	strbuf_release(&step.key);
}

/* The serial numbers of entries start again with the module, whose counters may not show it. */
static bool has_new_ledger(const struct snapshot *before, const struct snapshot *after)
{
	if (!streq(before->boot_id, after->boot_id) || was_reloaded(before, after))
		return true;
	if (before->ledger.gen)
		return after->ledger.since_ns != before->ledger.since_ns &&
		       after->nr_resets == before->nr_resets;
	return after->oldest_row_ns > before->now_ns;
}

bool interval_of_ledger(const struct snapshot *before, const struct snapshot *after,
			const struct ledger_observer *observer)
{
	if (!after->ledger.is_known || (before && after->now_ns < interval_start(before, after)))
		return false;
	if (before && has_new_ledger(before, after))
		before = NULL;
	/* An older recorder has left it out. */
	if (before && !before->ledger.is_known && after->ledger.since_ns < before->now_ns)
		return false;
	ledger_subtract(&after->ledger, before ? &before->ledger : NULL, observer);
	return true;
}

void interval_finish(struct snapshot *sum)
{
	struct step step = { .sum = sum };

	for (size_t i = 0; i < sum->nr_rows; i++)
		if (sum->rows[i]->nr_parts > PARTS_LIMIT + 1)
			trim_parts(&step, sum->rows[i]);
	strbuf_release(&step.key);
}
