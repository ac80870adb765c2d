/* SPDX-License-Identifier: GPL-2.0 */
/* A path in plain words. All of these append to @out. */
#ifndef CODETAG_WORDS_H
#define CODETAG_WORDS_H

#include "explain/account.h"
#include "model/reasons.h"

/* What the words are to name besides the path. */
struct mention {
	const char *on;		/* or NULL */
	bool partly;		/* most of the time is not known to have been on it */
	const char *where;	/* words for where the last task ran, or NULL */
};

/* What the end of @path did or waited for, as in "Waiting for block I/O": its one name. */
void format_reason(struct strbuf *out, const struct reasons *reasons, const struct path *path);
/* The same, and who is to blame, and what was waited on. */
void format_verdict(struct strbuf *out, const struct reasons *reasons, const struct path *path);
/* Who ended the first sleep of @cause, which has a blame, and what that task did meanwhile. */
void format_ending(struct strbuf *out, const struct reasons *reasons, const struct cause *cause);
/* As format_verdict(), or for a cause of the ledger, from the side of its victim. */
void format_cause(struct strbuf *out, const struct reasons *reasons, const struct cause *cause);
/* The same, with @object in place of its own. */
void format_cause_on(struct strbuf *out, const struct reasons *reasons, const struct cause *cause,
		     struct mention object);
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
