// SPDX-License-Identifier: GPL-2.0
#include <linux/minmax.h>
#include <linux/string.h>

#include "../host/symbols.h"
#include "describe.h"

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

static bool look_up(unsigned long address, struct tstat_symbol *symbol)
{
	return address >= TSTAT_LEAST_ADDRESS && tstat_symbol_at(address - 1, symbol);
}

/* Unlike %pS, this never falls back to the raw address. */
static bool put_symbol(struct seq_buf *out, unsigned long address, bool with_offset,
		       struct tstat_symbol *symbol)
{
	if (!look_up(address, symbol)) {
		seq_buf_puts(out, "?");
		return false;
	}
	tstat_put_word(out, symbol->name);
	if (with_offset)
		seq_buf_printf(out, "+0x%lx", symbol->offset + 1);
	return true;
}

void tstat_put_frame(struct seq_buf *out, unsigned long address, bool with_offset)
{
	struct tstat_symbol symbol;

	if (!put_symbol(out, address, with_offset, &symbol) || !symbol.module)
		return;
	seq_buf_puts(out, "[");
	tstat_put_word(out, symbol.module);
	seq_buf_puts(out, "]");
}

void tstat_put_stack(struct seq_buf *out, const unsigned long *frames, unsigned int len,
		     bool with_offsets)
{
	unsigned int i;

	if (!len)
		seq_buf_puts(out, "?");
	for (i = 0; i < len && i < TSTAT_STACK_SHOWN; i++) {
		if (i)
			seq_buf_puts(out, ";");
		tstat_put_frame(out, READ_ONCE(frames[i]), with_offsets);
	}
}

/* The function's name in the source, without a suffix such as ".isra.0"; or NULL. */
const char *tstat_plain_name(unsigned long address, struct seq_buf *scratch)
{
	struct tstat_symbol symbol;
	size_t start = seq_buf_used(scratch);

	if (!look_up(address, &symbol))
		return NULL;
	tstat_put(scratch, symbol.name, strcspn(symbol.name, "."));
	return tstat_text_seal(scratch, start);
}

void tstat_describe_stack(struct tstat_callsite *callsite, const unsigned long *key,
			  unsigned int len, struct seq_buf *scratch)
{
	size_t start;

	callsite->fields[TSTAT_VIA] = tstat_plain_name(key[0], scratch);
	start = seq_buf_used(scratch);
	tstat_put_stack(scratch, key + 1, len - 1, false);
	callsite->fields[TSTAT_SITE] = tstat_text_seal(scratch, start);
}

static void describe_symbol(struct tstat_callsite *callsite, unsigned long address,
			    bool with_offset, struct seq_buf *scratch)
{
	struct tstat_symbol symbol;
	size_t start = seq_buf_used(scratch);
	bool found = put_symbol(scratch, address, with_offset, &symbol);

	callsite->fields[TSTAT_SITE] = tstat_text_seal(scratch, start);
	if (!found || !symbol.module)
		return;
	start = seq_buf_used(scratch);
	seq_buf_puts(scratch, symbol.module);
	callsite->fields[TSTAT_MODULE] = tstat_text_seal(scratch, start);
}

void tstat_describe_place(struct tstat_callsite *callsite, const unsigned long *key,
			  unsigned int len, struct seq_buf *scratch)
{
	describe_symbol(callsite, READ_ONCE(key[0]), true, scratch);
}

void tstat_describe_function(struct tstat_callsite *callsite, const unsigned long *key,
			     unsigned int len, struct seq_buf *scratch)
{
	describe_symbol(callsite, READ_ONCE(key[0]), false, scratch);
}
