/* SPDX-License-Identifier: GPL-2.0 */
/* Sums the causes that come to the same words. */
#ifndef CODETAG_VERDICTS_H
#define CODETAG_VERDICTS_H

#include "explain/words.h"

struct verdict {
	const char *text;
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

#endif
