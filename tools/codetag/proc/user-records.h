/* SPDX-License-Identifier: GPL-2.0 */
/* The lines that stand for user stacks: see Documentation/recordings.rst. */
#ifndef CODETAG_USER_RECORDS_H
#define CODETAG_USER_RECORDS_H

#include "model/user-stack.h"
#include "util/arena.h"

/* These take the fields of a line, and return NULL on failure. */
struct user_stack *parse_user_stack(struct arena *arena, const char *text);
struct user_frame *parse_user_frame(struct arena *arena, const char *text);

#endif
