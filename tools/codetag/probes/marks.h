/* SPDX-License-Identifier: GPL-2.0 */
/* The USDT marks of a program, which <sys/sdt.h> lists in its notes. */
#ifndef CODETAG_MARKS_H
#define CODETAG_MARKS_H

#include "probes/program.h"

/* Whether @name is PROVIDER:START..END, or was meant to be. */
bool names_marks(const char *name);
int marks_place(struct program *program, const char *name);

#endif
