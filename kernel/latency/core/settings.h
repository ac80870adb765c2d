/* SPDX-License-Identifier: GPL-2.0 */
/* A row's settings word, and the values that it stands for. */
#ifndef _LATENCY_CORE_SETTINGS_H
#define _LATENCY_CORE_SETTINGS_H

#include <linux/codetag_time_stats.h>
#include <linux/cpumask.h>
#include <linux/limits.h>
#include <linux/rcupdate.h>

/*
 * The rest of code_tag_row.settings. Each upper byte is the slot of the value that
 * a rule gives the row, or 0 if that setting is off.
 */
#define TSTAT_SHADOWED		0x08	/* some watcher wants other settings */
#define TSTAT_RESETTING		0x40
#define TSTAT_GONE		0x80	/* its module is leaving; implies CODE_TAG_OFF */
#define TSTAT_DOOMED		(TSTAT_RESETTING | TSTAT_GONE)
#define TSTAT_IDENTITY		(CODE_TAG_KIND_MASK | CODE_TAG_NAMED)

enum tstat_setting {
	TSTAT_ON,
	TSTAT_THRESHOLD,
	TSTAT_SPLIT,
	TSTAT_FILTER,
	TSTAT_NR_SETTINGS
};

#define TSTAT_SLOT_SHIFT(setting)	((setting) * BITS_PER_BYTE)
#define TSTAT_SLOT_MASK(setting)	(0xffU << TSTAT_SLOT_SHIFT(setting))
#define TSTAT_SLOT(settings, setting)	\
	((size_t)((settings) & TSTAT_SLOT_MASK(setting)) >> TSTAT_SLOT_SHIFT(setting))
#define TSTAT_NR_SLOTS			(U8_MAX + 1)
/* A write may replace every rule, and old and new must fit the slots at once. */
#define TSTAT_MAX_RULES			120

enum tstat_by {
	TSTAT_BY_CPU,
	TSTAT_BY_TASK,
	TSTAT_BY_CGROUP,
	TSTAT_BY_COMM,
	TSTAT_BY_BLAME,
	TSTAT_BY_BLAME_CGROUP,
};

#define TSTAT_OWN_CGROUP	U32_MAX

/**
 * struct tstat_value - a threshold, a split or a filter
 * @ns: a threshold
 * @only_stalls: the threshold passes over the events that wait for work
 * @by: what a split or filter goes by
 * @depth: of a split by cgroup, or TSTAT_OWN_CGROUP
 * @pid: of a filter
 * @path: of a filter; it starts with a slash, and ends in one only as the root
 * @cpus: of a filter
 */
struct tstat_value {
	u64 ns;
	bool only_stalls;
	enum tstat_by by;
	u32 depth;
	pid_t pid;
	char *path;
	struct cpumask *cpus;
};

/* A slot is emptied only a grace period after the last row let go of it. */
extern const struct tstat_value __rcu *tstat_slots[TSTAT_NR_SLOTS];
/* The thresholds among them once more, and U64_MAX for slot 0, which is none. */
extern u64 tstat_thresholds[TSTAT_NR_SLOTS];

/* A row's split or filter, or NULL if that is off. */
static __always_inline const struct tstat_value *tstat_value_of(u32 settings,
								enum tstat_setting setting)
{
	return rcu_dereference_raw(tstat_slots[TSTAT_SLOT(settings, setting)]);
}

static __always_inline bool tstat_crosses_threshold(u32 settings, u64 ns)
{
	return ns > tstat_thresholds[TSTAT_SLOT(settings, TSTAT_THRESHOLD)];
}

/* Whether threshold @a keeps any event that @b does not. Either may be NULL. */
static inline bool tstat_catches_more(const struct tstat_value *a, const struct tstat_value *b)
{
	return a && (!b || a->ns < b->ns || (b->only_stalls && !a->only_stalls));
}

/* Replaces all but the identity in a settings word. */
static inline void tstat_set_settings(u32 *word, u32 ruled)
{
	u32 settings = (*word & TSTAT_IDENTITY) | ruled;

	if (*word == settings)
		return;
	/* Pairs with the acquire in tstat_load_settings(). */
	smp_store_release(word, settings);
}

static __always_inline u32 tstat_load_settings(const u32 *word)
{
	/* Pairs with the release in tstat_set_settings(): the values and the row are ready. */
	return smp_load_acquire(word);
}

#endif /* _LATENCY_CORE_SETTINGS_H */
