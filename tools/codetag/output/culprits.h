/* SPDX-License-Identifier: GPL-2.0 */
/* A row's top culprits, with their shares of its time. Nothing for a row that names none. */
#ifndef CODETAG_CULPRITS_H
#define CODETAG_CULPRITS_H

#include "model/snapshot.h"

/* A line for each, which starts with @indent. */
void print_culprits(FILE *out, const struct row *row, const char *indent);
/* Appends them on one line. */
void format_culprits(struct strbuf *out, const struct row *row);

#endif
