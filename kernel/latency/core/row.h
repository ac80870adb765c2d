/* SPDX-License-Identifier: GPL-2.0 */
/* What the rows of tags and keyed rows have in common. */
#ifndef _LATENCY_CORE_ROW_H
#define _LATENCY_CORE_ROW_H

#include "callsite.h"
#include "kind.h"

typedef void tstat_row_fn(struct code_tag_row *row, void *arg);

/* A keyed row belongs to a stack, an address or a class, and not to a tag. */
static inline bool tstat_row_is_keyed(const struct code_tag_row *row)
{
	return (READ_ONCE(row->settings) & CODE_TAG_KIND_MASK) == CODE_TAG_NONE;
}

/* The settings that the rules give a new row. For a keyed one it runs on the record path. */
extern u32 (*tstat_row_policy)(const struct code_tag_row *row);

u32 tstat_new_id(void);
u64 tstat_new_generation(void);
struct seq_buf tstat_locked_scratch(void);
void tstat_row_doom(struct code_tag_row *row, void *unused);

#endif /* _LATENCY_CORE_ROW_H */
