/* SPDX-License-Identifier: GPL-2.0 */
/* Which frames of a sleeper's stack are worth showing, where there is room for few. */
#ifndef CODETAG_FRAMES_H
#define CODETAG_FRAMES_H

#include "model/callsite.h"

/* @stack from the first frame that is no part of the kernel's means of waiting. May be empty. */
const char *stack_from_caller(const char *stack);
/* The same with one frame more: the function that this caller called to wait. */
const char *stack_from_wait(const char *stack);

#endif
