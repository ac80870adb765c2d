/* SPDX-License-Identifier: GPL-2.0 */
/* Words for the requests of a disk, and for what a task waits on. All append to @out. */
#ifndef CODETAG_DISKS_H
#define CODETAG_DISKS_H

#include "model/snapshot.h"

/* As in "dd (pid 5) in /backup". Writeback has only a cgroup. */
void format_owner(struct strbuf *out, u64 pid, const char *comm, const char *cgroup);
/* Of a line of "pending": "3 write requests on disk vda (1 at the device), of dd (pid 5)". */
void format_requests(struct strbuf *out, const struct pending *line);
/* Of an outlier that is a request: how long it was queued, and how long the device had it. */
void format_stages(struct strbuf *out, const struct outlier *request);
/* @before, and then as in "/db/wal on disk vda". Nothing if both are NULL. */
void format_on(struct strbuf *out, const char *before, const char *on, const char *disk);

/* A request may have no task, and then its name is empty. */
static inline const char *comm_if_any(const char *comm)
{
	return *comm && !streq(comm, "\\000") ? comm : NULL;
}

#endif
