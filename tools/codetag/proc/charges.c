// SPDX-License-Identifier: GPL-2.0
#include "proc/charges.h"
#include "proc/fields.h"

/* Far above what the kernel prints. It bounds the search for a site. */
#define ACCOUNT_SITES_LIMIT 256

#define ENTRY(member)	offsetof(struct ledger_entry, member)
#define CHARGE(member)	offsetof(struct ledger_entry, time.charge.member)
#define SITE(member)	offsetof(struct charge_site, member)

static const struct field state_fields[] = {
	{ "state",		FIELD_SETTING,	offsetof(struct ledger, state), true },
	{ "gen",		FIELD_NUMBER,	offsetof(struct ledger, gen), true },
	{ "since_ns",		FIELD_NUMBER,	offsetof(struct ledger, since_ns), true },
};

static const struct field site_fields[] = {
	{ "id",			FIELD_NUMBER,	SITE(id), true },
	{ "kind",		FIELD_TEXT,	SITE(at.kind), true },
	{ "site",		FIELD_TEXT,	SITE(at.site), true },
	{ "via",		FIELD_TEXT,	SITE(at.via) },
	{ "held",		FIELD_TEXT,	SITE(at.held) },
};

/* For "held", "slow" and "account". */
static const struct field entry_fields[] = {
	{ "n",			FIELD_NUMBER,	ENTRY(serial) },
	{ "cgroup",		FIELD_TEXT,	ENTRY(cgroup) },
	{ "id",			FIELD_NUMBER,	ENTRY(id) },
	{ "what",		FIELD_TEXT,	CHARGE(what), true },
	{ "row",		FIELD_NUMBER,	ENTRY(time.row) },
	{ "at",			FIELD_TEXT,	CHARGE(at) },
	{ "at_cgroup",		FIELD_TEXT,	CHARGE(at_cgroup) },
	{ "blame",		FIELD_TEXT,	CHARGE(blame) },
	{ "blame_cgroup",	FIELD_TEXT,	CHARGE(blame_cgroup) },
	{ "via",		FIELD_TEXT,	CHARGE(via) },
	{ "via_row",		FIELD_NUMBER,	ENTRY(time.via_row) },
	{ "on",			FIELD_TEXT,	CHARGE(on) },
	{ "disk",		FIELD_TEXT,	CHARGE(disk) },
	{ "ns",			FIELD_NUMBER,	ENTRY(time.ns), true },
	{ "at_stack",		FIELD_NUMBER,	ENTRY(time.at_stack) },
	{ "blame_stack",	FIELD_NUMBER,	ENTRY(time.blame_stack) },
	{ "folded_ns",		FIELD_NUMBER,	ENTRY(folded_ns) },
	{ "most_on",		FIELD_TEXT,	ENTRY(most_on) },
	{ "most_on_ns",		FIELD_NUMBER,	ENTRY(most_on_ns) },
};

static const struct field count_fields[] = {
	{ "n",			FIELD_NUMBER,	ENTRY(serial), true },
	{ "id",			FIELD_NUMBER,	ENTRY(id), true },
	{ "count",		FIELD_NUMBER,	ENTRY(time.ns), true },
};

int parse_ledger_state(struct arena *arena, struct ledger *ledger, const char *text)
{
	ledger->is_known = true;
	return fields_parse(arena, ledger, text, state_fields, ARRAY_SIZE(state_fields));
}

struct charge_site *parse_charge_site(struct arena *arena, const char *text)
{
	struct charge_site *site = arena_alloc(arena, sizeof(*site));

	return fields_parse(arena, site, text, site_fields, ARRAY_SIZE(site_fields)) ? NULL : site;
}

static int parse_entry(struct arena *arena, struct ledger_entry *entry, const char *text)
{
	if (entry->type == LEDGER_SLOW_COUNT)
		return fields_parse(arena, entry, text, count_fields, ARRAY_SIZE(count_fields));
	if (fields_parse(arena, entry, text, entry_fields, ARRAY_SIZE(entry_fields)))
		return -1;
	if (entry->type == LEDGER_HELD && !*or_empty(entry->cgroup))
		return fail("cgroup is missing");
	return 0;
}

struct ledger_entry *parse_ledger_entry(struct arena *arena, const char *text,
					enum ledger_type type)
{
	struct ledger_entry *entry = arena_alloc(arena, sizeof(*entry));

	entry->type = type;
	return parse_entry(arena, entry, text) ? NULL : entry;
}

int parse_account_site(struct arena *arena, struct outlier *outlier, const char *text)
{
	struct charge_site *site = parse_charge_site(arena, text);

	if (site && outlier->nr_account_sites < ACCOUNT_SITES_LIMIT)
		*arena_push(arena, outlier->account_sites, outlier->nr_account_sites) = site;
	return site ? 0 : -1;
}

static const struct callsite *site_of(const struct outlier *outlier, u64 id)
{
	for (size_t i = 0; id && i < outlier->nr_account_sites; i++)
		if (outlier->account_sites[i]->id == id)
			return &outlier->account_sites[i]->at;
	return NULL;
}

int parse_account(struct arena *arena, struct outlier *outlier, const char *text)
{
	struct ledger_entry entry = { LEDGER_SLOW };

	if (parse_entry(arena, &entry, text))
		return -1;
	entry.time.charge.site = site_of(outlier, entry.time.row);
	entry.time.charge.via_site = site_of(outlier, entry.time.via_row);
	*arena_push(arena, outlier->account, outlier->nr_account) = entry.time;
	return 0;
}
