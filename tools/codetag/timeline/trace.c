// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <kbuffer.h>
#include <sys/stat.h>
#include <tracefs.h>
#include <unistd.h>

#include "timeline/trace.h"
#include "util/guard.h"
#include "util/units.h"

/* The kernel's PROC_PID_INIT_INO. */
#define INITIAL_PID_NAMESPACE	0xeffffffcU
#define REMOVE_TRIES		100
#define REMOVE_PAUSE_US		20000

/* What a tracepoint's record means. The members name its fields. */
static const struct source_spec {
	const char *system, *event;
	enum flow_event_type type;
	const char *pid, *comm, *child_pid;
} specs[] = {
	{ "codetag", "latency", FLOW_LATENCY, "task_pid" },
	{ "sched", "sched_switch", FLOW_SWITCH_OUT, "prev_pid", "prev_comm" },
	{ "sched", "sched_switch", FLOW_SWITCH_IN, "next_pid", "next_comm" },
	{ "sched", "sched_process_fork", FLOW_FORK, "parent_pid", "parent_comm", "child_pid" },
	{ "sched", "sched_process_exec", FLOW_EXEC, "pid" },
	{ "sched", "sched_process_exit", FLOW_EXIT, "pid", "comm" },
};

struct trace {
	struct tracefs_instance *instance;
	struct tep_handle *tep;
	struct tep_event *events[ARRAY_SIZE(specs)];
	struct tracefs_cpu **cpus;	/* NULL where there is no such CPU */
	int nr_cpus;
	struct kbuffer *parser;
	void *page;
	u64 buffer_kib;
};

/* If we were killed, our descriptors may close a moment after the guard has woken. */
static int remove_instance(const char *path, const char *unused)
{
	for (int tries = 1; rmdir(path) && errno != ENOENT; tries++) {
		if (errno != EBUSY || tries == REMOVE_TRIES)
			return fail("cannot remove %s: %s; use rmdir", path, strerror(errno));
		usleep(REMOVE_PAUSE_US);
	}
	return 0;
}

static int create_instance(struct trace *trace)
{
	struct label name;
	struct stat st;
	char *path;
	int ret;

	if (!stat("/proc/self/ns/pid", &st) && st.st_ino != INITIAL_PID_NAMESPACE)
		return fail("the trace has the host's pids, and this is another pid namespace"
			    CURE("run flow on the host"));
	if (!tracefs_tracing_dir())
		return fail("there is no tracefs"
			    CURE("mount it as root, on a kernel with CONFIG_EVENT_TRACING"));
	snprintf(name.text, sizeof(name.text), "codetag-%d", getpid());
	if (asprintf(&path, "%s/instances/%s", tracefs_tracing_dir(), name.text) < 0)
		must(NULL);
	trace->instance = tracefs_instance_create(name.text);
	if (trace->instance)
		ret = guard_add(remove_instance, path, "");
	else
		ret = fail("cannot create %s: %s; run flow as root", path, strerror(errno));
	free(path);
	return ret;
}

/* Not tracefs_local_events(), which would read all of kallsyms too. */
static int load_formats(struct trace *trace)
{
	int size;
	char *text = tracefs_instance_file_read(trace->instance, "events/header_page", &size);

	trace->tep = must(tep_alloc());
	tep_set_file_bigendian(trace->tep, tep_is_bigendian() ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	if (text)
		tep_parse_header_page(trace->tep, text, size, sizeof(long));
	free(text);
	tep_set_long_size(trace->tep, tep_get_header_page_size(trace->tep));

	for (size_t i = 0; i < ARRAY_SIZE(specs); i++) {
		const struct source_spec *spec = &specs[i];

		text = tracefs_event_file_read(trace->instance, spec->system, spec->event, "format",
					       &size);
		if (text)
			tep_parse_format(trace->tep, &trace->events[i], text, size, spec->system);
		free(text);
		if (!trace->events[i] || !tep_find_field(trace->events[i], spec->pid))
			return fail("the tracepoint %s:%s is missing"
				    CURE("boot a kernel with CONFIG_EVENT_TRACING=y"),
				    spec->system, spec->event);
	}
	trace->parser = must(kbuffer_alloc(tep_get_long_size(trace->tep) == 8 ? KBUFFER_LSIZE_8 :
										KBUFFER_LSIZE_4,
					   KBUFFER_ENDIAN_SAME_AS_HOST));
	return 0;
}

static int configure(struct trace *trace, const char *file, const char *value)
{
	if (tracefs_instance_file_write(trace->instance, file, value) < 0)
		return fail("cannot set %s to %s in tracefs: %s; see its error_log", file, value,
			    strerror(errno));
	return 0;
}

int trace_open(struct trace **result, u64 buffer_kib)
{
	struct trace *trace = zalloc(sizeof(*trace));

	*result = trace;
	trace->buffer_kib = buffer_kib;
	tep_set_loglevel(TEP_LOG_NONE);
	tracefs_set_loglevel(TEP_LOG_NONE);
	if (create_instance(trace) || load_formats(trace) || configure(trace, "tracing_on", "0"))
		return -1;
	if (configure(trace, "buffer_size_kb", format_count(buffer_kib).text))
		return fail("cannot have a trace buffer of %llu KiB for each CPU"
			    CURE("give --buffer another size"),
			    buffer_kib);
	/* A full buffer drops the newest events, and not the exec that all others hang on. */
	if (configure(trace, "options/overwrite", "0"))
		return -1;
	/* The clock of start_ns, and one that all CPUs agree on. */
	return configure(trace, "trace_clock", "mono");
}

static int open_cpus(struct trace *trace)
{
	int page_size = 0;

	trace->nr_cpus = (int)sysconf(_SC_NPROCESSORS_CONF);
	trace->cpus = zalloc(trace->nr_cpus * sizeof(struct tracefs_cpu *));
	for (int cpu = 0; cpu < trace->nr_cpus; cpu++) {
		trace->cpus[cpu] = tracefs_cpu_open(trace->instance, cpu, true);
		if (trace->cpus[cpu])
			page_size = tracefs_cpu_read_size(trace->cpus[cpu]);
		else if (errno != ENOENT && errno != ENODEV)
			return fail("cannot open the trace buffer of CPU %d: %s"
				    CURE("check the limit on open files"),
				    cpu, strerror(errno));
	}
	trace->page = zalloc(page_size);
	return 0;
}

int trace_start(struct trace *trace, const char *filter, int pid)
{
	if (open_cpus(trace) || configure(trace, "events/codetag/latency/filter", filter))
		return -1;
	if (pid && (configure(trace, "options/event-fork", "1") ||
		    configure(trace, "set_event_pid", format_count(pid).text)))
		return -1;
	for (size_t i = 0; i < ARRAY_SIZE(specs); i++) {
		char file[128];

		snprintf(file, sizeof(file), "events/%s/%s/enable", specs[i].system,
			 specs[i].event);
		if (configure(trace, file, "1"))
			return -1;
	}
	return configure(trace, "tracing_on", "1");
}

static u64 number_field(struct tep_event *format, const char *name, struct tep_record *record)
{
	u64 value = 0;

	if (name)
		tep_get_field_val(NULL, format, name, record, &value, 0);
	return value;
}

static const char *text_field(struct tep_event *format, const char *name,
			      struct tep_record *record, int *len)
{
	*len = 0;
	return or_empty(tep_get_field_raw(NULL, format, name, record, len, 0));
}

static void add_event(struct flow *flow, const struct source_spec *spec, struct tep_event *format,
		      struct tep_record *record)
{
	struct flow_event event = {
		.type = spec->type,
		.time_ns = record->ts,
		.pid = (int)number_field(format, spec->pid, record),
		.child_pid = (int)number_field(format, spec->child_pid, record),
	};
	const char *kind, *text;
	int kind_len, len;

	if (spec->comm) {
		text = text_field(format, spec->comm, record, &len);
		event.comm = flow_comm(flow, text, len);
	}
	if (spec->type == FLOW_LATENCY) {
		kind = text_field(format, "kind", record, &kind_len);
		text = text_field(format, "callsite", record, &len);
		event.site = flow_site(flow, kind, kind_len, text, len);
		event.start_ns = number_field(format, "start_ns", record);
		event.duration_ns = number_field(format, "duration_ns", record);
	}
	flow_add(flow, &event);
}

static void read_page(struct trace *trace, struct flow *flow)
{
	struct tep_record record = {};

	if (kbuffer_load_subbuffer(trace->parser, trace->page) < 0)
		return;
	for (record.data = kbuffer_read_event(trace->parser, &record.ts); record.data;
	     record.data = kbuffer_next_event(trace->parser, &record.ts)) {
		int id = tep_data_type(trace->tep, &record);

		record.size = kbuffer_event_size(trace->parser);
		for (size_t i = 0; i < ARRAY_SIZE(specs); i++)
			if (trace->events[i]->id == id)
				add_event(flow, &specs[i], trace->events[i], &record);
	}
}

/* Bounded, since a busy CPU can fill its buffer as fast as we empty it. */
static void read_cpus(struct trace *trace, struct flow *flow, u64 max_bytes)
{
	for (int cpu = 0; cpu < trace->nr_cpus; cpu++) {
		for (u64 bytes = 0; trace->cpus[cpu] && bytes < max_bytes;) {
			int got = tracefs_cpu_read(trace->cpus[cpu], trace->page, true);

			if (got <= 0)
				break;
			read_page(trace, flow);
			bytes += got;
		}
	}
}

void trace_read(struct trace *trace, struct flow *flow)
{
	read_cpus(trace, flow, trace->buffer_kib * 1024);
}

static u64 lost_on_cpu(struct trace *trace, int cpu)
{
	static const char *const names[] = {
		"\noverrun: ", "\ncommit overrun: ", "\ndropped events: "
	};
	char file[64], *stats;
	u64 lost = 0, count;

	snprintf(file, sizeof(file), "per_cpu/cpu%d/stats", cpu);
	stats = tracefs_instance_file_read(trace->instance, file, NULL);
	for (size_t i = 0; stats && i < ARRAY_SIZE(names); i++) {
		const char *line = strstr(stats, names[i]);

		if (line && scan_u64(line + strlen(names[i]), &count))
			lost += count;
	}
	free(stats);
	return lost;
}

u64 trace_stop(struct trace *trace, struct flow *flow)
{
	u64 lost = 0;

	if (!configure(trace, "tracing_on", "0"))
		read_cpus(trace, flow, U64_MAX);
	for (int cpu = 0; cpu < trace->nr_cpus; cpu++)
		if (trace->cpus[cpu])
			lost += lost_on_cpu(trace, cpu);
	return lost;
}

/* The guard removes the instance. */
void trace_close(struct trace *trace)
{
	for (int cpu = 0; cpu < trace->nr_cpus; cpu++)
		if (trace->cpus[cpu])
			tracefs_cpu_close(trace->cpus[cpu]);
	if (trace->parser)
		kbuffer_free(trace->parser);
	if (trace->tep)
		tep_free(trace->tep);
	if (trace->instance)
		tracefs_instance_free(trace->instance);
	free(trace->cpus);
	free(trace->page);
	free(trace);
}
