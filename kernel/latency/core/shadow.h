/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A shadow tallies the events of a row once more, under other settings. That gives each
 * watcher what its own rules ask for, and leaves the row to the one that came first.
 */
#ifndef _LATENCY_CORE_SHADOW_H
#define _LATENCY_CORE_SHADOW_H

#include "../host/chain.h"
#include "row.h"
#include "settings.h"

/* Stands in for a watcher: the events of a row split by blame, by their culprit's cgroup. */
#define TSTAT_SHARES	0

/**
 * struct tstat_shadow - see above
 * @node: in its chain
 * @of: the row
 * @watcher: the id of a holder of rules, or TSTAT_SHARES
 * @tallies: the watcher reads @row and not @of. It stays set, so that its counts go on.
 * @row: the watcher's settings, and its events
 */
struct tstat_shadow {
	struct tstat_node node;
	struct code_tag_row *of;
	u64 watcher;
	bool tallies;
	struct code_tag_row row;
};

/* The holders of the rules in force, oldest first. */
struct tstat_watchers {
	unsigned int count;
	u64 ids[TSTAT_MAX_RULES];
};

extern const struct tstat_watchers __rcu *tstat_watchers;
/* Gives a watcher's shadow its settings and @tallies. It runs on the record path too. */
extern void (*tstat_shadow_policy)(struct tstat_shadow *shadow);

/* With preemption off, or under tstat_mutex. The second may fail, and counts that. */
struct tstat_shadow *tstat_shadow_find(const struct code_tag_row *row, u64 watcher);
struct tstat_shadow *tstat_shadow_get(struct code_tag_row *row, u64 watcher);

/* These need tstat_mutex. */
int tstat_shadows_start(void);
/* @fn gets each one's own row. */
void tstat_visit_shadows(tstat_row_fn *fn, void *arg);
struct tstat_node *tstat_shadows_remove_doomed(void);
void tstat_shadows_free(struct tstat_node *removed);

void tstat_shadows_exit(void);
extern const size_t tstat_shadows_static_size;

#endif /* _LATENCY_CORE_SHADOW_H */
