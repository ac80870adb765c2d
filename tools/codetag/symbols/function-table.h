/* SPDX-License-Identifier: GPL-2.0 */
/* The functions that a file's symbols name. A zeroed table is empty. */
#ifndef CODETAG_FUNCTION_TABLE_H
#define CODETAG_FUNCTION_TABLE_H

#include "util/arena.h"

struct function_table {
	struct function_symbol *symbols;
	size_t count;
	bool has_all;
	struct arena names;
};

/* Adds .symtab, or else .dynsym, unless that takes more than @max_bytes. */
void function_table_add(struct function_table *table, int fd, u64 max_bytes);
/* The mangled name, without a version or a suffix such as .cold. NULL if there is none. */
const char *function_table_find(const struct function_table *table, u64 address);

#endif
