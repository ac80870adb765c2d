/* SPDX-License-Identifier: GPL-2.0 */
/* Feeds a source from a recording or a directory of them, within a window of time. */
#ifndef CODETAG_REPLAY_H
#define CODETAG_REPLAY_H

#include "input/source.h"

int replay(struct source *source, const char *path, struct window window);

#endif
