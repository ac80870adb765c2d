/* SPDX-License-Identifier: GPL-2.0 */
/* User stacks and labels, as people read them. A NULL stack gives nothing. */
#ifndef CODETAG_OUTPUT_USER_STACKS_H
#define CODETAG_OUTPUT_USER_STACKS_H

#include "model/snapshot.h"

#define USER_FRAMES_SHOWN 8

struct json_object;

/*
 * A line that says whose it is and when it was taken, and under that up to @most of the program's
 * own frames. Or one line that says why there are none.
 */
void print_user_stack(FILE *out, int indent, const struct user_stack *stack, u64 most);
/* The same, for free(). */
char *user_stack_text(const struct user_stack *stack);
void print_label(FILE *out, const struct outlier *outlier);
/* Appends the program's own frames, outermost first, each with a ';' after it. */
void fold_user_stack(struct strbuf *out, const struct user_stack *stack);

/* Adds what print_user_stack() gives to the array "user_stacks". */
void put_user_stack_text(struct json_object *object, const struct user_stack *stack);

#endif
