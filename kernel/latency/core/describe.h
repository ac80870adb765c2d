/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Turns addresses into text and into callsites. Every address here is a return
 * address, or one past a function's start: it belongs to the byte before it.
 */
#ifndef _LATENCY_CORE_DESCRIBE_H
#define _LATENCY_CORE_DESCRIBE_H

#include "../stack/walk.h"
#include "callsite.h"

#define TSTAT_STACK_SHOWN	32
/* Words of a key below this are numbers, and no addresses. */
#define TSTAT_LEAST_ADDRESS	4096

void tstat_stack_of_current(struct tstat_stack *stack, unsigned long first);
unsigned long tstat_stack_drop_scheduler(struct tstat_stack *stack);

/* A stack's key is the outermost of the scheduler's frames, and then those that are shown. */
void tstat_stack_to_key(struct tstat_stack *stack);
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
