// SPDX-License-Identifier: GPL-2.0
#include "explain/leads.h"
#include "explain/party.h"
#include "explain/verdicts.h"
#include "output/disks.h"
#include "page/ledger.h"
#include "util/text.h"

#define MAX_HOLDUPS	50	/* services, and incidents */
#define MAX_PARTIES	12	/* of each of those */
#define MAX_CAUSES	5	/* of each party */
#define MAX_PLACES	32

static void put_words(struct page_ledger *ledger, struct json_object *array,
		      const struct cause_list *causes)
{
	struct verdicts verdicts = verdicts_of_causes(ledger->reasons, causes);

	for (size_t i = 0; i < min_u64(verdicts.count, MAX_CAUSES); i++) {
		struct json_object *object = put_object(array, NULL);

		put_number(object, "ns", verdicts.list[i]->causes.total_ns);
		put_text(object, "words", verdicts.list[i]->text);
	}
	arena_release(&verdicts.arena);
}

/* A place is the number of a callsite, or else a kind. */
static void put_places(struct page_ledger *ledger, struct json_object *array,
		       const struct cause_list *causes)
{
	for (size_t i = 0; i < min_u64(causes->count, MAX_PLACES); i++) {
		const struct charge *charge = causes->causes[i]->charge;
		u64 *number;

		if (!charge->site || streq(charge->what, "lock"))
			put_text(array, NULL, charge->what);
		if (!charge->site)
			continue;
		callsite_key(&ledger->text, charge->site);
		if (map_get_or_add(&ledger->places, ledger->text.data, ledger->text.len,
				   &ledger->arena, number))
			*number = ledger->places.count;
		put_number(array, NULL, *number);
	}
}

static void name_party(struct strbuf *out, const struct reasons *reasons, const struct cause *cause)
{
	format_party(out, cause->charge, cause->victim);
}

static void put_parties(struct page_ledger *ledger, struct json_object *array,
			const struct holdup *holdup)
{
	struct verdicts parties = verdicts_gather(NULL, &holdup->causes, name_party);

	for (size_t i = 0; i < min_u64(parties.count, MAX_PARTIES); i++) {
		const struct verdict *party = parties.list[i];
		struct json_object *object = put_object(array, NULL);

		put_text(object, "key", party->text);
		put_number(object, "ns", party->causes.total_ns);
		put_words(ledger, put_array(object, "causes"), &party->causes);
		put_places(ledger, put_array(object, "places"), &party->causes);
	}
	arena_release(&parties.arena);
}

/* The command is shown as it is typed, so its escapes must outlast the decoding. */
static void put_command(struct page_ledger *ledger, struct json_object *object, const char *cgroup,
			struct window window)
{
	struct strbuf command = {};

	format_command(&command, ledger->opts, "", cgroup, window);
	strbuf_reset(&ledger->text);
	text_escape(&ledger->text, command.data, command.len, "\\");
	put_text(object, "command", ledger->text.data);
	strbuf_release(&command);
}

static void put_list(struct page_ledger *ledger, struct json_object *array,
		     const struct holdup *list, size_t count)
{
	for (size_t i = 0; i < min_u64(count, MAX_HOLDUPS); i++) {
		struct window window = { list[i].from_unix_ns, list[i].to_unix_ns };
		struct json_object *object = put_object(array, NULL);

		put_text(object, "cgroup", list[i].cgroup);
		put_number(object, "held_up_ns", list[i].causes.total_ns);
		put_number(object, "from_unix_ns", window.since_ns);
		put_number(object, "to_unix_ns", window.until_ns);
		put_parties(ledger, put_array(object, "culprits"), &list[i]);
		/* A live interval is gone. */
		if (ledger->opts->input && ledger->holdups.has_intervals)
			put_command(ledger, object, list[i].cgroup, window);
	}
}

static void put_hang(struct json_object *array, const struct unended *hang, const char *when)
{
	const struct pending *wait = &hang->wait;
	struct json_object *object;
	struct strbuf words = {};

	if (!hang->unix_ns)
		return;
	object = put_object(array, NULL);
	put_text(object, "when", when);
	put_number(object, "unix_ns", hang->unix_ns);
	put_number(object, "age_ns", wait->age_ns);
	if (pending_is_io(wait))
		format_requests(&words, wait);
	else
		format_owner(&words, wait->pid, wait->comm, NULL);
	format_on(&words, ", waiting for ", wait->on, wait->disk);
	put_text(object, "who", words.data);
	strbuf_release(&words);
}

void page_ledger_put(struct page_ledger *ledger, struct json_object *object)
{
	const struct holdups *holdups = &ledger->holdups;
	struct json_object *hangs;
	u64 total_ns = 0;

	for (size_t i = 0; i < holdups->nr_services; i++)
		total_ns = add_sat(total_ns, holdups->services[i].causes.total_ns);
	object = put_object(object, "ledger");
	hangs = put_array(object, "hangs");
	put_hang(hangs, &holdups->hangs.at_reboot, "before a reboot");
	put_hang(hangs, &holdups->hangs.at_end, "still");
	put_number(object, "is_quiet", holdups_are_quiet(holdups));
	put_number(object, "quiet_percent", QUIET_PERCENT);
	put_number(object, "is_known", holdups->is_known);
	put_number(object, "has_intervals", holdups->has_intervals);
	put_number(object, "from_unix_ns", holdups->from_unix_ns);
	put_number(object, "covered_ns", holdups->covered_ns);
	put_number(object, "uncovered_ns", holdups->uncovered_ns);
	put_number(object, "restarts", holdups->nr_restarts);
	put_number(object, "held_up_ns", total_ns);
	put_number(object, "service_count", holdups->nr_services);
	put_number(object, "incident_count", holdups->nr_incidents + holdups->episodes.nr_dropped);
	put_list(ledger, put_array(object, "services"), holdups->services, holdups->nr_services);
	put_list(ledger, put_array(object, "incidents"), holdups->incidents, holdups->nr_incidents);
}

void page_ledger_put_place(struct page_ledger *ledger, struct json_object *object,
			   const struct callsite *at)
{
	const u64 *number;

	callsite_key(&ledger->text, at);
	number = map_get(&ledger->places, ledger->text.data, ledger->text.len);
	if (number)
		put_number(object, "place", *number);
}

void page_ledger_release(struct page_ledger *ledger)
{
	holdups_release(&ledger->holdups);
	map_release(&ledger->places);
	arena_release(&ledger->arena);
	strbuf_release(&ledger->text);
}
