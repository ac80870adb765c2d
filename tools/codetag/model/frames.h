/* SPDX-License-Identifier: GPL-2.0 */
/* The frames of a stack, and which of them are worth showing where there is room for few. */
#ifndef CODETAG_FRAMES_H
#define CODETAG_FRAMES_H

#include "util/util.h"

/* One frame of a stack, or a lone symbol. The text is not terminated. */
struct frame {
	const char *symbol, *module;
	size_t symbol_len;	/* without any +0xoff */
	size_t module_len;
	size_t len;		/* of the whole frame */
};

/* Steps through a stack, innermost frame first. */
bool next_frame(const char **stack, struct frame *frame);
/* The length of the symbol without the compiler's suffixes, such as .isra.0 and .cold. */
size_t frame_source_name_len(const struct frame *frame);
bool frame_is_in(const struct frame *frame, const char *function);

/* Globs for the functions that wait on anybody's behalf, less leading underscores; then NULL. */
extern const char *const means_of_waiting[];

/* @stack from the first frame that is no part of the kernel's means of waiting. May be empty. */
const char *stack_from_caller(const char *stack);
/* The same with one frame more: the function that this caller called to wait. */
const char *stack_from_wait(const char *stack);

#endif
