// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <kbuffer.h>
#include <tracefs.h>
#include <unistd.h>

#include "timeline/instance.h"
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
	struct tracefs_cpu *pipe;	/* NULL where there is no such CPU */
	struct kbuffer *parser;
	void *page;
	const void *next;		/* its earliest record, or NULL */
	u64 next_ns;
};

struct trace {
	const struct trace_reader *reader;
	void *context;
	struct instance instance;
	struct tep_handle *tep;
	struct format *formats;		/* one for each trace_point */
	struct cpu_buffer *cpus;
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
	for (int cpu = 0; cpu < trace->nr_cpus; cpu++) {
		struct cpu_buffer *buffer = &trace->cpus[cpu];

		buffer->pipe = tracefs_cpu_open(trace->instance.fs, cpu, true);
		if (!buffer->pipe && errno != ENOENT && errno != ENODEV)
			return fail("cannot open the trace buffer of CPU %d: %s"
				    CURE("check the limit on open files"),
				    cpu, strerror(errno));
		if (!buffer->pipe)
			continue;
		buffer->page = zalloc(tracefs_cpu_read_size(buffer->pipe));
		buffer->parser = must(tep_kbuffer(trace->tep));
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

static void load_page(struct trace *trace, struct cpu_buffer *buffer)
{
	while (!buffer->next && tracefs_cpu_read(buffer->pipe, buffer->page, true) > 0 &&
	       kbuffer_load_subbuffer(buffer->parser, buffer->page) >= 0) {
		bool missed = kbuffer_missed_events(buffer->parser);

		buffer->next_ns = kbuffer_timestamp(buffer->parser);
		buffer->next = kbuffer_read_event(buffer->parser, &buffer->next_ns);
		if (missed && trace->reader->gap)
			trace->reader->gap(trace->context, buffer->next_ns);
	}
}

static void take_record(struct trace *trace, struct cpu_buffer *buffer)
{
	const struct record_header *header = buffer->next;
	struct trace_record record = {
		.time_ns = buffer->next_ns,
		.cpu = (int)(buffer - trace->cpus),
		.pid = header->pid,
		.in_hardirq = header->flags & (FLAG_HARDIRQ | FLAG_NMI),
		.in_softirq = header->flags & FLAG_SOFTIRQ,
		.data = buffer->next,
		.size = kbuffer_event_size(buffer->parser),
	};

	for (size_t i = 0; i < trace->reader->nr_points; i++) {
		if (trace->formats[i].id == header->type) {
			record.tag = trace->formats[i].tag;
			record.fields = trace->formats[i].fields;
			trace->reader->take(trace->context, &record);
			break;
		}
	}
	buffer->next = kbuffer_next_event(buffer->parser, &buffer->next_ns);
	if (!buffer->next)
		load_page(trace, buffer);
}

static struct cpu_buffer *earliest_before(struct trace *trace, u64 until_ns)
{
	struct cpu_buffer *earliest = NULL;

	for (int cpu = 0; cpu < trace->nr_cpus; cpu++) {
		if (trace->cpus[cpu].next && trace->cpus[cpu].next_ns < until_ns) {
			earliest = &trace->cpus[cpu];
			until_ns = earliest->next_ns;
		}
	}
	return earliest;
}

static void read_until(struct trace *trace, u64 until_ns)
{
	struct cpu_buffer *buffer;

	for (int cpu = 0; cpu < trace->nr_cpus; cpu++)
		if (trace->cpus[cpu].pipe)
			load_page(trace, &trace->cpus[cpu]);
	while ((buffer = earliest_before(trace, until_ns)))
		take_record(trace, buffer);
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
		kbuffer_free(trace->cpus[cpu].parser);
		free(trace->cpus[cpu].page);
	}
	tep_free(trace->tep);
	instance_close(&trace->instance);
	free(trace->cpus);
	free(trace->formats);
	free(trace);
}
