/* SPDX-License-Identifier: GPL-2.0 */
/* Rows that are made as events come: one for each stack, address or class. */
#ifndef _LATENCY_CORE_KEYED_H
#define _LATENCY_CORE_KEYED_H

#include "../host/chain.h"
#include "row.h"

/* On the record path. The second is for a kind that does not reduce its keys. */
struct code_tag_row *tstat_keyed_find(struct tstat_kind *kind, const unsigned long *key,
				      unsigned int len);
struct code_tag_row *tstat_keyed_find_word(struct tstat_kind *kind, unsigned long key);
/* Makes the row that those did not find, or gives "other". It may look up the key's addresses. */
struct code_tag_row *tstat_keyed_add(struct tstat_kind *kind, const unsigned long *key,
				     unsigned int len);
struct code_tag_row *tstat_keyed_add_word(struct tstat_kind *kind, unsigned long key);

static __always_inline struct code_tag_row *tstat_keyed_row_of_word(struct tstat_kind *kind,
								    unsigned long key)
{
	return tstat_keyed_find_word(kind, key) ?: tstat_keyed_add_word(kind, key);
}

/* Of its key, which a row other than "other" has right before it. */
static __always_inline unsigned long tstat_keyed_last_word(const struct code_tag_row *row)
{
	return ((const u64 *)row)[-1];
}

struct tstat_kind *tstat_keyed_kind(const struct code_tag_row *row);
unsigned int tstat_keyed_key(const struct code_tag_row *row, const unsigned long **key);
const struct tstat_callsite *tstat_keyed_kept_name(const struct code_tag_row *row);
void tstat_keyed_describe(const struct code_tag_row *row, struct tstat_callsite *callsite,
			  struct seq_buf *scratch);

/* These need tstat_mutex. */
void tstat_keyed_init(void);
int tstat_keyed_start(void);
void tstat_keyed_keep_name(struct code_tag_row *row, void *unused);
struct code_tag_row *tstat_keyed_row_by_id(u32 id);
void tstat_visit_keyed(tstat_row_fn *fn, void *arg);
bool tstat_keyed_doom_module(struct module *mod);
void tstat_keyed_forget_init(struct module *mod);
struct tstat_node *tstat_keyed_remove_doomed(void);
void tstat_keyed_free(struct tstat_node *removed);

void tstat_keyed_exit(void);
extern const size_t tstat_keyed_static_size;

#endif /* _LATENCY_CORE_KEYED_H */
