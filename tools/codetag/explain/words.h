/* SPDX-License-Identifier: GPL-2.0 */
/* A path in plain words. All of these append to @out. */
#ifndef CODETAG_WORDS_H
#define CODETAG_WORDS_H

#include "explain/account.h"
#include "model/reasons.h"

/* What the end of @path did or waited for, as in "Waiting for block I/O": its one name. */
void format_reason(struct strbuf *out, const struct reasons *reasons, const struct path *path);
/* The same, and who is to blame. */
void format_verdict(struct strbuf *out, const struct reasons *reasons, const struct path *path);
/* Who ended the first sleep of @cause, which has a blame, and what that task did meanwhile. */
void format_ending(struct strbuf *out, const struct reasons *reasons, const struct cause *cause);
/* The same as format_verdict() for a cause of the ledger, which held up the cgroup @victim. */
void format_holdup(struct strbuf *out, const struct reasons *reasons, const struct cause *cause,
		   const char *victim);
/* Whichever of those two suits @cause. */
void format_cause(struct strbuf *out, const struct reasons *reasons, const struct cause *cause);
/* The function that was called to wait, and its callers, as in "a < b < c". */
void format_calls(struct strbuf *out, const char *stack);

/* The kernel no longer knows where a hop of an outlier waited. */
static inline bool callsite_was_reset(const struct callsite *at)
{
	return streq(or_empty(at->site), "?");
}

static inline const char *step_task(const struct path *step)
{
	return step->task ? step->task->text : "?";
}

#endif
