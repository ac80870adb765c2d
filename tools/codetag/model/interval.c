// SPDX-License-Identifier: GPL-2.0
#include "model/interval.h"

/* Sums are kept by callsite, not by id, so that they go on over a reload or a reboot. */
struct step {
	struct snapshot *sum;
	struct map before;	/* rows and parts, by identify() */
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

static void remember(struct step *step, struct row *row)
{
	identify(&step->key, row);
	*map_slot(&step->before, step->key.data, step->key.len) = row;
}

static const struct row *recall(struct step *step, const struct row *row)
{
	identify(&step->key, row);
	return map_get(&step->before, step->key.data, step->key.len);
}

/* A row that is new, or was reset, counts whole: all its events lie in the interval. */
static struct tally change_of(struct step *step, const struct row *now, const struct row *before)
{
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
		*slot = found;
	}
	found->id = row->id;
	found->threshold = keep(&sum->arena, found->threshold, row->threshold);
	/* A split or a filter has shaped the sum even if it is off by now. */
	found->split = keep(&sum->arena, found->split, row->split ?: found->split);
	found->filter = keep(&sum->arena, found->filter, row->filter ?: found->filter);
	return found;
}

/* Returns NULL if there is no room. */
static struct row *sum_of_part(struct step *step, struct row *row, const struct row *part)
{
	struct snapshot *sum = step->sum;
	struct row *found;

	strbuf_reset(&step->key);
	strbuf_printf(&step->key, "\n%p %llu %s", (void *)row, part->tgid, part->key);
	found = map_get(&sum->index, step->key.data, step->key.len);
	if (!found) {
		if (row->nr_parts >= PARTS_LIMIT && !part_is_other(part))
			return NULL;
		found = append_row(&sum->arena, &row->parts, &row->nr_parts);
		found->at = row->at;
		found->key = arena_strdup(&sum->arena, part->key);
		found->tgid = part->tgid;
		*map_slot(&sum->index, step->key.data, step->key.len) = found;
	}
	found->since_ns = part->since_ns;
	found->comm = keep(&sum->arena, found->comm, part->comm);
	return found;
}

/* Evictions move old events into "other", so its change is what the keyed parts leave. */
static void add_parts(struct step *step, struct row *sum, const struct row *row,
		      const struct tally *row_change)
{
	static const struct row other = { .key = "other" };
	struct arena *arena = &step->sum->arena;
	struct tally keyed = {}, change;

	/* Events from before the split. */
	if (!sum->nr_parts && sum->tally.count)
		add_change(arena, sum_of_part(step, sum, &other), &sum->tally);

	for (size_t i = 0; i < row->nr_parts; i++) {
		const struct row *part = row->parts[i];
		struct row *part_sum;

		if (part_is_other(part))
			continue;
		change = change_of(step, part, recall(step, part));
		part_sum = change.count ? sum_of_part(step, sum, part) : NULL;
		if (part_sum) {
			add_change(arena, part_sum, &change);
			tally_add(&step->scratch, &keyed, &change);
		}
	}
	change = tally_without(&step->scratch, row_change, &keyed);
	if (change.count)
		add_change(arena, sum_of_part(step, sum, &other), &change);
}

static void add_rows(struct step *step, const struct snapshot *before,
		     const struct snapshot *after, const struct change_observer *observer)
{
	size_t continued = 0;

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

void interval_add(struct snapshot *sum, const struct snapshot *before,
		  const struct snapshot *after, const struct change_observer *observer)
{
	static const struct snapshot at_boot;
	struct step step = { .sum = sum };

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
	for (size_t i = 0; i < after->nr_counters; i++) {
		const struct counter *counter = &after->counters[i];

		snapshot_count(sum, counter->name,
			       sub_sat(counter->value, snapshot_counter(before, counter->name)));
	}
	add_rows(&step, before, after, observer);
	map_release(&step.before);
	arena_release(&step.scratch);
	strbuf_release(&step.key);
}
