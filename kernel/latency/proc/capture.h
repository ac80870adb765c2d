/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A copy of the state at one moment, which owes nothing to rows, rules or modules.
 * The reader provides the memory, a worker fills it under the lock, and the reader
 * then sorts and prints at its own pace.
 */
#ifndef _LATENCY_PROC_CAPTURE_H
#define _LATENCY_PROC_CAPTURE_H

#include <linux/latency_tally.h>

#include "../control/watchers.h"
#include "../core/mutex.h"
#include "../outliers/store.h"
#include "marks.h"

enum tstat_content {
	TSTAT_CAPTURE_ROWS,		/* those with events, each with its parts summed up */
	TSTAT_CAPTURE_PARTS,		/* the same, with the parts apart */
	TSTAT_CAPTURE_CHANGES,		/* of those, the ones that have changed */
	TSTAT_CAPTURE_SITES,		/* all tags, without their events */
	TSTAT_CAPTURE_OUTLIERS,
	TSTAT_CAPTURE_LEDGER,		/* as text */
	TSTAT_NR_CONTENTS
};

/* Chains what is captured, latest first. */
struct tstat_item {
	struct tstat_item *next;
};

struct tstat_items {
	struct tstat_item *first;
	size_t count;
};

/* The fields are those of struct tstat_part. */
struct tstat_part_copy {
	struct tstat_item item;
	u64 id;
	u64 born;
	u64 since;
	pid_t tgid;
	char comm[TASK_COMM_LEN + 1];
	const char *label;
	struct latency_packed *tally;
};

struct tstat_row_copy {
	struct tstat_item item;
	struct tstat_callsite *callsite;
	u32 id;
	u32 settings;
	u64 since;
	struct latency_packed *tally;
	struct tstat_items parts;
	struct tstat_items shares;
};

struct tstat_outlier_copy {
	struct tstat_item item;
	struct tstat_outlier_text outlier;
};

/**
 * struct tstat_capture - see above
 * @items: rows or outliers, by the content that was asked for
 * @text: for a content that has no items
 * @marks: of all rows that have events, for TSTAT_CAPTURE_CHANGES
 * @rules: those in force
 * @slots: the rule behind each slot of a settings word
 * @kinds: the settings of each kind's rows that no rule picks by their symbols
 * @boot_id: as in /proc/sys/kernel/random/
 * @now: CLOCK_MONOTONIC at that moment
 */
struct tstat_capture {
	struct tstat_items items;
	struct seq_buf text;
	struct tstat_marks *marks;
	struct tstat_rules rules;
	const struct tstat_rule *slots[TSTAT_NR_SLOTS];
	u32 kinds[TSTAT_MAX_KINDS];
	const char *boot_id;
	u64 now;
	/* private: */
	struct tstat_request request;
	enum tstat_content content;
	struct tstat_reader reader;
	u64 watcher;
	struct tstat_marks *before;
	size_t nr_used;
	struct latency_summary sum;
	bool full;
	size_t used;
	size_t size;
	u64 room[];
};

struct tstat_capture *tstat_capture(enum tstat_content content);
struct tstat_capture *tstat_capture_changes(const struct tstat_marks *before);
void tstat_capture_put(struct tstat_capture *capture);

/* The room to try first. It falls slowly, since changes come in bursts and a retry is dear. */
static inline void tstat_note_size(size_t *usual, size_t size)
{
	WRITE_ONCE(*usual, max(size, READ_ONCE(*usual) / 4 * 3));
}

/* Returns a sorted array for kvfree(), or NULL if memory ran out. */
void *tstat_items_sort(const struct tstat_items *items, cmp_func_t compare);

DEFINE_FREE(tstat_capture, struct tstat_capture *, tstat_capture_put(_T))

static inline const struct tstat_rule *tstat_rule_of(const struct tstat_capture *capture,
						     u32 settings, enum tstat_setting setting)
{
	return capture->slots[TSTAT_SLOT(settings, setting)];
}

#endif /* _LATENCY_PROC_CAPTURE_H */
