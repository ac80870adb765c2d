/* SPDX-License-Identifier: GPL-2.0 */
/* A selector's value as people type it. The kernel's control/words.c agrees. */
#ifndef CODETAG_GLOB_H
#define CODETAG_GLOB_H

#include "util/util.h"

enum selector_key {
	SELECT_FILE,
	SELECT_LINE,
	SELECT_FUNC,
	SELECT_MODULE,
	SELECT_NAME,
	SELECT_KIND,
	NR_SELECTORS
};

/* These change the text in place, and return NULL or what was expected instead. */
const char *glob_unquote(char *text);
const char *glob_tidy(char *glob, enum selector_key key);

/* Cuts "foo.c:12" in two, and returns "12"; or else NULL. */
char *glob_cut_lines(char *file);

#endif
