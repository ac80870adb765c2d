/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Undoes our changes to the system however we end, by SIGKILL too. For that it
 * is a process of its own, which acts when our socket to it closes.
 */
#ifndef CODETAG_GUARD_H
#define CODETAG_GUARD_H

#include "util/util.h"

/*
 * The guard will call @undo, which may fail(). The first call forks, so it must
 * come before run_prepare() and before opening what @undo needs to be closed.
 */
int guard_add(int (*undo)(const char *path, const char *text), const char *path, const char *text);
/* Undoes everything now, and waits for that. */
void guard_finish(void);

#endif
