/* SPDX-License-Identifier: GPL-2.0 */
/* Whose rules a reader goes by. */
#ifndef _LATENCY_CONTROL_WATCHERS_H
#define _LATENCY_CONTROL_WATCHERS_H

#include "rules.h"

/**
 * struct tstat_reader - a process, as a worker can ask about it
 * @lineage: its id, its parent's and so on; 0 beyond the last
 * @session: the id of its session
 */
struct tstat_reader {
	pid_t lineage[32];
	pid_t session;
};

void tstat_reader_is_current(struct tstat_reader *reader);
/* Returns the id of a holder of @rules, or 0. */
u64 tstat_watcher_of(const struct tstat_rules *rules, const struct tstat_reader *reader);
void tstat_list_watchers(struct tstat_rules *rules);

#endif /* _LATENCY_CONTROL_WATCHERS_H */
