/* SPDX-License-Identifier: GPL-2.0 */
/* Writing to /proc/latency/control. */
#ifndef CODETAG_RULES_H
#define CODETAG_RULES_H

#include "input/options.h"

/* A failure carries the kernel's reason. */
int rules_write(const char *dir, const char *commands);

/*
 * Turns a kind on, and perhaps splits it by task, until guard_finish() or the
 * death of this process. No other rule is changed.
 */
int rules_borrow(const char *dir, const char *kind, bool split_by_task);
/* Borrows the kinds that --enable names. */
int rules_borrow_enabled(const struct options *opts);

#endif
