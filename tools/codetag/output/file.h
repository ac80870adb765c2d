/* SPDX-License-Identifier: GPL-2.0 */
/* --output appears whole or not at all, so that a collector never reads half a file. */
#ifndef CODETAG_FILE_H
#define CODETAG_FILE_H

#include "input/options.h"

/* Sets opts->out. */
int output_open(struct options *opts);
/* Keeps the file unless the subcommand's @status is -1. Returns that status, or fails. */
int output_close(struct options *opts, int status);

#endif
