/* SPDX-License-Identifier: GPL-2.0 */
/* What a row is called: fields until the moment that they are printed. */
#ifndef _LATENCY_CORE_CALLSITE_H
#define _LATENCY_CORE_CALLSITE_H

#include "text.h"

struct tstat_kind;

/* In the order in which they are printed. Each is NULL where it does not apply. */
enum tstat_field {
	TSTAT_FILE,
	TSTAT_SITE,	/* a stack, a symbol or a class, for a row without a file; escaped */
	TSTAT_MODULE,
	TSTAT_FUNC,
	TSTAT_NAME,
	TSTAT_VIA,
	TSTAT_TYPE,
	TSTAT_OP,
	TSTAT_HELD,
	TSTAT_UID,
	TSTAT_NR_FIELDS
};

struct tstat_callsite {
	const struct tstat_kind *kind;
	unsigned int line;
	const char *fields[TSTAT_NR_FIELDS];
};

/* Holds the fields of any callsite that is being described. */
#define TSTAT_SCRATCH_SIZE	(20 * 1024)

size_t tstat_callsite_size(const struct tstat_callsite *callsite);
struct tstat_callsite *tstat_callsite_copy(void *room, const struct tstat_callsite *callsite);
int tstat_callsite_compare(const struct tstat_callsite *a, const struct tstat_callsite *b);
void tstat_put_callsite(struct seq_buf *out, const struct tstat_callsite *callsite);
void tstat_put_callsite_fields(struct seq_buf *out, const struct tstat_callsite *callsite);

#endif /* _LATENCY_CORE_CALLSITE_H */
