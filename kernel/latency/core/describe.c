// SPDX-License-Identifier: GPL-2.0
#include <linux/string.h>

#include "../host/symbols.h"
#include "describe.h"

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
