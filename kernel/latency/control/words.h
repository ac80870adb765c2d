/* SPDX-License-Identifier: GPL-2.0 */
/* Commands, words and values, as people type and paste them. All of it works in place. */
#ifndef _LATENCY_CONTROL_WORDS_H
#define _LATENCY_CONTROL_WORDS_H

#include "rule.h"

/* As strsep(): these return NULL when nothing is left. */
char *tstat_cut_command(char **text);
char *tstat_cut_word(char **command);

/* These return NULL, or what was expected instead. */
const char *tstat_decode_value(char *word);
const char *tstat_tidy_glob(char *glob, enum tstat_glob which);
const char *tstat_tidy_target(char *target);

void tstat_encode_value(struct seq_buf *out, const char *value);

#endif /* _LATENCY_CONTROL_WORDS_H */
