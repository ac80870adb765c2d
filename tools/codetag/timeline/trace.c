// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <kbuffer.h>
#include <tracefs.h>
#include <unistd.h>

#include "timeline/instance.h"
#include "timeline/page.h"
#include "timeline/trace.h"
#include "util/lines.h"
#include "util/units.h"

/* Bits of common_flags. */
#define FLAG_HARDIRQ		0x08
#define FLAG_SOFTIRQ		0x10
#define FLAG_NMI		0x40

/* How every record begins. */
struct record_header {
	unsigned short type;
	unsigned char flags, preempt_count;
	int pid;
};

struct format {
	int id, tag;
	struct trace_field fields[TRACE_FIELDS];
};

struct cpu_buffer {
	int cpu;
	struct tracefs_cpu *pipe;	/* NULL where there is no such CPU */
	void *data;
	struct page page;		/* at its earliest record */
};

struct trace {
	const struct trace_reader *reader;
	void *context;
	struct instance instance;
	struct tep_handle *tep;
	struct format *formats;		/* one for each trace_point */
	struct kbuffer *parser;
	struct cpu_buffer *cpus;
	struct cpu_buffer **heap;	/* those with a record, the earliest first */
	int nr_cpus;
};

static struct trace_field find_field(struct tep_event *event, const char *name)
{
	const struct tep_format_field *field = name ? tep_find_field(event, name) : NULL;

	if (!field)
		return (struct trace_field){};
	return (struct trace_field){ field->offset, field->size,
				     field->flags & TEP_FIELD_IS_DYNAMIC };
}

static int load_format(struct trace *trace, const struct trace_point *point, struct format *format)
{
	struct tep_event *event = NULL;
	int size;
	char *text = tracefs_event_file_read(trace->instance.fs, point->system, point->event,
					     "format", &size);

	if (text)
		tep_parse_format(trace->tep, &event, text, size, point->system);
	free(text);
	if (!event && streq(point->system, "codetag"))
		return fail("the tracepoint codetag:%s is missing"
			    CURE("load the latency_stats of this codetag's version"), point->event);
	if (!event)
		return fail("the tracepoint %s:%s is missing"
			    CURE("boot a kernel with CONFIG_EVENT_TRACING=y"),
			    point->system, point->event);
	format->id = event->id;
	format->tag = point->tag;
	for (int i = 0; i < TRACE_FIELDS; i++)
		format->fields[i] = find_field(event, point->fields[i]);
	return 0;
}

/* Not tracefs_local_events(), which would read all of kallsyms too. */
static int load_formats(struct trace *trace)
{
	const struct trace_reader *reader = trace->reader;
	int size;
	char *text = tracefs_instance_file_read(trace->instance.fs, "events/header_page", &size);

	trace->tep = must(tep_alloc());
	tep_set_file_bigendian(trace->tep, tep_is_bigendian() ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	if (text)
		tep_parse_header_page(trace->tep, text, size, sizeof(long));
	free(text);
	tep_set_long_size(trace->tep, tep_get_header_page_size(trace->tep));

	trace->formats = zalloc(reader->nr_points * sizeof(*trace->formats));
	for (size_t i = 0; i < reader->nr_points; i++)
		if (load_format(trace, &reader->points[i], &trace->formats[i]))
			return -1;
	return 0;
}

bool trace_set(struct trace *trace, const char *file, const char *value)
{
	return tracefs_instance_file_write(trace->instance.fs, file, value) >= 0;
}

char *trace_get(struct trace *trace, const char *file)
{
	return tracefs_instance_file_read(trace->instance.fs, file, NULL);
}

static int configure(struct trace *trace, const char *file, const char *value)
{
	if (!trace_set(trace, file, value))
		return fail("cannot set %s to %s in tracefs: %s; see its error_log", file, value,
			    strerror(errno));
	return 0;
}

int trace_open(struct trace **result, const struct trace_reader *reader, void *context,
	       u64 buffer_kib)
{
	struct trace *trace = zalloc(sizeof(*trace));

	*result = trace;
	trace->reader = reader;
	trace->context = context;
	tep_set_loglevel(TEP_LOG_NONE);
	tracefs_set_loglevel(TEP_LOG_NONE);
	if (instance_create(&trace->instance) || load_formats(trace) ||
	    configure(trace, "tracing_on", "0"))
		return -1;
	if (configure(trace, "buffer_size_kb", format_count(buffer_kib).text))
		return fail("cannot have a trace buffer of %llu KiB for each CPU"
			    CURE("give --buffer another size"),
			    buffer_kib);
	/* Only a buffer that overwrites marks the place of what it lost. */
	if (configure(trace, "options/overwrite", reader->gap ? "1" : "0"))
		return -1;
	/* The clock of start_ns, and one that all CPUs agree on. */
	return configure(trace, "trace_clock", "mono");
}

static int open_cpus(struct trace *trace)
{
	trace->nr_cpus = (int)sysconf(_SC_NPROCESSORS_CONF);
	trace->cpus = zalloc(trace->nr_cpus * sizeof(*trace->cpus));
	trace->heap = zalloc(trace->nr_cpus * sizeof(struct cpu_buffer *));
	trace->parser = must(tep_kbuffer(trace->tep));
	for (int cpu = 0; cpu < trace->nr_cpus; cpu++) {
		struct cpu_buffer *buffer = &trace->cpus[cpu];

		buffer->pipe = tracefs_cpu_open(trace->instance.fs, cpu, true);
		if (!buffer->pipe && errno != ENOENT && errno != ENODEV)
			return fail("cannot open the trace buffer of CPU %d: %s"
				    CURE("check the limit on open files"),
				    cpu, strerror(errno));
		if (!buffer->pipe)
			continue;
		buffer->cpu = cpu;
		buffer->data = zalloc(tracefs_cpu_read_size(buffer->pipe));
	}
	return 0;
}

int trace_filter(struct trace *trace, const char *event, const char *filter)
{
	return configure(trace, filename_of("events/codetag/%s/filter", event).text, filter);
}

int trace_start(struct trace *trace, int pid)
{
	if (open_cpus(trace))
		return -1;
	if (pid && (configure(trace, "options/event-fork", "1") ||
		    configure(trace, "set_event_pid", format_count(pid).text)))
		return -1;
	for (size_t i = 0; i < trace->reader->nr_points; i++) {
		const struct trace_point *point = &trace->reader->points[i];
		struct filename file = filename_of("events/%s/%s/enable", point->system,
						   point->event);

		if (configure(trace, file.text, "1"))
			return -1;
	}
	return configure(trace, "tracing_on", "1");
}

/* Returns whether it has a record. */
static bool load_page(struct trace *trace, struct cpu_buffer *buffer)
{
	while (!buffer->page.record && tracefs_cpu_read(buffer->pipe, buffer->data, true) > 0 &&
	       kbuffer_load_subbuffer(trace->parser, buffer->data) >= 0) {
		page_open(&buffer->page, trace->parser, buffer->data);
		if (kbuffer_missed_events(trace->parser) && trace->reader->gap)
			trace->reader->gap(trace->context, buffer->page.time_ns);
	}
	return buffer->page.record;
}

static void take_record(struct trace *trace, const struct cpu_buffer *buffer)
{
	const struct format *format = trace->formats, *end = format + trace->reader->nr_points;
	const struct record_header *header = (const void *)buffer->page.record;

	while (format->id != header->type)
		if (++format == end)
			return;
	trace->reader->take(trace->context, &(struct trace_record){
		.tag = format->tag,
		.time_ns = buffer->page.time_ns,
		.cpu = buffer->cpu,
		.pid = header->pid,
		.in_hardirq = header->flags & (FLAG_HARDIRQ | FLAG_NMI),
		.in_softirq = header->flags & FLAG_SOFTIRQ,
		.data = buffer->page.record,
		.fields = format->fields,
	});
}

static bool is_earlier(const struct cpu_buffer *a, const struct cpu_buffer *b)
{
	return a->page.time_ns != b->page.time_ns ? a->page.time_ns < b->page.time_ns : a < b;
}

static inline void sift_down(struct cpu_buffer **heap, size_t count, size_t index)
{
	for (size_t child; (child = 2 * index + 1) < count; index = child) {
		struct cpu_buffer *parent = heap[index];

		child += child + 1 < count && is_earlier(heap[child + 1], heap[child]);
		if (is_earlier(parent, heap[child]))
			return;
		heap[index] = heap[child];
		heap[child] = parent;
	}
}

static void read_until(struct trace *trace, u64 until_ns)
{
	struct cpu_buffer **heap = trace->heap;
	size_t count = 0;

	for (int cpu = 0; cpu < trace->nr_cpus; cpu++)
		if (trace->cpus[cpu].pipe && load_page(trace, &trace->cpus[cpu]))
			heap[count++] = &trace->cpus[cpu];
	for (size_t i = count / 2; i; i--)
		sift_down(heap, count, i - 1);
	while (count && heap[0]->page.time_ns < until_ns) {
		struct cpu_buffer *buffer = heap[0];

		take_record(trace, buffer);
		page_next(&buffer->page);
		if (!buffer->page.record && !load_page(trace, buffer))
			heap[0] = heap[--count];
		sift_down(heap, count, 0);
	}
}

void trace_read(struct trace *trace)
{
	read_until(trace, sub_sat(monotonic_ns(), TRACE_SETTLE_NS));
}

static u64 lost_on_cpu(struct trace *trace, int cpu)
{
	static const char *const names[] = {
		"\noverrun: ", "\ncommit overrun: ", "\ndropped events: "
	};
	char *stats = trace_get(trace, filename_of("per_cpu/cpu%d/stats", cpu).text);
	u64 lost = 0, count;

	for (size_t i = 0; stats && i < ARRAY_SIZE(names); i++) {
		const char *line = strstr(stats, names[i]);

		if (line && scan_u64(line + strlen(names[i]), &count))
			lost += count;
	}
	free(stats);
	return lost;
}

u64 trace_stop(struct trace *trace)
{
	u64 lost = 0;

	if (!configure(trace, "tracing_on", "0"))
		read_until(trace, U64_MAX);
	for (int cpu = 0; cpu < trace->nr_cpus; cpu++)
		if (trace->cpus[cpu].pipe)
			lost += lost_on_cpu(trace, cpu);
	return lost;
}

void trace_close(struct trace *trace)
{
	for (int cpu = 0; cpu < trace->nr_cpus; cpu++) {
		if (!trace->cpus[cpu].pipe)
			continue;
		tracefs_cpu_close(trace->cpus[cpu].pipe);
		free(trace->cpus[cpu].data);
	}
	if (trace->parser)
		kbuffer_free(trace->parser);
	tep_free(trace->tep);
	instance_close(&trace->instance);
	free(trace->heap);
	free(trace->cpus);
	free(trace->formats);
	free(trace);
}
