/* SPDX-License-Identifier: GPL-2.0 */
/* The selectors of /proc/latency/control, which here also reach the symbols in stacks. */
#ifndef CODETAG_SELECTOR_H
#define CODETAG_SELECTOR_H

#include "model/glob.h"
#include "model/snapshot.h"

/* A zeroed selector matches everything. */
struct selector {
	const char *values[NR_SELECTORS];	/* not copied */
	u64 first_line, last_line;
};

bool selector_is_keyword(const char *word);
/* Tidies @value in place, and points into it. Refuses a glob that could never match. */
int selector_add(struct selector *selector, const char *keyword, char *value);
/* Checks the values, and must come before any matching. */
int selector_compile(struct selector *selector);
/* Adds and compiles the words of @text, which it cuts up and points into. */
int selector_parse(struct selector *selector, char *text);

bool selector_is_empty(const struct selector *selector);
bool kind_matches(const char *glob, const char *kind);
/* As a set: see holding.h. */
u64 kinds_matching(const char *glob);
bool selector_matches(const struct selector *selector, const struct callsite *at);
bool outlier_matches(const struct selector *selector, const struct outlier *outlier);
/* @label is as it was typed. NULL matches any outlier. */
bool outlier_has_label(const struct outlier *outlier, const char *label);

/* Appends the words for /proc/latency/control, each followed by a space. */
void selector_format(struct strbuf *out, const struct selector *selector);
void control_word(struct strbuf *out, const char *word);

#endif
