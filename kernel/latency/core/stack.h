/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KERNEL_LATENCY_STACK_H
#define _KERNEL_LATENCY_STACK_H

#include "text.h"

struct task_struct;

/* Frames shown, and frames taken, which include some that are then dropped. */
#define TSTAT_STACK_SHOWN	32
#define TSTAT_STACK_DEPTH	40

/**
 * struct tstat_stack - return addresses, innermost first
 * @len: how many
 * @frames: the addresses
 */
struct tstat_stack {
	unsigned int len;
	unsigned long frames[TSTAT_STACK_DEPTH];
};

void tstat_stack_of_current(struct tstat_stack *stack, unsigned long first);
void tstat_stack_of_task(struct tstat_stack *stack, struct task_struct *task);
void tstat_stack_to_functions(struct tstat_stack *to, const unsigned long *frames,
			      unsigned int len);

#define TSTAT_SYMBOL_OFFSET	0x1	/* symbol+0xoff */
#define TSTAT_SYMBOL_SPACED	0x2	/* a space before [module] */

void tstat_put_symbol(struct tstat_text *out, unsigned long address, unsigned int style);
void tstat_put_stack(struct tstat_text *out, const unsigned long *frames, unsigned int len);

#endif /* _KERNEL_LATENCY_STACK_H */
