/* SPDX-License-Identifier: GPL-2.0 */
/* A function of a program, by any of the names that people know it by. */
#ifndef CODETAG_FUNCTIONS_H
#define CODETAG_FUNCTIONS_H

#include "probes/program.h"

/* The addresses of a function, and of the copies that the compiler has specialised. */
struct entries {
	u64 *addresses;
	size_t count;
};

/* @name may end in @VERSION or in @SOURCE.c. */
int function_find(struct program *program, const char *name, struct entries *entries);

#endif
