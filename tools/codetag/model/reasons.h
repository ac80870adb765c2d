/* SPDX-License-Identifier: GPL-2.0 */
/* From a stack to a cause in plain words, by tables in the format of latencytop.trans. */
#ifndef CODETAG_REASONS_H
#define CODETAG_REASONS_H

#include "model/callsite.h"
#include "util/lines.h"
#include "util/map.h"

#define CAUSES_LIMIT 100000

/* A zeroed table is empty. */
struct causes {
	struct map by_function;
	struct arena arena;
};

int causes_read(struct causes *causes, struct lines *lines);
int causes_read_built_in(struct causes *causes);
/* Returns printable text, or NULL if the table knows no frame of @stack. */
const char *causes_explain(const struct causes *causes, const char *stack);
/* For the built-in table. Appends printable words for a row of any kind. */
void causes_describe(struct strbuf *out, const struct causes *causes, const struct callsite *at);
/* The same for one event. Its @stack, if not NULL, says more than the one place of a wait. */
void causes_describe_whole(struct strbuf *out, const struct causes *causes,
			   const struct callsite *at, const char *stack);
void causes_release(struct causes *causes);

#endif
