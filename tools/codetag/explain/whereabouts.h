/* SPDX-License-Identifier: GPL-2.0 */
/* Where a cause that is "running" ran, by the tick's samples. */
#ifndef CODETAG_WHEREABOUTS_H
#define CODETAG_WHEREABOUTS_H

#include "explain/account.h"

struct json_object;

/* All of these give nothing for causes that have too few samples. */

/* Appends the main place of @causes, as in ", in the system call fork". */
void format_whereabouts(struct strbuf *out, const struct cause_list *causes);
/* A line for each place that has a fair share. */
void print_whereabouts(FILE *out, int indent, const struct cause_list *causes);
/* Adds the object "ran". */
void put_whereabouts(struct json_object *object, const struct cause_list *causes);

#endif
