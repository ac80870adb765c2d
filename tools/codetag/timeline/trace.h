/* SPDX-License-Identifier: GPL-2.0 */
/* Records in time order, from a tracefs instance of our own. */
#ifndef CODETAG_TRACE_H
#define CODETAG_TRACE_H

#include "util/util.h"

#define TRACE_BUFFER_KIB	4096
#define TRACE_POLL_NS		(20 * NSEC_PER_MSEC)
/* A CPU may be slow to commit a record that it has already stamped. */
#define TRACE_SETTLE_NS		(20 * NSEC_PER_MSEC)
#define TRACE_FIELDS		10

struct trace;

/* Where a record has it. The size is 0 if the kernel lacks it. */
struct trace_field {
	unsigned short offset, size;
	bool is_dynamic;
};

struct trace_record {
	int tag;		/* that of its trace_point */
	u64 time_ns;
	int cpu, pid;		/* of the task that was on the CPU */
	bool in_hardirq, in_softirq;
	const char *data;
	const struct trace_field *fields;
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
/* For an event of the system codetag, before the start. */
int trace_filter(struct trace *trace, const char *event, const char *filter);
/* A @pid other than 0 limits it to that task and its children. */
int trace_start(struct trace *trace, int pid);
/* Takes what the buffers hold, but for the latest TRACE_SETTLE_NS. */
void trace_read(struct trace *trace);
/* Takes the rest, and returns how many events the buffers had no room for. */
u64 trace_stop(struct trace *trace);
void trace_close(struct trace *trace);

/* For other files of the instance. The text is for free(), and NULL if there is none. */
bool trace_set(struct trace *trace, const char *file, const char *value);
char *trace_get(struct trace *trace, const char *file);

/* @index is that of a field of the trace_point. Numbers have 4 or 8 bytes, in our order. */
static inline u64 trace_number(const struct trace_record *record, int index)
{
	const struct trace_field *field = &record->fields[index];
	unsigned int narrow;
	u64 wide;

	if (field->size == sizeof(narrow)) {
		memcpy(&narrow, record->data + field->offset, sizeof(narrow));
		return narrow;
	}
	if (field->size != sizeof(wide))
		return 0;
	memcpy(&wide, record->data + field->offset, sizeof(wide));
	return wide;
}

/* It need not be terminated. A fixed array, such as a task's name, comes with its padding. */
static inline const char *trace_text(const struct trace_record *record, int index, size_t *len)
{
	const struct trace_field *field = &record->fields[index];
	unsigned int location;

	*len = field->size;
	if (!field->is_dynamic)
		return record->data + field->offset;
	memcpy(&location, record->data + field->offset, sizeof(location));
	*len = (location >> 16) - 1;
	return record->data + (location & 0xffff);
}

#endif
