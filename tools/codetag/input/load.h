/* SPDX-License-Identifier: GPL-2.0 */
/* Gets what the options ask for: the kernel now, an interval of it, or a window of recordings. */
#ifndef CODETAG_LOAD_H
#define CODETAG_LOAD_H

#include "input/source.h"

int source_load(struct source *source, const struct options *opts);
/* The part of that which reads a recording, or a directory of them. */
int replay(struct source *source, const char *path, struct window window);

#endif
