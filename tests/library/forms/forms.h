/* SPDX-License-Identifier: GPL-2.0 */
/* Each finish in this folder runs, and its name is that of its function unless it has none. */
#ifndef FORMS_H
#define FORMS_H

#include <codetag.h>

#ifdef __cplusplus
extern "C" {
#endif

extern struct __code_tag __start_time_stats_tags[], __stop_time_stats_tags[];

void plain(void);
void more(void);

#ifdef __cplusplus
}
#endif

static inline void in_header(void)
{
	code_tag_time_stats_start(t);
	code_tag_time_stats_finish(t, "in_header");
}

#endif
