// SPDX-License-Identifier: GPL-2.0
#include "explain/charged.h"
#include "explain/holdups.h"
#include "model/cgroup.h"
#include "output/to-json.h"
#include "util/text.h"

struct gain {
	const struct loss *loss;
	u64 ns;
};

static void take_growth(void *context, const struct ledger_entry *entry,
			const struct charge *charge, u64 ns)
{
	struct holdups *holdups = context;
	struct loss *loss;

	if (entry->type != LEDGER_HELD || !cgroup_matches(holdups->cgroup, entry->cgroup))
		return;
	loss = losses_add(&holdups->losses, entry->cgroup, charge, ns);
	*push(holdups->gains, holdups->nr_gains) = (struct gain){ loss, ns };
}

static bool is_stay(const struct outlier *outlier)
{
	return !callsite_is_idle(&outlier->at) &&
	       (kind_has_blame(outlier->at.kind) || streq(outlier->at.kind, "reclaim"));
}

/* The ledger books a wait when it ends, but an outlier knows when it began. */
static void take_outlier(struct holdups *holdups, const struct snapshot *snap, u64 start_ns,
			 const struct outlier *outlier)
{
	struct victim *victim;

	if (!outlier->cgroup || !is_stay(outlier) ||
	    add_sat(outlier->start_ns, outlier->duration_ns) <= start_ns ||
	    !cgroup_matches(holdups->cgroup, outlier->cgroup))
		return;
	holdups->has_outliers = true;
	victim = losses_victim(&holdups->losses, outlier->cgroup);
	if (!victim || !victim->spell.length_ns)
		return;
	victim->spell.from_unix_ns = min_u64(victim->spell.from_unix_ns,
					     snapshot_unix_ns(snap, outlier->start_ns));
	/* No CPU takes that long to wake up, unless the machine itself was held up. */
	if (streq(or_empty(outlier->blame), "idle"))
		victim->spell.stalled_ns = max_u64(victim->spell.stalled_ns, outlier->duration_ns);
}

static void note_requests(struct holdups *holdups, const struct snapshot *snap, u64 start_ns)
{
	struct slow_request *slowest = &holdups->slowest;

	for (size_t i = 0; i < snap->nr_outliers + snap->nr_longest; i++) {
		const struct outlier *outlier = snapshot_outlier(snap, i);

		if (!kind_is_request(outlier->at.kind) ||
		    outlier->duration_ns <= slowest->duration_ns ||
		    add_sat(outlier->start_ns, outlier->duration_ns) <= start_ns ||
		    !cgroup_matches(holdups->cgroup, or_empty(outlier->cgroup)))
			continue;
		slowest->duration_ns = outlier->duration_ns;
		slowest->start_unix_ns = snapshot_unix_ns(snap, outlier->start_ns);
		strbuf_reset(&slowest->words);
		callsite_format_short(&slowest->words, &outlier->at);
		if (!outlier->label)
			continue;
		strbuf_puts(&slowest->words, ", label ");
		text_decode(&slowest->words, outlier->label, DECODE_PRINTABLE);
	}
}

static void note_spells(struct holdups *holdups, const struct snapshot *snap, u64 start_ns)
{
	const struct spell interval = {
		snapshot_unix_ns(snap, start_ns), snapshot_unix_ns(snap, snap->now_ns),
		snap->now_ns - start_ns,
	};

	incidents_begin_interval(&holdups->episodes, interval.length_ns);
	for (size_t i = 0; i < holdups->nr_gains; i++) {
		const struct gain *gain = &holdups->gains[i];
		struct spell *spell = &gain->loss->victim->spell;

		if (!spell->length_ns)
			*spell = interval;
		if (!charge_is_idle_cpu(gain->loss->charge))
			spell->stalled_ns = add_sat(spell->stalled_ns, gain->ns);
	}
	for (size_t i = 0; i < snap->nr_outliers; i++)
		take_outlier(holdups, snap, start_ns, &snap->outliers[i]);
	for (size_t i = 0; i < snap->nr_longest; i++)
		take_outlier(holdups, snap, start_ns, &snap->longest[i]);
	for (size_t i = 0; i < holdups->nr_gains; i++) {
		const struct gain *gain = &holdups->gains[i];
		struct victim *victim = gain->loss->victim;

		if (victim->spell.length_ns)
			incidents_note(&holdups->episodes, &victim->habit, &victim->spell);
		victim->spell = (struct spell){};
		if (victim->habit.open)
			episode_add(victim->habit.open, (struct episode_cause){
				gain->loss->charge, gain->loss->whole, gain->ns
			});
	}
}

static bool has_restarted(const struct snapshot *before, const struct snapshot *after)
{
	return before && before->ledger.gen && streq(before->boot_id, after->boot_id) &&
	       before->ledger.since_ns != after->ledger.since_ns;
}

void holdups_add(struct holdups *holdups, const struct snapshot *before,
		 const struct snapshot *after)
{
	const struct ledger_observer observer = { take_growth, holdups };
	u64 start_ns = before ? interval_start(before, after) : after->ledger.since_ns;
	u64 length_ns = sub_sat(after->now_ns, start_ns);
	bool is_known;

	unended_note(&holdups->hangs, before, after);
	note_requests(holdups, after, start_ns);
	holdups->nr_gains = 0;
	is_known = interval_of_ledger(before, after, &observer);
	holdups->is_known |= is_known;
	holdups->has_intervals |= !!before;
	holdups->from_unix_ns = min_u64(holdups->from_unix_ns ?: U64_MAX,
					snapshot_unix_ns(after, start_ns));
	holdups->to_unix_ns = max_u64(holdups->to_unix_ns, snapshot_unix_ns(after, after->now_ns));
	if (!is_known || ((!after->ledger.state || after->disabled) && !holdups->nr_gains)) {
		holdups->uncovered_ns = add_sat(holdups->uncovered_ns, length_ns);
		return;
	}
	holdups->covered_ns = add_sat(holdups->covered_ns, length_ns);
	holdups->nr_restarts += has_restarted(before, after);
	if (length_ns)
		note_spells(holdups, after, start_ns);
	losses_trim(&holdups->losses, after->ledger.nr_entries, &holdups->episodes);
}

static void observe_interval(void *context, const struct snapshot *before,
			     const struct snapshot *after)
{
	holdups_add(context, before, after);
}

void holdups_watch(struct holdups *holdups, struct source *source)
{
	source->files |= TABLE_FILES | BIT(PROC_LEDGER) | BIT(PROC_OUTLIERS) | BIT(PROC_PENDING);
	source->sampled = true;
	source->on_interval = (struct interval_observer){ observe_interval, holdups };
}

static void add_cause(struct holdups *holdups, struct holdup *holdup, const struct charge *charge,
		      u64 ns)
{
	const struct late_task late = { .cgroup = holdup->cgroup, .is_service = true };

	cause_list_charge(&holdups->arena, &holdup->causes, &late, charge, ns);
	if (!charge_is_idle_cpu(charge))
		holdup->stalled_ns = add_sat(holdup->stalled_ns, ns);
}

static int compare_victims(const void *left, const void *right)
{
	const struct loss *a = *(struct loss *const *)left, *b = *(struct loss *const *)right;

	return strcmp(a->victim->cgroup, b->victim->cgroup);
}

static int compare_holdups(const void *left, const void *right)
{
	const struct holdup *a = left, *b = right;

	return compare_u64(b->causes.total_ns, a->causes.total_ns) ?:
	       compare_u64(a->from_unix_ns, b->from_unix_ns) ?: strcmp(a->cgroup, b->cgroup);
}

static void sort_holdups(struct holdup *list, size_t count)
{
	for (size_t i = 0; i < count; i++)
		cause_list_sort(&list[i].causes);
	sort(list, count, sizeof(*list), compare_holdups);
}

static void list_services(struct holdups *holdups)
{
	struct losses *losses = &holdups->losses;

	sort(losses->list, losses->count, sizeof(struct loss *), compare_victims);
	for (size_t i = 0; i < losses->count; i++) {
		const struct loss *loss = losses->list[i];

		if (!i || loss->victim != losses->list[i - 1]->victim)
			*push(holdups->services, holdups->nr_services) = (struct holdup){
				.cgroup = loss->victim->cgroup,
				.from_unix_ns = holdups->from_unix_ns,
				.to_unix_ns = holdups->to_unix_ns,
			};
		add_cause(holdups, &holdups->services[holdups->nr_services - 1], loss->charge,
			  loss->ns);
	}
	sort_holdups(holdups->services, holdups->nr_services);
}

static void list_incidents(struct holdups *holdups)
{
	static const struct charge other = { "other" };

	incidents_finish(&holdups->episodes);
	for (size_t i = 0; i < holdups->episodes.count; i++) {
		const struct episode *episode = holdups->episodes.episodes[i];
		struct holdup *incident = push(holdups->incidents, holdups->nr_incidents);

		*incident = (struct holdup){
			.cgroup = victim_of(episode->habit)->cgroup,
			.from_unix_ns = episode->spell.from_unix_ns,
			.to_unix_ns = episode->spell.to_unix_ns,
		};
		for (size_t j = 0; j < episode->nr_causes; j++)
			add_cause(holdups, incident, episode->causes[j].charge,
				  episode->causes[j].ns);
		if (episode->other_ns)
			add_cause(holdups, incident, &other, episode->other_ns);
	}
	sort_holdups(holdups->incidents, holdups->nr_incidents);
}

void holdups_finish(struct holdups *holdups, const struct source *source)
{
	if (source && source->table == &source->latest && !holdups->to_unix_ns)
		holdups_add(holdups, NULL, &source->latest);
	holdups->nr_services = 0;
	holdups->nr_incidents = 0;
	arena_release(&holdups->arena);
	list_services(holdups);
	list_incidents(holdups);
}

bool holdups_are_quiet(const struct holdups *holdups)
{
	for (size_t i = 0; i < holdups->nr_services; i++)
		if (holdups->services[i].stalled_ns >= holdups->covered_ns / 100 * QUIET_PERCENT)
			return false;
	return holdups->has_intervals && holdups->covered_ns && !holdups->nr_incidents &&
	       !holdups->hangs.at_end.unix_ns && !holdups->hangs.at_reboot.unix_ns;
}

void holdups_release(struct holdups *holdups)
{
	strbuf_release(&holdups->slowest.words);
	unended_release(&holdups->hangs);
	incidents_release(&holdups->episodes);
	losses_release(&holdups->losses);
	free(holdups->services);
	free(holdups->incidents);
	free(holdups->gains);
	arena_release(&holdups->arena);
	*holdups = (struct holdups){};
}

void put_holdup(struct json_object *object, const struct why_report *report,
		const struct holdup *holdup, bool is_incident)
{
	if (is_incident) {
		put_number(object, "from_unix_ns", holdup->from_unix_ns);
		put_number(object, "to_unix_ns", holdup->to_unix_ns);
	}
	put_text(object, "cgroup", holdup->cgroup);
	put_number(object, "held_up_ns", holdup->causes.total_ns);
	put_causes(object, report, &holdup->causes);
}

void put_holdups(struct json_object *object, const struct why_report *report,
		 const struct holdups *holdups)
{
	struct json_object *services = put_array(object, "services");
	struct json_object *incidents = put_array(object, "incidents");

	for (size_t i = 0; i < holdups->nr_services; i++)
		put_holdup(put_object(services, NULL), report, &holdups->services[i], false);
	for (size_t i = 0; i < holdups->nr_incidents; i++)
		put_holdup(put_object(incidents, NULL), report, &holdups->incidents[i], true);
}
