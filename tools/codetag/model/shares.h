/* SPDX-License-Identifier: GPL-2.0 */
/* Blame without task names: a row's shares stand in for the parts that name tasks. */
#ifndef CODETAG_SHARES_H
#define CODETAG_SHARES_H

#include "model/snapshot.h"

/*
 * @row, with cgroups in place of tasks and work functions. What the shares do not
 * cover is the part blame:task. The result points into @row and @arena.
 */
const struct row *row_without_names(struct arena *arena, const struct row *row);

/*
 * Gives their shares to the rows of @change, which is the one interval from @before
 * to @after. They live in @storage, which starts zeroed.
 */
void shares_of_interval(struct snapshot *change, struct snapshot *storage,
			const struct snapshot *before, const struct snapshot *after);

#endif
