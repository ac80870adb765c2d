/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CODETAG_DELTA_ENCODE_H
#define CODETAG_DELTA_ENCODE_H

#include "recording/delta.h"

/* Appends to @streams. @text is printable lines, each with a newline and none empty. */
void delta_encode(struct delta *delta, const char *text, struct strbuf streams[NR_STREAMS]);

#endif
