// SPDX-License-Identifier: GPL-2.0
/* Cuts stacks down to the frames that matter. */
#include <linux/minmax.h>
#include <linux/string.h>

#include "../host/symbols.h"
#include "walk.h"

/* Leaves out the frames of the record path, which lie before @first. */
void tstat_stack_of_current(struct tstat_stack *stack, unsigned long first)
{
	unsigned int skip = 0;

	tstat_walk_current(stack, TSTAT_STACK_DEPTH);
	while (skip < stack->len && stack->frames[skip] != first)
		skip++;
	if (skip == stack->len)
		return;
	stack->len -= skip;
	memmove(stack->frames, stack->frames + skip, stack->len * sizeof(*stack->frames));
}

/* Returns the outermost of the frames that it drops, or 0. */
unsigned long tstat_stack_drop_scheduler(struct tstat_stack *stack)
{
	unsigned int i, kept = 0;
	unsigned long via = 0;

	for (i = 0; i < stack->len; i++) {
		if (tstat_in_scheduler(stack->frames[i]))
			via = stack->frames[i];
		else
			stack->frames[kept++] = stack->frames[i];
	}
	stack->len = kept;
	return via;
}

static unsigned long without_offset(unsigned long address)
{
	unsigned long start = address ? tstat_function_start(address - 1) : 0;

	return start ? start + 1 : 0;
}

/* Reduces a sleeper's stack to what its text shows, so that equal text is equal. */
void tstat_stack_to_key(struct tstat_stack *stack)
{
	unsigned long via = tstat_stack_drop_scheduler(stack);
	unsigned int i = min_t(unsigned int, stack->len, TSTAT_STACK_SHOWN);

	for (stack->len = i + 1; i; i--)
		stack->frames[i] = without_offset(stack->frames[i - 1]);
	stack->frames[0] = without_offset(via);
}
