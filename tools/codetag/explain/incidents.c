// SPDX-License-Identifier: GPL-2.0
#include "explain/incidents.h"

/* An incident takes so much in all, and of each interval so much more than thrice the usual. */
#define LEAST_NS	(200 * NSEC_PER_MSEC)
#define LEAST_RATE	0.02
#define TIMES_USUAL	3
/* A shorter break does not end one. */
#define BREAK_NS	(1500 * NSEC_PER_MSEC)
/* What comes so many times, and once in so many intervals or more often, is a service's habit. */
#define HABIT_TIMES	8
#define HABIT_INTERVALS	12
#define SETTLING_NS	(300 * NSEC_PER_SEC)
#define CAUSES_KEPT	32
#define OBJECTS_KEPT	16

static double rate_of(u64 stalled_ns, u64 length_ns)
{
	return length_ns ? (double)stalled_ns / (double)length_ns : 0;
}

static double spell_rate(const struct spell *spell)
{
	return rate_of(spell->stalled_ns, spell->length_ns);
}

static unsigned int level_of(double rate)
{
	u64 steps = round_sat(rate * 4 / LEAST_RATE);

	return steps ? min_u64(64 - __builtin_clzll(steps), NR_LEVELS - 1) : 0;
}

/*
 * In a long window, the median. A short one may have been opened for the stall that fills most of
 * it, so there a tenth that is quiet will do. While a service does not exist, it is not held up.
 */
static double usual_rate(const struct incidents *incidents, const struct habit *habit)
{
	u64 quiet_ns = max_u64(incidents->covered_ns / 10,
			       sub_sat(incidents->covered_ns / 2, SETTLING_NS));
	u64 often = max_u64(HABIT_TIMES, incidents->nr_intervals / HABIT_INTERVALS);
	u64 below_ns = incidents->covered_ns;

	for (int i = NR_LEVELS - 1; i >= 0; i--) {
		const struct level *level = &habit->levels[i];

		below_ns = sub_sat(below_ns, level->length_ns);
		if (level->length_ns && (below_ns < quiet_ns || level->nr_rises >= often))
			return rate_of(level->stalled_ns, level->length_ns);
	}
	return 0;
}

/* Returns what has found no room. Causes with objects have room of their own. */
static struct episode_cause place(struct episode *episode, struct episode_cause new)
{
	struct episode_cause *least = NULL, displaced;
	size_t nr_alike = 0;

	for (size_t i = 0; i < episode->nr_causes; i++) {
		struct episode_cause *cause = &episode->causes[i];

		if (cause->charge == new.charge) {
			cause->ns = add_sat(cause->ns, new.ns);
			return (struct episode_cause){};
		}
		if (!cause->whole != !new.whole)
			continue;
		nr_alike++;
		if (!least || cause->ns < least->ns)
			least = cause;
	}
	if (nr_alike < (new.whole ? OBJECTS_KEPT : CAUSES_KEPT)) {
		*push(episode->causes, episode->nr_causes) = new;
		return (struct episode_cause){};
	}
	if (least->ns >= new.ns)
		return new;
	displaced = *least;
	*least = new;
	return displaced;
}

void episode_add(struct episode *episode, struct episode_cause cause)
{
	episode->held_up_ns = add_sat(episode->held_up_ns, cause.ns);
	cause = place(episode, cause);
	if (cause.whole)
		cause = place(episode, (struct episode_cause){ cause.whole, .ns = cause.ns });
	episode->other_ns = add_sat(episode->other_ns, cause.ns);
}

static void extend(struct spell *spell, const struct spell *more)
{
	spell->from_unix_ns = min_u64(spell->from_unix_ns, more->from_unix_ns);
	spell->to_unix_ns = max_u64(spell->to_unix_ns, more->to_unix_ns);
	spell->length_ns = add_sat(spell->length_ns, more->length_ns);
	spell->stalled_ns = add_sat(spell->stalled_ns, more->stalled_ns);
}

static bool adjoins(const struct spell *spell, const struct spell *next)
{
	return next->from_unix_ns <= add_sat(spell->to_unix_ns, BREAK_NS) &&
	       next->to_unix_ns >= spell->from_unix_ns;
}

static void free_episode(struct episode *episode)
{
	if (episode->habit->open == episode)
		episode->habit->open = NULL;
	free(episode->causes);
	free(episode);
}

static void absorb(struct episode *episode, struct episode *next)
{
	extend(&episode->spell, &next->spell);
	for (size_t i = 0; i < next->nr_causes; i++)
		episode_add(episode, next->causes[i]);
	episode->other_ns = add_sat(episode->other_ns, next->other_ns);
	episode->held_up_ns = add_sat(episode->held_up_ns, next->other_ns);
	free_episode(next);
}

static int compare_starts(const void *left, const void *right)
{
	const struct episode *a = *(struct episode *const *)left;
	const struct episode *b = *(struct episode *const *)right;

	return compare_u64((size_t)a->habit, (size_t)b->habit) ?:
	       compare_u64(a->spell.from_unix_ns, b->spell.from_unix_ns);
}

static bool is_incident(const struct episode *episode)
{
	return episode->is_unusual && episode->spell.stalled_ns >= LEAST_NS;
}

static int compare_sizes(const void *left, const void *right)
{
	const struct episode *a = *(struct episode *const *)left;
	const struct episode *b = *(struct episode *const *)right;

	return compare_u64(is_incident(b), is_incident(a)) ?:
	       compare_u64(b->held_up_ns, a->held_up_ns) ?:
	       compare_u64(a->spell.from_unix_ns, b->spell.from_unix_ns);
}

/* By what is usual so far, it joins the parts of each incident, and puts the worst first. */
static void judge(struct incidents *incidents)
{
	struct episode *latest = NULL;
	size_t count = 0;

	sort(incidents->episodes, incidents->count, sizeof(struct episode *), compare_starts);
	for (size_t i = 0; i < incidents->count; i++) {
		struct episode *episode = incidents->episodes[i];
		double limit = TIMES_USUAL * usual_rate(incidents, episode->habit) + LEAST_RATE;

		episode->is_unusual = spell_rate(&episode->spell) >= limit;
		if (episode->is_unusual && latest && latest->habit == episode->habit &&
		    adjoins(&latest->spell, &episode->spell)) {
			absorb(latest, episode);
			continue;
		}
		if (episode->is_unusual)
			latest = episode;
		incidents->episodes[count++] = episode;
	}
	incidents->count = count;
	sort(incidents->episodes, count, sizeof(struct episode *), compare_sizes);
}

/* An episode that may still grow stays. There is at most one for each service. */
static void make_room(struct incidents *incidents)
{
	size_t count = 0;

	judge(incidents);
	for (size_t i = 0; i < incidents->count; i++) {
		struct episode *episode = incidents->episodes[i];
		const struct habit *habit = episode->habit;

		if (i < EPISODES_KEPT ||
		    (habit->open == episode && habit->latest_interval == incidents->nr_intervals)) {
			incidents->episodes[count++] = episode;
			continue;
		}
		incidents->nr_dropped += is_incident(episode);
		free_episode(episode);
	}
	incidents->count = count;
	incidents->nr_kept = count;
}

void incidents_begin_interval(struct incidents *incidents, u64 length_ns)
{
	if (incidents->count > incidents->nr_kept + EPISODES_KEPT)
		make_room(incidents);
	incidents->nr_intervals++;
	incidents->covered_ns = add_sat(incidents->covered_ns, length_ns);
}

static void add_to_habit(struct habit *habit, const struct spell *spell, bool goes_on)
{
	unsigned int nr = level_of(spell_rate(spell));
	struct level *level = &habit->levels[nr];

	level->length_ns = add_sat(level->length_ns, spell->length_ns);
	level->stalled_ns = add_sat(level->stalled_ns, spell->stalled_ns);
	for (unsigned int i = goes_on ? habit->latest_level + 1 : 1; i <= nr; i++)
		habit->levels[i].nr_rises++;
	habit->latest_level = nr;
}

static bool is_like(const struct spell *spell, const struct spell *next)
{
	return adjoins(spell, next) && spell_rate(next) < 2 * spell_rate(spell) &&
	       spell_rate(spell) < 2 * spell_rate(next);
}

void incidents_note(struct incidents *incidents, struct habit *habit, const struct spell *spell)
{
	bool goes_on = habit->latest_interval + 1 == incidents->nr_intervals;

	add_to_habit(habit, spell, goes_on);
	habit->latest_interval = incidents->nr_intervals;
	if (spell_rate(spell) < LEAST_RATE) {
		habit->open = NULL;
	} else if (habit->open && goes_on && is_like(&habit->open->spell, spell)) {
		extend(&habit->open->spell, spell);
	} else {
		habit->open = zalloc(sizeof(*habit->open));
		*habit->open = (struct episode){ habit, *spell };
		*push(incidents->episodes, incidents->count) = habit->open;
	}
}

void incidents_finish(struct incidents *incidents)
{
	judge(incidents);
	while (incidents->count && !is_incident(incidents->episodes[incidents->count - 1]))
		free_episode(incidents->episodes[--incidents->count]);
}

void incidents_release(struct incidents *incidents)
{
	for (size_t i = 0; i < incidents->count; i++)
		free_episode(incidents->episodes[i]);
	free(incidents->episodes);
	*incidents = (struct incidents){};
}
