/* SPDX-License-Identifier: GPL-2.0 */
/* What to do about a kernel without /proc/latency. */
#ifndef CODETAG_NOT_LOADED_H
#define CODETAG_NOT_LOADED_H

#include <stdbool.h>

/* With @look, it names the one step that this machine lacks, if that can be seen. */
const char *how_to_load(bool look);

#endif
