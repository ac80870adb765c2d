/* SPDX-License-Identifier: GPL-2.0 */
/* From symbol+offset to file:line, by build id. A NULL struct symbols resolves nothing. */
#ifndef CODETAG_SYMBOLS_H
#define CODETAG_SYMBOLS_H

#include "model/snapshot.h"
#include "symbols/debug-info.h"

struct symbols;

/* @path is --vmlinux: a file, a folder to search, or NULL. Close it on failure too. */
int symbols_open(struct symbols **symbols, const char *path);
void symbols_close(struct symbols *symbols);
/* Learns the builds that @snap is of. Fails if --vmlinux is of another. */
int symbols_identify(struct symbols *symbols, const struct snapshot *snap);

/* The place of a frame with an offset. Its file is escaped. */
struct place symbols_locate(struct symbols *symbols, const struct frame *frame);
/* Fills in the file and the line of a callsite that is one symbol. */
void symbols_resolve(struct symbols *symbols, struct callsite *at);
/* Resolves the rows and the pending waits, and sets the snapshot's lines_remark. */
void symbols_resolve_rows(struct symbols *symbols, struct snapshot *snap);
/* Why lines were missing or are in doubt so far, or NULL. */
const char *symbols_remark(const struct symbols *symbols);

#endif
