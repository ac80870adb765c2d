/* SPDX-License-Identifier: GPL-2.0 */
/* Rules and probes that last for one run. */
#ifndef CODETAG_BORROWED_RULES_H
#define CODETAG_BORROWED_RULES_H

#include "input/options.h"

/*
 * Turns a kind on, and perhaps splits it by task, until rules_return() or the
 * death of this process. No other rule is changed.
 */
int rules_borrow(const char *dir, const char *kind, bool split_by_task);
int rules_borrow_if_available(const char *dir, const char *kind);
/* The same, split by blame if the kind has one and no other split is in the way. */
int rules_borrow_blamed(const char *dir, const char *kind);
/* The ledger has the kernel watch the disks, and blame their users. An older one has none. */
int rules_borrow_ledger(const char *dir);
/* Borrows what --enable, --probe and --blame ask for. */
int rules_borrow_enabled(const struct options *opts);
void rules_return(void);

#endif
