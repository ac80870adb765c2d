/* SPDX-License-Identifier: GPL-2.0 */
/* Asks the kernel for a user stack. What it answers holds secrets, and stays in here. */
#ifndef CODETAG_ASK_STACK_H
#define CODETAG_ASK_STACK_H

#include "symbols/user-stacks.h"

#define FRAMES_VERSION_LINE "latency_frames - version: 1.0\n"

/* Of the tasks in the hangs of one snapshot, so many get a stack. */
#define HANG_STACKS 32

struct stack_question {
	/* Set by the caller, who zeroes the rest. */
	u64 id;			/* that an outlier names, or 0 for the stack that @pid has now */
	u64 pid;

	struct strbuf answer;
	const char *excuse;	/* for having none */
};

/* Whether a rule has them on. The kernel gives the stack that a task has now in any case. */
bool user_stacks_are_on(const char *dir);
/* This is quick. Returns whether there is a stack. */
bool stack_ask(struct stack_question *question, const char *dir);
/*
 * This may not be, and must follow. Appends the lines of the stack, or a lone user_stack line
 * that says why there is none. A task that just has none, such as a kernel thread, gets no line.
 */
void stack_unwind(struct stack_question *question, struct unwinder *unwinder, u64 deadline_ns,
		  struct strbuf *lines);

#endif
