/* SPDX-License-Identifier: GPL-2.0 */
/* Records in time order, from a tracefs instance of our own. */
#ifndef CODETAG_TRACE_H
#define CODETAG_TRACE_H

#include "util/util.h"

#define TRACE_BUFFER_KIB	4096
#define TRACE_POLL_NS		(20 * NSEC_PER_MSEC)
/* A CPU may be slow to commit a record that it has already stamped. */
#define TRACE_SETTLE_NS		(20 * NSEC_PER_MSEC)
#define TRACE_FIELDS		9

struct trace;

struct trace_record {
	int tag;		/* that of its trace_point */
	u64 time_ns;
	int cpu, pid;		/* of the task that was on the CPU */
	bool in_hardirq, in_softirq;
	const void *data;
	size_t size;
	struct tep_format_field *const *fields;
};

/* A field that the kernel lacks reads as 0, or as empty text. */
struct trace_point {
	const char *system, *event;
	int tag;
	const char *fields[TRACE_FIELDS];
};

struct trace_reader {
	const struct trace_point *points;
	size_t nr_points;
	void (*take)(void *context, const struct trace_record *record);
	/*
	 * Called where records up to @until_ns are missing. Without it, a full
	 * buffer keeps its oldest records; with it, the newest.
	 */
	void (*gap)(void *context, u64 until_ns);
};

/* After run_prepare(), so that no Ctrl-C skips trace_close(), which follows on failure too. */
int trace_open(struct trace **trace, const struct trace_reader *reader, void *context,
	       u64 buffer_kib);
/* @filter is for codetag:latency. A @pid other than 0 limits it to that task and its children. */
int trace_start(struct trace *trace, const char *filter, int pid);
/* Takes what the buffers hold, but for the latest TRACE_SETTLE_NS. */
void trace_read(struct trace *trace);
/* Takes the rest, and returns how many events the buffers had no room for. */
u64 trace_stop(struct trace *trace);
void trace_close(struct trace *trace);

/* For other files of the instance. The text is for free(), and NULL if there is none. */
bool trace_set(struct trace *trace, const char *file, const char *value);
char *trace_get(struct trace *trace, const char *file);

/* @field is an index into the fields of the trace_point. The text need not be terminated. */
u64 trace_number(const struct trace_record *record, int field);
const char *trace_text(const struct trace_record *record, int field, size_t *len);

#endif
