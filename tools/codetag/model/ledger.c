// SPDX-License-Identifier: GPL-2.0
#include "model/cgroup.h"
#include "model/ledger.h"
#include "util/map.h"

/* An entry whose folded_ns has grown, by the totals of entries that have vanished. */
struct heir {
	const struct ledger_entry *entry;
	u64 ns;			/* of that growth, what they are not known to have had before */
	struct heir *next;	/* that reads the same */
};

struct subtraction {
	const struct ledger *after;
	const struct ledger_observer *observer;
	const struct ledger_entry **vanished;
	struct heir **heirs;
	size_t nr_vanished, nr_heirs;
	struct map heirs_by_place;
	struct arena arena;
	struct strbuf key;
};

static int compare_sites(const void *left, const void *right)
{
	const struct charge_site *a = *(struct charge_site *const *)left;
	const struct charge_site *b = *(struct charge_site *const *)right;

	return compare_u64(a->id, b->id);
}

void ledger_sort_sites(struct ledger *ledger)
{
	sort(ledger->sites, ledger->nr_sites, sizeof(struct charge_site *), compare_sites);
}

static const struct callsite *find_site(const struct ledger *ledger, u64 id)
{
	const struct charge_site *wanted = &(struct charge_site){ id };
	struct charge_site **found;

	if (!id || !ledger->nr_sites)
		return NULL;
	found = bsearch(&wanted, ledger->sites, ledger->nr_sites, sizeof(struct charge_site *),
			compare_sites);
	return found ? &(*found)->at : NULL;
}

static void show(const struct subtraction *sub, const struct ledger_entry *entry, const char *on,
		 u64 growth)
{
	struct charge charge = entry->time.charge;

	if (!growth)
		return;
	charge.on = on;
	charge.site = find_site(sub->after, entry->time.row);
	charge.via_site = find_site(sub->after, entry->time.via_row);
	sub->observer->observe(sub->observer->context, entry, &charge, growth);
}

/* Where @entry would be folded to, if that is the cgroup of the first @len bytes of its own. */
static struct heir **place_of(struct subtraction *sub, const struct ledger_entry *entry, size_t len)
{
	struct strbuf *key = &sub->key;

	strbuf_reset(key);
	if (entry->type == LEDGER_HELD)
		strbuf_printf(key, "%s %.*s", entry->time.charge.what, (int)len, entry->cgroup);
	else
		strbuf_printf(key, "%llu", entry->id);
	return (struct heir **)map_slot(&sub->heirs_by_place, key->data, key->len);
}

static u64 growth_on_object(const struct ledger_entry *entry, const struct ledger_entry *earlier)
{
	if (!entry->most_on)
		return 0;
	if (earlier && streq(or_empty(earlier->most_on), entry->most_on) &&
	    earlier->most_on_ns <= entry->most_on_ns)
		return entry->most_on_ns - earlier->most_on_ns;
	return entry->most_on_ns;
}

static void subtract_entry(struct subtraction *sub, const struct ledger_entry *entry,
			   const struct ledger_entry *earlier)
{
	u64 folded_ns = sub_sat(entry->folded_ns, earlier ? earlier->folded_ns : 0);
	u64 ns = sub_sat(entry->time.ns, earlier ? earlier->time.ns : 0);
	u64 on_ns = min_u64(ns, growth_on_object(entry, earlier));
	struct heir *heir, **place;

	show(sub, entry, entry->most_on, on_ns);
	show(sub, entry, NULL, ns - on_ns);
	if (!folded_ns)
		return;
	heir = arena_alloc(&sub->arena, sizeof(*heir));
	place = place_of(sub, entry, strlen(or_empty(entry->cgroup)));
	*heir = (struct heir){ entry, folded_ns, *place };
	*place = heir;
	*arena_push(&sub->arena, sub->heirs, sub->nr_heirs) = heir;
}

static u64 take_from(struct heir *heir, u64 ns)
{
	u64 taken = min_u64(heir->ns, ns);

	heir->ns -= taken;
	return ns - taken;
}

/* What @entry had before the interval is no growth of its heir. */
static void settle(struct subtraction *sub, const struct ledger_entry *entry)
{
	u64 ns = add_sat(entry->time.ns, entry->folded_ns);
	size_t len = strlen(or_empty(entry->cgroup));

	do {
		for (struct heir *heir = *place_of(sub, entry, len); heir; heir = heir->next)
			ns = take_from(heir, ns);
		len = cgroup_parent_len(entry->cgroup, len);
	} while (ns && len);
	/* The path of a cgroup that is gone need not lead to its ancestors. */
	for (size_t i = 0; ns && entry->type == LEDGER_HELD && i < sub->nr_heirs; i++)
		if (sub->heirs[i]->entry->type == LEDGER_HELD &&
		    streq(sub->heirs[i]->entry->time.charge.what, entry->time.charge.what))
			ns = take_from(sub->heirs[i], ns);
}

/* A row's count goes only with a reset, and then its other entries have left no heir. */
static void settle_all(struct subtraction *sub, bool same_ledger)
{
	struct map reset_rows = {};

	for (size_t i = 0; i < sub->nr_vanished; i++)
		if (sub->vanished[i]->type == LEDGER_SLOW_COUNT)
			*map_slot(&reset_rows, &sub->vanished[i]->id, sizeof(u64)) = sub;
	for (size_t i = 0; i < sub->nr_vanished; i++) {
		const struct ledger_entry *entry = sub->vanished[i];

		if (entry->type == LEDGER_HELD ? same_ledger :
						 !map_get(&reset_rows, &entry->id, sizeof(u64)))
			settle(sub, entry);
	}
	map_release(&reset_rows);
}

void ledger_subtract(const struct ledger *after, const struct ledger *before,
		     const struct ledger_observer *observer)
{
	struct subtraction sub = { after, observer };
	size_t nr_before = before ? before->nr_entries : 0, i = 0, j = 0;

	while (i < after->nr_entries || j < nr_before) {
		const struct ledger_entry *entry = i < after->nr_entries ? after->entries[i] : NULL;
		const struct ledger_entry *earlier = j < nr_before ? before->entries[j] : NULL;

		if (earlier && (!entry || earlier->serial < entry->serial)) {
			*arena_push(&sub.arena, sub.vanished, sub.nr_vanished) = earlier;
			j++;
			continue;
		}
		if (earlier && earlier->serial != entry->serial)
			earlier = NULL;
		if (entry != earlier)
			subtract_entry(&sub, entry, earlier);
		i++;
		j += !!earlier;
	}
	if (before && sub.nr_heirs)
		settle_all(&sub, before->gen == after->gen);
	for (i = 0; i < sub.nr_heirs; i++)
		show(&sub, sub.heirs[i]->entry, NULL, sub.heirs[i]->ns);
	map_release(&sub.heirs_by_place);
	arena_release(&sub.arena);
	strbuf_release(&sub.key);
}
