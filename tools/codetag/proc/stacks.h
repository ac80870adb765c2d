/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Kernel stacks from /proc/PID/stack, which root may read. That file waits for a
 * task that is stuck in exec, and only SIGKILL ends the wait. So a child reads it.
 */
#ifndef CODETAG_STACKS_H
#define CODETAG_STACKS_H

#include <sys/types.h>

#include "util/strbuf.h"

/* A zeroed reader is ready. */
struct stack_reader {
	pid_t child;
	int socket;
};

/* Appends the stack as the kernel's tables have it, or nothing if it cannot be had. */
void stack_read(struct stack_reader *reader, int pid, struct strbuf *frames, bool with_offsets);
void stack_reader_stop(struct stack_reader *reader);

#endif
