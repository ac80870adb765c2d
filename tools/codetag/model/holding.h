/* SPDX-License-Identifier: GPL-2.0 */
/* Held rules end with their holder, and the kinds that they turned on go off. */
#ifndef CODETAG_HOLDING_H
#define CODETAG_HOLDING_H

#include "util/strbuf.h"

/* A set of kinds has this bit for kind_names[@index]. */
#define KIND_BIT(index) (1ULL << (index))

#define HOLDINGS_LIMIT 128

struct holding {
	u64 pid;
	u64 kinds;		/* that would be off without any holder */
};

/* @names are joined by commas. Those that are not known are left out. */
u64 kinds_parse(const char *names);
/* Those for which kind_has_file(). */
u64 kinds_with_file(void);
void kinds_format(struct strbuf *out, u64 kinds, const char *separator);

/* The kinds that were held at either of two moments, and by no one holder at both. */
u64 kinds_let_go(const struct holding *before, size_t nr_before, const struct holding *after,
		 size_t nr_after);

#endif
