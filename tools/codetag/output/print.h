/* SPDX-License-Identifier: GPL-2.0 */
/* Text that several subcommands print. Remarks start with "# ". */
#ifndef CODETAG_PRINT_H
#define CODETAG_PRINT_H

#include "input/stack-finder.h"
#include "output/view.h"
#include "symbols/symbols.h"

/* Appends when the totals of @snap began. */
void format_since(struct strbuf *out, const struct snapshot *snap);
/* What time the figures cover. */
void print_window(FILE *out, const struct snapshot *snap);
/* Everything that was lost, filtered, reset or switched off. */
void print_recording_gaps(FILE *out, const struct gaps *gaps);
void print_losses(FILE *out, const struct snapshot *snap);
void print_hidden_idle(FILE *out, size_t count);
void print_more_parts(FILE *out, u64 shown, size_t count);
/* All of a view's remarks, when only the first @shown rows were printed. */
void print_remarks(FILE *out, const struct view *view, size_t shown);

void print_callsite(FILE *out, const struct callsite *at);
void print_stack(FILE *out, const char *stack);
/* The same, with the line of each frame that has an offset. */
void print_frames(FILE *out, const char *indent, const char *frames, struct symbols *symbols);
/* With offsets only if they lead to lines. */
void print_outlier_stack(FILE *out, const struct outlier *outlier, struct symbols *symbols);
void print_worst(FILE *out, const struct snapshot *snap, const struct worst_event *worst);
/* A row's figures, worst event and histogram. */
void print_row_detail(FILE *out, const struct snapshot *snap, const struct row *row, bool fine);
void print_outlier(FILE *out, const struct snapshot *snap, const struct outlier *outlier,
		   struct symbols *symbols, struct stack_finder *stacks);

/* With ~ for an estimate. */
struct label format_age(const struct pending *wait, const char *unknown);
#define PENDING_HEADER "    age     pid task            kind  callsite"
void format_pending(struct strbuf *out, const struct pending *wait, bool brief);

#endif
