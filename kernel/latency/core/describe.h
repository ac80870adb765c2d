/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Turns addresses into text and into callsites. Every address here is a return
 * address, or one past a function's start: it belongs to the byte before it.
 */
#ifndef _LATENCY_CORE_DESCRIBE_H
#define _LATENCY_CORE_DESCRIBE_H

#include "../stack/walk.h"
#include "callsite.h"

/* Words of a key below this are numbers, and no addresses. */
#define TSTAT_LEAST_ADDRESS	4096

/* Of a key that tstat_stack_to_key() has made. */
void tstat_describe_stack(struct tstat_callsite *callsite, const unsigned long *key,
			  unsigned int len, struct seq_buf *scratch);

/* Of key[0]: "symbol+0xoff [module]", and "symbol [module]". */
void tstat_describe_place(struct tstat_callsite *callsite, const unsigned long *key,
			  unsigned int len, struct seq_buf *scratch);
void tstat_describe_function(struct tstat_callsite *callsite, const unsigned long *key,
			     unsigned int len, struct seq_buf *scratch);

const char *tstat_plain_name(unsigned long address, struct seq_buf *scratch);
void tstat_put_frame(struct seq_buf *out, unsigned long address, bool with_offset);
void tstat_put_stack(struct seq_buf *out, const unsigned long *frames, unsigned int len,
		     bool with_offsets);

#endif /* _LATENCY_CORE_DESCRIBE_H */
