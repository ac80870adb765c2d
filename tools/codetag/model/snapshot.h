/* SPDX-License-Identifier: GPL-2.0 */
/* What the files in /proc/latency held at one moment, or what changed between moments. */
#ifndef CODETAG_SNAPSHOT_H
#define CODETAG_SNAPSHOT_H

#include "model/callsite.h"
#include "model/gaps.h"
#include "model/holding.h"
#include "model/ledger.h"
#include "model/tally.h"
#include "model/user-stack.h"
#include "util/map.h"

/* The parts of a sum come and go, so they have memory of their own. */
struct part_store {
	struct arena arena;
	struct map by_key;
};

/* Rows, parts and lines of the ledger that several snapshots point to. */
struct row_pool {
	struct arena arena;
	u64 nr_users;
};

/* A pool only grows, so it is given up once it has so many times what a snapshot needs. */
#define POOL_SNAPSHOTS 3

/* A row of the table, a part of its split, or an entry of "sites". */
struct row {
	struct callsite at;
	u64 id, gen, since_ns;
	u64 row_since_ns;		/* a part's is that of its row */
	const char *threshold, *split, *filter;	/* NULL if off */
	struct tally tally;
	struct row **parts;
	size_t nr_parts;
	struct row **shares;		/* the parts that blame tasks, again by cgroup */
	size_t nr_shares;
	struct part_store *part_store;	/* in a sum of intervals */

	const char *key, *comm;		/* of a part */
	u64 tgid;
	const char *state;		/* in "sites"; NULL if off */
	const char *available;		/* of a kind in "sites": "1" or "0" */
	const char *reason;		/* why it is not, or NULL */
	void *extra;			/* for the subcommand to use */
	u64 *shared_mark;		/* in a pool: one for all uses of a line */
};

struct pending {
	struct callsite at;
	bool age_known;
	u64 age_ns, pid;
	const char *comm;
	u64 approx, frozen;	/* 1 or 0 */
	const char *lock;	/* the type of the lock that it waits for, or NULL */
	u64 owner;		/* the pid of that lock's owner, or 0 */
	const char *on, *disk;	/* as in a charge */

	/* A line of requests has the age of the oldest, and the pid and name of their owner. */
	u64 nr_requests, nr_issued;
	const char *cgroup;	/* or NULL */
};

#define HANG_NS NSEC_PER_SEC
/* Writeback keeps a slow disk's queue over a second long on purpose. */
#define HUNG_REQUEST_NS (5 * NSEC_PER_SEC)

static inline bool pending_is_io(const struct pending *wait)
{
	return kind_is_io(wait->at.kind);
}

/* A disk at work always has requests in flight, so only the old ones tell anything. */
static inline bool pending_is_held_up(const struct pending *wait)
{
	if (pending_is_io(wait))
		return wait->age_ns >= HUNG_REQUEST_NS;
	return !callsite_is_idle(&wait->at);
}

/* A wait without an age is older than the rules. */
static inline bool pending_is_hung_task(const struct pending *wait)
{
	return !pending_is_io(wait) && pending_is_held_up(wait) &&
	       (!wait->age_known || wait->age_ns >= HANG_NS);
}

/* A "cause" record: the longest stay off the CPU inside the outlier, or inside the hop before. */
struct hop {
	struct callsite at;
	u64 seq, hop, pid, duration_ns;
	const char *comm, *blame;
	const char *on, *disk;	/* as in a charge */
};

/* A "ran" record: where the tick found a task that was running. */
struct run_samples {
	const char *at;		/* as in a charge */
	u64 nr_samples, in_user, in_syscall;
	s64 syscall;
	u64 abi;
	const char *stack;	/* or NULL */
	u64 places, user_stack;	/* ids, or 0 */
};

struct outlier {
	struct callsite at;
	u64 seq, id, start_ns, duration_ns, cpu, pid, holder_pid;
	s64 prio;
	const char *comm, *stack, *end, *holder_comm, *holder_stack;
	const char *frames;	/* @stack with offsets, or NULL */
	const char *blame;	/* see blame.h, or NULL */
	const char *cgroup;	/* or NULL */
	const char *on, *disk;	/* as in a charge */
	u64 queued_ns, device_ns;	/* of an io */
	const char *label;	/* of a request, or NULL */
	u64 user_stack;		/* its id, or 0 */
	struct run_samples *runs;
	struct hop *hops;
	struct charged_time *account;	/* adds up to the duration, unless there is none */
	struct charge_site **account_sites;
	size_t nr_hops, nr_account, nr_account_sites, nr_runs;
};

/* Which build of vmlinux or of a module the symbols and offsets are of. */
struct build {
	const char *module;	/* NULL for vmlinux */
	const char *id;
	const char *release;	/* of vmlinux */
};

/* What the recorder says of a snapshot. All may be 0. */
struct recorder_note {
	u64 interval_ns;
	s64 leap_ns;		/* see ages.h */
	u64 first;		/* 1 if the recorder has just started */
	u64 missed;		/* snapshots that were dropped just before this one */
	u64 unread;		/* outliers that "status" counts, and "outliers" did not yet have */
};

/* The kernel's lost_outliers_overwritten, which is no loss as such: see overwritten.h. */
#define OVERWRITTEN "outliers_overwritten"

/* One of the lost_* counters, "filtered" or OVERWRITTEN. */
struct counter {
	const char *name;
	u64 value;
};

#define COUNTERS_LIMIT 256

/* A zeroed snapshot is empty. */
struct snapshot {
	struct arena arena;
	struct row_pool *pool;		/* or NULL */
	const char *boot_id, *last_error;
	const char *build;		/* "builtin", "module" or NULL */
	u64 probes_limit, nr_resets, nr_outliers_ever;
	u64 nr_outliers_lost;		/* since the snapshot before */
	struct recorder_note recorder;
	u64 now_ns;
	u64 oldest_row_ns, nr_events;	/* over all rows */
	u64 kind_since_ns[NR_KINDS];	/* the load or its last reset, or 0 */
	s64 wall_offset_ns;
	bool disabled;

	struct row **rows, **sites;
	struct pending *pending;
	struct outlier *outliers;
	struct outlier *longest;	/* of each row; it may be among @outliers too */
	struct counter *counters;
	struct build *builds;
	size_t nr_rows, nr_sites, nr_pending, nr_outliers, nr_longest, nr_counters, nr_builds;
	struct user_stack **user_stacks;	/* of a recording */
	size_t nr_user_stacks;
	struct ledger ledger;
	struct holding *holdings;
	size_t nr_holdings;
	const char *lines_remark;	/* see symbols_remark() */
	const struct gaps *gaps;	/* of the recordings that it is from, or NULL */

	/* The rest is for sums of intervals: see interval.h. */
	bool is_interval, around_command;
	u64 duration_ns;
	u64 nr_restarts, nr_reboots, nr_parts_merged;
	struct map index;
};

void snapshot_release(struct snapshot *snap);
/* Releases @to, and leaves @from empty. */
void snapshot_move(struct snapshot *to, struct snapshot *from);
void part_store_release(struct part_store *store);
struct row *append_row(struct arena *arena, struct row ***rows, size_t *count);
/* Appends a copy, which shares the text and the frames of @stack. */
void append_user_stack(struct snapshot *snap, const struct user_stack *stack);
/* For sort() on pointers to rows or parts: the largest total first. */
int compare_totals(const void *left, const void *right);
/* Beyond HOLDINGS_LIMIT, which the kernel's limit on rules is below, it reuses the last. */
struct holding *append_holding(struct snapshot *snap);
struct row_pool *row_pool_get(struct row_pool *pool);
void row_pool_put(struct row_pool *pool);

u64 snapshot_counter(const struct snapshot *snap, const char *name);
void snapshot_count(struct snapshot *snap, const char *name, u64 more);

/*
 * Whether @outlier is new since a snapshot that was taken at @then_ns, and had seen up to @seq.
 * The numbers start again when the module is loaded again.
 */
static inline bool outlier_is_new(const struct outlier *outlier, u64 seq, u64 then_ns)
{
	return outlier->seq > seq || add_sat(outlier->start_ns, outlier->duration_ns) > then_ns;
}

/* Counts through the outliers, and then the longest. */
static inline struct outlier *snapshot_outlier(const struct snapshot *snap, size_t nr)
{
	return nr < snap->nr_outliers ? &snap->outliers[nr] :
					&snap->longest[nr - snap->nr_outliers];
}

/* When the totals of @snap began, or 0 for boot. */
u64 snapshot_start(const struct snapshot *snap);
/* The period that the figures of @row cover. */
u64 snapshot_window(const struct snapshot *snap, const struct row *row);

static inline u64 snapshot_unix_ns(const struct snapshot *snap, u64 time_ns)
{
	return time_ns + (u64)snap->wall_offset_ns;
}

static inline bool part_is_other(const struct row *part)
{
	return streq(part->key, "other");
}

#endif
