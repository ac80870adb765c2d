/* SPDX-License-Identifier: GPL-2.0 */
/* Whether the code that a rule names is in the running kernel. */
#ifndef CODETAG_ABSENT_CODE_H
#define CODETAG_ABSENT_CODE_H

#include "model/selector.h"

/* With a kind, func and module also reach the rows that have no site. */
bool selector_reaches_a_row(const struct selector *selector, const struct snapshot *snap);

/* Its func and module are then not the kernel's, and it has no row until a program has run. */
static inline bool selector_is_for_programs(const struct selector *selector)
{
	const char *kind = selector->values[SELECT_KIND];

	return kind && kinds_matching(kind) == kinds_matching("request");
}

/* These two say false where they cannot tell. */
bool module_is_absent(const char *dir, const char *glob);
bool selector_names_absent_code(const char *dir, struct selector *selector);

#endif
