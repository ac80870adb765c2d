/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A return probe replaces the return address, and the kernel expects calls to end in order.
 * An unwinder or a second stack then kills the program.
 */
#ifndef CODETAG_RETURN_PROBE_H
#define CODETAG_RETURN_PROBE_H

#include "probes/program.h"

/* Fails with the reason unless all the code that can run in the program is known to bear one. */
int return_probe_check(struct program *program);

#endif
