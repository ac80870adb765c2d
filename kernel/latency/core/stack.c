// SPDX-License-Identifier: GPL-2.0
/*
 * Takes stacks and turns addresses into text. Every address here is a return
 * address, or one past a function's start: it belongs to the byte before it.
 */
#include <linux/kallsyms.h>
#include <linux/minmax.h>
#include <linux/module.h>
#include <linux/sched/debug.h>
#include <linux/stacktrace.h>
#include <linux/string.h>
#include <asm/sections.h>

#include "stack.h"

/* Stands for every frame that has no symbol. */
#define UNKNOWN_FRAME	1UL

#if defined(CONFIG_X86) && defined(CONFIG_UNWINDER_FRAME_POINTER)
static bool add_nmi_frame(void *arg, unsigned long address)
{
	struct tstat_stack *stack = arg;
	unsigned long inner = stack->len ? stack->frames[stack->len - 1] : 0;

	stack->frames[stack->len++] = address;
	return stack->len < TSTAT_STACK_DEPTH && !(inner >= (unsigned long)__entry_text_start &&
						   inner < (unsigned long)__entry_text_end);
}

/*
 * An NMI may land in a context switch, on a stack that is not yet the current
 * task's, and this unwinder then logs a warning. So stop where the NMI came in.
 */
static unsigned int save_frames(struct tstat_stack *stack)
{
	if (!in_nmi())
		return stack_trace_save(stack->frames, TSTAT_STACK_DEPTH, 0);
	stack->len = 0;
	arch_stack_walk(add_nmi_frame, stack, current, NULL);
	return stack->len;
}
#else
static unsigned int save_frames(struct tstat_stack *stack)
{
	return stack_trace_save(stack->frames, TSTAT_STACK_DEPTH, 0);
}
#endif

/* Leaves out the frames of the record path, which lie before @first. */
void tstat_stack_of_current(struct tstat_stack *stack, unsigned long first)
{
	unsigned int len = save_frames(stack), skip = 0;

	while (skip < len && stack->frames[skip] != first)
		skip++;
	if (skip == len)
		skip = 0;
	stack->len = len - skip;
	memmove(stack->frames, stack->frames + skip, stack->len * sizeof(*stack->frames));
}

/* Of a task that is not running, without the scheduler's frames. */
void tstat_stack_of_task(struct tstat_stack *stack, struct task_struct *task)
{
	unsigned int i, len = stack_trace_save_tsk(task, stack->frames, TSTAT_STACK_DEPTH, 0);

	stack->len = len;
	if (IS_ENABLED(CONFIG_ARCH_STACKWALK))
		return;

	/* The older walkers may leave them in, and UML's starts in __switch_to(). */
	for (i = IS_ENABLED(CONFIG_UML), stack->len = 0; i < len; i++)
		if (!in_sched_functions(stack->frames[i]))
			stack->frames[stack->len++] = stack->frames[i];
}

/* Reduces a sleeper's stack to what its text shows, so that equal text is equal. */
void tstat_stack_to_functions(struct tstat_stack *to, const unsigned long *frames,
			      unsigned int len)
{
	unsigned long size, offset;
	unsigned int i;

	for (i = 0, to->len = 0; i < len && to->len < TSTAT_STACK_SHOWN; i++) {
		if (in_sched_functions(frames[i]))
			continue;
		if (kallsyms_lookup_size_offset(frames[i] - 1, &size, &offset))
			to->frames[to->len++] = frames[i] - offset;
		else
			to->frames[to->len++] = UNKNOWN_FRAME;
	}
}

/* Unlike %pS, this never falls back to the raw address. */
void tstat_put_symbol(struct tstat_text *out, unsigned long address, unsigned int style)
{
	char buf[KSYM_NAME_LEN], module[MODULE_NAME_LEN], *owner = NULL;
	const char *name = NULL;
	unsigned long size, offset;

	/* The module may leave as soon as preemption is back on. */
	preempt_disable_notrace();
	if (address > UNKNOWN_FRAME)
		name = kallsyms_lookup(address - 1, &size, &offset, &owner, buf);
	strscpy(module, name && owner ? owner : "");
	preempt_enable_notrace();
	if (!name) {
		tstat_puts(out, "?");
		return;
	}

	tstat_put_word(out, name);
	if (style & TSTAT_SYMBOL_OFFSET)
		tstat_printf(out, "+0x%lx", offset + 1);
	if (module[0]) {
		tstat_puts(out, style & TSTAT_SYMBOL_SPACED ? " [" : "[");
		tstat_put_word(out, module);
		tstat_puts(out, "]");
	}
}

void tstat_put_stack(struct tstat_text *out, const unsigned long *frames, unsigned int len)
{
	unsigned int i;

	if (!len)
		tstat_puts(out, "?");
	for (i = 0; i < min(len, TSTAT_STACK_SHOWN); i++) {
		if (i)
			tstat_puts(out, ";");
		tstat_put_symbol(out, READ_ONCE(frames[i]), 0);
	}
}
