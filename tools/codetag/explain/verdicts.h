/* SPDX-License-Identifier: GPL-2.0 */
/* Sums the causes that come to the same words. */
#ifndef CODETAG_VERDICTS_H
#define CODETAG_VERDICTS_H

#include "explain/words.h"

struct verdict {
	const char *text;
	const struct cause *shown;	/* by verdicts_of_causes(): whose words those are */
	struct cause_list causes;
};

struct verdicts {
	struct verdict **list;
	size_t count;
	struct arena arena;
};

/* The largest comes first. The caller releases the arena. */
struct verdicts verdicts_gather(const struct reasons *reasons, const struct cause_list *causes,
				typeof(format_cause) *format);
/*
 * The same by the words of format_cause(), whatever the objects. Of the ledger's causes, those of
 * one disk and culprit are joined too, by whichever waits they got there.
 */
struct verdicts verdicts_of_causes(const struct reasons *reasons, const struct cause_list *causes);
/* Appends a key for that disk and culprit. Returns false for any other cause. */
bool format_disk_party(struct strbuf *key, const struct cause *cause);
/* One line for @causes, which have the largest first. Returns the one whose words it has. */
const struct cause *format_causes(struct strbuf *out, const struct reasons *reasons,
				  const struct cause_list *causes);
/* As format_cause(), and where it ran. */
void format_one_cause(struct strbuf *out, const struct reasons *reasons, struct cause *cause);
/* The time of those @causes that have the steps of @path. */
u64 time_of_steps(const struct cause_list *causes, const struct path *path);

#endif
