// SPDX-License-Identifier: GPL-2.0
#include "model/objects.h"

struct time_on {
	const char *object;
	u64 ns;
	struct time_on *next;
};

static const struct strbuf *key_of(struct objects *objects, const char *victim, u64 row,
				   const struct charge *charge)
{
	strbuf_reset(&objects->key);
	strbuf_printf(&objects->key, "%s %llu %s %s %s", victim, row, or_empty(charge->blame),
		      or_empty(charge->blame_cgroup), or_empty(charge->disk));
	return &objects->key;
}

/* The kernel's rule for the ledger: a task that waited for nobody passes no blame on. */
static struct charge as_in_ledger(const struct charge *charge)
{
	const char *blame = charge->blame ?: "unknown";
	bool had_no_work = charge->site && callsite_is_idle(charge->site);

	if (charge->at && !charge->disk &&
	    (had_no_work || streq(blame, "unknown") || streq(blame, "timer") ||
	     streq(blame, "idle")))
		return (struct charge){ .blame = charge->at, .blame_cgroup = charge->at_cgroup };
	return *charge;
}

static void add_sleep(struct objects *objects, const struct outlier *sleep)
{
	for (size_t i = 0; i < sleep->nr_account; i++) {
		const struct charge booked = as_in_ledger(&sleep->account[i].charge);
		const char *on = sleep->account[i].charge.on ?: sleep->on;
		const struct strbuf *key;
		void **first;

		/* The futexes on which tasks queue for a disk would only crowd out the files. */
		if (!on || !sleep->account[i].ns || (booked.disk && !object_is_file(on)))
			continue;
		key = key_of(objects, sleep->cgroup, sleep->id, &booked);
		first = map_slot(&objects->by_cause, key->data, key->len);
		*first = arena_copy(&objects->arena,
				    &(struct time_on){ on, sleep->account[i].ns, *first },
				    sizeof(struct time_on));
	}
}

void objects_gather(struct objects *objects, const struct snapshot *snap, u64 start_ns)
{
	struct map seen = {};

	for (size_t i = 0; i < snap->nr_outliers + snap->nr_longest; i++) {
		const struct outlier *outlier = i < snap->nr_outliers ? &snap->outliers[i] :
						&snap->longest[i - snap->nr_outliers];
		void **was_seen;

		/* The other kinds cover the same time again. */
		if (!kind_is_sleep(outlier->at.kind) || !outlier->cgroup ||
		    add_sat(outlier->start_ns, outlier->duration_ns) <= start_ns)
			continue;
		was_seen = map_slot(&seen, &outlier->seq, sizeof(outlier->seq));
		if (!*was_seen)
			add_sleep(objects, outlier);
		*was_seen = objects;
	}
	map_release(&seen);
}

u64 objects_take(struct objects *objects, const struct ledger_entry *entry, u64 ns,
		 const char **on)
{
	const struct strbuf *key;
	struct time_on *time;

	if (!objects->by_cause.count)
		return 0;
	key = key_of(objects, entry->cgroup, entry->time.row, &entry->time.charge);
	time = map_get(&objects->by_cause, key->data, key->len);
	if (!time)
		return 0;
	*on = time->object;
	ns = min_u64(ns, time->ns);
	time->ns -= ns;
	if (!time->ns)
		*map_slot(&objects->by_cause, key->data, key->len) = time->next;
	return ns;
}

void objects_release(struct objects *objects)
{
	map_release(&objects->by_cause);
	arena_release(&objects->arena);
	strbuf_release(&objects->key);
	*objects = (struct objects){};
}
