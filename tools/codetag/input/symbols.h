/* SPDX-License-Identifier: GPL-2.0 */
/* --vmlinux: from symbol+offset to file:line. A NULL struct symbols resolves nothing. */
#ifndef CODETAG_SYMBOLS_H
#define CODETAG_SYMBOLS_H

#include "model/snapshot.h"

struct symbols;

/* Gives NULL for a NULL @path. */
int symbols_open(struct symbols **symbols, const char *path);
void symbols_close(struct symbols *symbols);

/* Fills in the file and the line of a callsite that is one symbol of vmlinux. */
void symbols_resolve(struct symbols *symbols, struct callsite *at);
void symbols_resolve_rows(struct symbols *symbols, struct snapshot *snap);

#endif
