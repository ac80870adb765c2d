/* SPDX-License-Identifier: GPL-2.0 */
/* Whether the code that a rule names is in the running kernel. */
#ifndef CODETAG_ABSENT_CODE_H
#define CODETAG_ABSENT_CODE_H

#include "model/selector.h"

/* With a kind, func and module also reach the rows that have no site. */
bool selector_reaches_a_row(const struct selector *selector, const struct snapshot *snap);

/* These two say false where they cannot tell. */
bool module_is_absent(const char *dir, const char *glob);
bool selector_names_absent_code(const char *dir, struct selector *selector);

#endif
