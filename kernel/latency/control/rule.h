/* SPDX-License-Identifier: GPL-2.0 */
/* A command, which may be kept as a rule, and the rows that it reaches. */
#ifndef _LATENCY_CONTROL_RULE_H
#define _LATENCY_CONTROL_RULE_H

#include <linux/kref.h>
#include <linux/list.h>
#include <linux/sched.h>

#include "../core/callsite.h"
#include "../core/kind.h"
#include "../core/settings.h"

enum tstat_glob {
	TSTAT_GLOB_FILE,
	TSTAT_GLOB_FUNC,
	TSTAT_GLOB_MODULE,
	TSTAT_GLOB_NAME,
	TSTAT_GLOB_KIND,
	TSTAT_NR_GLOBS
};

/**
 * struct tstat_selector - which rows a command reaches
 * @globs: each NULL unless it was given
 * @first_line: 0 unless lines were given
 * @last_line: inclusive
 * @kinds: a bit for each kind that the kind glob matches, or for all
 */
struct tstat_selector {
	char *globs[TSTAT_NR_GLOBS];
	u32 first_line;
	u32 last_line;
	unsigned long kinds;
};

/* These follow enum tstat_setting, whose values are the actions that are stored. */
enum tstat_action {
	TSTAT_FORGET = TSTAT_NR_SETTINGS,
	TSTAT_RESET,
	/* These take no selector. */
	TSTAT_ENABLE,
	TSTAT_DISABLE,
	TSTAT_DEFAULTS,
	TSTAT_LIMIT,
	TSTAT_PROBE,	/* which is stored too */
	TSTAT_UNPROBE,
	TSTAT_HOLD,
	TSTAT_LEDGER,	/* which is stored too, */
	TSTAT_USER_STACKS,	/* as is this */
};

/**
 * struct tstat_holder - the open file that a rule lasts as long as
 * @id: 0 if there is none
 * @pid: who wrote "hold" to it
 * @comm: and under which name
 */
struct tstat_holder {
	u64 id;
	pid_t pid;
	char comm[TASK_COMM_LEN];
};

/**
 * struct tstat_rule - a command. Once in force it never changes, so readers share it.
 * @link: in the list of a write's commands
 * @users: that write, the rules in force, and snapshots
 * @selector: the rows that it reaches
 * @action: an enum tstat_setting or an enum tstat_action
 * @off: it turns its setting off
 * @slot: its index in tstat_slots, if the record path needs it
 * @value: of a threshold, split or filter
 * @bytes: a memory limit
 * @target: what a probe is for
 * @holder: see there
 */
struct tstat_rule {
	struct list_head link;
	struct kref users;
	struct tstat_selector selector;
	unsigned int action;
	bool off;
	u8 slot;
	struct tstat_value value;
	u64 bytes;
	char *target;
	struct tstat_holder holder;
};

/**
 * struct tstat_subject - what a selector is tried on
 * @kind: its kind
 * @tag: its callsite, if it is a tag
 * @row: the row, if it is a keyed one. With neither, it is any row of @kind.
 */
struct tstat_subject {
	const struct tstat_kind *kind;
	const struct tstat_callsite *tag;
	const struct code_tag_row *row;
};

static inline bool tstat_is_by_cgroup(const struct tstat_value *value)
{
	return value->by == TSTAT_BY_CGROUP || value->by == TSTAT_BY_BLAME_CGROUP;
}

/* Whether it tells the rows of one kind without a file apart. */
static inline bool tstat_picks_symbols(const struct tstat_selector *selector)
{
	return selector->globs[TSTAT_GLOB_FUNC] || selector->globs[TSTAT_GLOB_MODULE];
}

/* The same for the rows of programs. */
static inline bool tstat_picks_rows(const struct tstat_selector *selector)
{
	return tstat_picks_symbols(selector) || selector->last_line ||
	       selector->globs[TSTAT_GLOB_FILE] || selector->globs[TSTAT_GLOB_NAME];
}

/* Whether @kind is the one that "probe @target" drives. */
static inline bool tstat_is_probed_by(const struct tstat_kind *kind, const char *target)
{
	return kind->add_target && !!(kind->flags & TSTAT_OF_PROGRAMS) == (*target == '/');
}

void tstat_rule_put(struct tstat_rule *rule);
bool tstat_same_selector(const struct tstat_selector *a, const struct tstat_selector *b);
bool tstat_selects(const struct tstat_selector *selector, const struct tstat_subject *subject);
bool tstat_reaches(const struct tstat_rule *rule, const struct tstat_subject *subject);

#endif /* _LATENCY_CONTROL_RULE_H */
