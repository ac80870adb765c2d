/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Internals of latency statistics. Data flows one way:
 *
 *	source -> row -> tally -> snapshot -> procfs
 *
 * The concurrency rule: the record path runs with preemption off, which makes it
 * an RCU reader, and reads a row's settings once, inside that section. All else
 * holds tstat_lock(). To take something away from the record path, change the
 * settings, wait for a grace period, and keep the lock until it is gone.
 */
#ifndef _KERNEL_LATENCY_H
#define _KERNEL_LATENCY_H

#include <linux/codetag_time_stats.h>
#include <linux/latency_tally.h>

#include "text.h"

struct module;

/*
 * The rest of code_tag_row.settings. Each upper byte is the slot of the rule that
 * gives the row a setting, or 0 if that setting is off.
 */
#define TSTAT_RESETTING		0x40
#define TSTAT_GONE		0x80	/* its module is leaving; implies CODE_TAG_OFF */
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

#define TSTAT_FIRST_KEYED	CODE_TAG_SLEEP
#define TSTAT_ALL_KINDS		(BIT(CODE_TAG_NR_KINDS) - 1)
#define TSTAT_KEYED_KINDS	(TSTAT_ALL_KINDS & ~(BIT(TSTAT_FIRST_KEYED) - 1))

#define for_each_keyed_kind(kind)	\
	for (kind = TSTAT_FIRST_KEYED; kind < CODE_TAG_NR_KINDS; kind++)

static inline enum code_tag_kind tstat_row_kind(const struct code_tag_row *row)
{
	return READ_ONCE(row->settings) & CODE_TAG_KIND_MASK;
}

/* A keyed row belongs to a stack, an address or a class, and not to a tag. */
static inline bool tstat_row_is_keyed(const struct code_tag_row *row)
{
	return tstat_row_kind(row) >= TSTAT_FIRST_KEYED;
}

static inline struct code_tag_site *tstat_row_site(const struct code_tag_row *row)
{
	return container_of(row, struct code_tag_site, row);
}

/* The kind of a sleep in task state @state; for a running task, isleep. */
static inline enum code_tag_kind tstat_sleep_kind(unsigned int state)
{
	return state & (TASK_UNINTERRUPTIBLE | TASK_RTLOCK_WAIT) && !(state & TASK_NOLOAD) ?
	       CODE_TAG_SLEEP : CODE_TAG_ISLEEP;
}

typedef void tstat_row_fn(struct code_tag_row *row, void *arg);

/* core.c */
enum tstat_counter {
	TSTAT_RESETS,
	TSTAT_OUTLIERS,
	TSTAT_FILTERED,
	TSTAT_PARTS_EVICTED,
	TSTAT_SLEEPS_UNTAGGED,
	TSTAT_LOST_NEGATIVE,
	TSTAT_LOST_UNBUCKETED,
	TSTAT_LOST_RESET,
	TSTAT_LOST_WORST,
	TSTAT_LOST_ROWS,
	TSTAT_LOST_PARTS,
	TSTAT_LOST_WAITS_NESTED,
	TSTAT_LOST_WAITS_ABANDONED,
	TSTAT_LOST_OUTLIERS_OVERWRITTEN,
	TSTAT_LOST_OUTLIERS_DROPPED,
	TSTAT_LOST_OUTLIER_STACKS,
	TSTAT_LOST_TRACE,
	TSTAT_NR_COUNTERS
};

extern struct mutex tstat_mutex;
DECLARE_PER_CPU(local64_t [TSTAT_NR_COUNTERS], tstat_counters);

void tstat_lock(void);
void tstat_unlock(void);
void tstat_count(enum tstat_counter counter);
u64 tstat_counter_read(enum tstat_counter counter);

/* tstat_count() for a hot path that has preemption off. */
static __always_inline void __tstat_count(enum tstat_counter counter)
{
	local64_inc(raw_cpu_ptr(&tstat_counters[counter]));
}

/* module.c */
void tstat_watch_modules(void);

/* row.c */
u32 tstat_new_id(void);
u64 tstat_new_generation(void);
u32 tstat_row_settings(const struct code_tag_row *row);
void tstat_row_describe(struct tstat_text *out, const struct code_tag_row *row);
void tstat_row_clear(struct code_tag_row *row);
void tstat_visit_rows(tstat_row_fn *fn, void *arg);

/* sites.c */
int tstat_sites_init(void);
void tstat_sites_lock(void);
void tstat_sites_unlock(void);
void tstat_visit_sites(tstat_row_fn *fn, void *arg);
void tstat_visit_module_sites(struct module *mod, tstat_row_fn *fn);
const char *tstat_site_name(const struct code_tag_site *site);
void tstat_site_describe(struct tstat_text *out, const struct code_tag_site *site);
size_t tstat_tidy_path(char *path);

/* kinds.c */
extern const char *const tstat_kind_names[CODE_TAG_NR_KINDS];
extern u32 tstat_kind_settings[CODE_TAG_NR_KINDS];
extern u64 tstat_kind_attached[CODE_TAG_NR_KINDS];

const char *tstat_kind_missing_option(enum code_tag_kind kind);
int tstat_kinds_attach(unsigned long kinds);
void tstat_kinds_detach(unsigned long keep);

static inline bool tstat_kind_is_on(enum code_tag_kind kind)
{
	return !(READ_ONCE(tstat_kind_settings[kind]) & CODE_TAG_OFF);
}

/* Whether a source's saved stamp is set, and from the probes that are on now. */
static inline bool tstat_stamp_is_current(enum code_tag_kind kind, u64 stamp)
{
	return stamp >= READ_ONCE(tstat_kind_attached[kind]);
}

/* keyed.c */
int tstat_keyed_start(void);
struct code_tag_row *tstat_keyed_row(enum code_tag_kind kind, unsigned long key);
struct code_tag_row *tstat_keyed_row_of_sleeper(struct task_struct *task);
void tstat_keyed_describe(struct tstat_text *out, const struct code_tag_row *row);
void tstat_visit_keyed(enum code_tag_kind kind, tstat_row_fn *fn, void *arg);
void tstat_keyed_reset(enum code_tag_kind kind, u64 generation);
void tstat_keyed_forget_init(struct module *mod);
void tstat_keyed_remove_module(struct module *mod);
size_t tstat_keyed_static_size(void);

/* wait.c */
#ifdef CONFIG_CODETAG_TIME_STATS_WAITS
struct code_tag_site *tstat_wait_peek(struct task_struct *task, unsigned int slot, u64 *start);
bool __tstat_task_is_waiting(struct task_struct *task);
void tstat_waits_forget_module(struct module *mod);

/* Of the current task. Only an open-coded wait may be stale and needs a closer look. */
static inline bool tstat_task_is_waiting(struct task_struct *task)
{
	const struct code_tag_wait *waits = task->time_stats.waits;

	BUILD_BUG_ON(CODE_TAG_WAIT_SLOTS != 4);
	if (READ_ONCE(waits[0].site))
		return !waits[0].entry || __tstat_task_is_waiting(task);
	/* Only a module that leaves can change these, and it only clears them. */
	return data_race((long)waits[1].site | (long)waits[2].site | (long)waits[3].site) &&
	       __tstat_task_is_waiting(task);
}
#else
static inline struct code_tag_site *tstat_wait_peek(struct task_struct *task,
						    unsigned int slot, u64 *start)
{
	return NULL;
}

static inline bool tstat_task_is_waiting(struct task_struct *task) { return false; }
static inline void tstat_waits_forget_module(struct module *mod) { }
#endif

/* sleep.c */
#ifdef CONFIG_CODETAG_TIME_STATS_SCHED
u64 tstat_sleep_start(struct task_struct *task);
#else
static inline u64 tstat_sleep_start(struct task_struct *task) { return 0; }
#endif

/* outliers.c */
void tstat_outliers_freeze(void);
size_t tstat_outliers_static_size(void);

/* control.c */
#define TSTAT_MAX_WRITE		4096

int tstat_control_write(char *commands, size_t len);
void tstat_control_init(void);
const char *tstat_last_error(void);

/* Each renders one file, under tstat_lock(). */
void tstat_show_stats(struct tstat_text *out);
void tstat_show_histograms(struct tstat_text *out);
void tstat_show_sites(struct tstat_text *out);
void tstat_show_pending(struct tstat_text *out);
void tstat_show_outliers(struct tstat_text *out);
void tstat_show_status(struct tstat_text *out);
void tstat_show_control(struct tstat_text *out);

/* proc.c */
void tstat_proc_init(void);

#endif /* _KERNEL_LATENCY_H */
