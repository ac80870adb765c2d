/* SPDX-License-Identifier: GPL-2.0 */
/* Probes in programs. A rule gives one its name, and then the tool its places in each build. */
#ifndef _LATENCY_SOURCES_PROBE_H
#define _LATENCY_SOURCES_PROBE_H

#include <linux/codetag_request.h>

#include "../core/text.h"

#ifdef CONFIG_CODETAG_TIME_STATS_UPROBES

/* These two need tstat_mutex, and wait for no program. */
int tstat_program_probe_add(const char *name, struct seq_buf *error);
void tstat_program_probe_remove(const char *name);

bool tstat_program_probe_is_placed(const char *name);
long tstat_program_probe_place(const struct code_tag_placement __user *from);
void tstat_program_probes_exit(void);

#else

static inline int tstat_program_probe_add(const char *name, struct seq_buf *error)
{
	return tstat_refuse(error, name, "a kernel built with CONFIG_UPROBE_EVENTS");
}

static inline void tstat_program_probe_remove(const char *name) { }
static inline bool tstat_program_probe_is_placed(const char *name) { return true; }
static inline void tstat_program_probes_exit(void) { }

static inline long tstat_program_probe_place(const struct code_tag_placement __user *from)
{
	return -ENOENT;
}

#endif

#endif /* _LATENCY_SOURCES_PROBE_H */
