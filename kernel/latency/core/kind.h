/* SPDX-License-Identifier: GPL-2.0 */
/* The descriptor through which a source of events makes itself known to the core. */
#ifndef _LATENCY_CORE_KIND_H
#define _LATENCY_CORE_KIND_H

#include <linux/codetag_time_stats.h>

#include "../host/build.h"
#include "../host/tracepoint.h"

struct module;
struct seq_buf;
struct tstat_blame;
struct tstat_callsite;
struct tstat_event;
struct tstat_off_cpu;
struct tstat_per_task;
struct tstat_stack;

#define TSTAT_MAX_KINDS		24
#define TSTAT_MAX_TARGETS	64

/**
 * struct tstat_probes - what feeds one or more kinds, in place while any of them needs it
 * @check: optional; called once. Returns what this kernel lacks for them, as a kind's @needs.
 * @attach: optional; called before the tracepoints are attached. It may name what
 *	    failed in its argument.
 * @detach: optional; undoes that, a grace period after the last probe ran
 * @tracepoints: optional; ends in an empty entry
 * @per_task: optional; the state that they keep in each task
 * @needs: what this kernel lacks for them, so that they are never attached; or empty
 * @since: the stamp from which all of it has been in place, or else 0
 */
struct tstat_probes {
	const char *(*check)(void);
	int (*attach)(const char **failed);
	void (*detach)(void);
	const struct tstat_tracepoint *tracepoints;
	struct tstat_per_task *per_task;
	char needs[80];
	u64 since;
	/* private: */
	bool needed;
	bool checked;
};

enum tstat_kind_flags {
	TSTAT_TAGGED = BIT(0),		/* its rows are tags, of type @tag */
	TSTAT_DEFAULT_ON = BIT(1),	/* and its probes stay, so that on and off patch nothing */
	TSTAT_BLAME_IS_FREE = BIT(2),	/* @blame works without the probes for blame */
	TSTAT_FEEDS_LEDGER = BIT(3),	/* the ledger needs its probes, even while it is off */
	TSTAT_OF_PROGRAMS = BIT(4),	/* its rows are those of program_rows.h */
	TSTAT_ENCLOSES = BIT(5),	/* an event may hold any number of its task's waits */
	TSTAT_SECOND_IS_EXTRA = BIT(6),	/* it can do without the second of its @probes */
	TSTAT_IS_A_WAIT = BIT(7),	/* its events are for codetag:latency_wait */
};

/**
 * struct tstat_kind - a kind of event
 * @name: as the files show it
 * @needs: what this kernel lacks for it, to follow "a kernel built with"; else NULL.
 *	   What its probes lack is added when it is registered.
 * @flags: of enum tstat_kind_flags
 * @tag: see there
 * @probes: what has to be attached while it is on
 * @reduce: optional; makes the key of a row out of an event's, if many events'
 *	    keys read the same. It is called once for each.
 * @describe: fills in a callsite from a row's key, with any text in @scratch. It
 *	      works in any context. A word of a key is a small number, text, or an
 *	      address as in stack.h.
 * @blame: optional; returns who is to blame for an event, in @room or elsewhere, or NULL
 * @held: for a kind whose events mostly wait for work; returns why one was held up, or NULL
 * @off_cpu: a bit for each enum tstat_off_cpu_type that @got_cpu wants
 * @got_cpu: called when a task gets a CPU again
 * @switched: optional; told whether it is on, after each change of the rules
 * @add_target: for a kind that "probe NAME" drives; explains a failure in @error
 * @remove_target: undoes one call of that
 * @module_changed: optional; a module has become live, or is going
 * @count_lost: optional; counts the losses that the source can only poll for
 * @keep_actors: for a kind that holds the numbers of actors; see tstat_actor_keep()
 * @index: its bit in a set of kinds
 * @common: settings that all of its rows share, to spare an event the search for its row
 * @since: when it was turned on. An older stamp has missed something. U64_MAX while
 *	   it is off, and never 0, so that one comparison also rejects "no stamp".
 * @identity: what sets its events' keys apart from those of other kinds
 * @entries: how many of the keyed table's are its own
 * @other: the row for events that find no room there
 */
struct tstat_kind {
	const char *name;
	const char *needs;
	unsigned int flags;
	enum code_tag_kind tag;
	struct tstat_probes *probes[2];
	void (*reduce)(struct tstat_stack *key);
	void (*describe)(struct tstat_callsite *callsite, const unsigned long *key,
			 unsigned int len, struct seq_buf *scratch);
	const struct tstat_blame *(*blame)(const struct tstat_event *event,
					   struct tstat_blame *room);
	const char *(*held)(const struct tstat_event *event);
	unsigned int off_cpu;
	void (*got_cpu)(struct tstat_off_cpu *stay);
	void (*switched)(bool on);
	int (*add_target)(const char *name, struct seq_buf *error);
	void (*remove_target)(const char *name);
	void (*module_changed)(struct module *mod, bool going);
	void (*count_lost)(void);
	void (*keep_actors)(void);

	/* The rest is the core's. */
	unsigned int index;
	u32 common;
	u64 since;
	unsigned long identity;
	atomic_t entries ____cacheline_aligned;
	struct code_tag_row other;
};

/* A stay off the CPU, as the kinds that tile it tell them apart. */
enum tstat_off_cpu_type {
	TSTAT_OFF_CPU_SLEEP,
	TSTAT_OFF_CPU_ISLEEP,
	TSTAT_OFF_CPU_RUNNABLE,
	/*
	 * A stay may be one of these too: if memory.high made the task sleep, or it lacked
	 * quota. Their kinds see it after those of its own type.
	 */
	TSTAT_OFF_CPU_PENALTY,
	TSTAT_OFF_CPU_THROTTLED,
	TSTAT_NR_OFF_CPU_TYPES
};

/* In the order of their registration, and ending in NULL. */
extern struct tstat_kind *tstat_kinds[TSTAT_MAX_KINDS + 1];
extern struct tstat_kind *tstat_tag_kinds[CODE_TAG_NONE];
/* For each type of stay, the kinds that are on and want it. */
extern unsigned long tstat_off_cpu_kinds[TSTAT_NR_OFF_CPU_TYPES];

#define for_each_kind(kind)	\
	for (kind = tstat_kinds[0]; kind; kind = tstat_kinds[kind->index + 1])

static __always_inline bool tstat_kind_is_on(const struct tstat_kind *kind)
{
	return !(READ_ONCE(kind->common) & CODE_TAG_OFF);
}

/* Whether a source's saved stamp is set, and from the time since the kind is on. */
static __always_inline bool tstat_stamp_is_current(const struct tstat_kind *kind, u64 stamp)
{
	return stamp >= READ_ONCE(kind->since);
}

void tstat_kind_register(struct tstat_kind *kind);
void tstat_blame_register(struct tstat_probes *const *probes);
int tstat_kinds_attach(unsigned long kinds, bool blame, struct seq_buf *error);
void tstat_kinds_detach(unsigned long keep, bool blame);

#endif /* _LATENCY_CORE_KIND_H */
