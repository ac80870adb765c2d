/* SPDX-License-Identifier: GPL-2.0 */
/* The names of work functions, of which a trace has only the addresses. */
#ifndef CODETAG_WORK_NAMES_H
#define CODETAG_WORK_NAMES_H

#include "explain/path.h"
#include "timeline/trace.h"

/* Has the kernel note the names from now on, if it can. */
void works_watch(struct trace *trace);
void works_name(struct paths *paths, struct trace *trace);
/* From a file in the format of /proc/kallsyms. */
void works_name_from(struct paths *paths, const char *kallsyms);

#endif
