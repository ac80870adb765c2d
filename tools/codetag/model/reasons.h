/* SPDX-License-Identifier: GPL-2.0 */
/* From a stack to a reason in plain words, by tables in the format of latencytop.trans. */
#ifndef CODETAG_REASONS_H
#define CODETAG_REASONS_H

#include "model/callsite.h"
#include "util/lines.h"
#include "util/map.h"

#define REASONS_LIMIT 100000

/* A zeroed table is empty. */
struct reasons {
	struct map by_function;
	struct arena arena;
};

int reasons_read(struct reasons *reasons, struct lines *lines);
int reasons_read_built_in(struct reasons *reasons);
/* Returns printable text, or NULL if the table knows no frame of @stack. */
const char *reasons_explain(const struct reasons *reasons, const char *stack);
/* For the built-in table. Appends printable words for a row of any kind. */
void reasons_describe(struct strbuf *out, const struct reasons *reasons, const struct callsite *at);
void reasons_release(struct reasons *reasons);

#endif
