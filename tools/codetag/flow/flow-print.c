// SPDX-License-Identifier: GPL-2.0
/* The outputs of "codetag flow". */
#include "flow/flow.h"
#include "output/chrome.h"
#include "output/print.h"

/* One stamp that is finished in a loop nests without end. */
#define MAX_INDENT 100

static int time_width(bool raw_ns)
{
	return raw_ns ? 12 : 7;
}

static void print_time(FILE *out, u64 ns, bool raw_ns)
{
	fprintf(out, " %*s", time_width(raw_ns),
		(raw_ns ? format_count(ns) : format_duration(ns)).text);
}

static void print_times(FILE *out, u64 total_ns, u64 self_ns, u64 off_cpu_ns, bool raw_ns)
{
	print_time(out, total_ns, raw_ns);
	print_time(out, self_ns, raw_ns);
	print_time(out, sub_sat(total_ns, off_cpu_ns), raw_ns);
	print_time(out, off_cpu_ns, raw_ns);
}

static void print_time_names(FILE *out, bool raw_ns)
{
	static const char *const names[] = { "total", "self", "on-cpu", "off-cpu" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		fprintf(out, " %*s", time_width(raw_ns), names[i]);
}

static void print_tree(FILE *out, const struct flow *flow, const struct flow_task *task,
		       bool raw_ns)
{
	size_t depth = 0;

	if (task->pid)
		fprintf(out, "Task %d %s\n", task->pid, task->comm);
	else
		fputs("No task\n", out);
	fprintf(out, "%13s", "start");
	print_time_names(out, raw_ns);
	fputs("  callsite\n", out);
	for (const struct flow_node *node = task->roots; node; node = flow_next(node, &depth)) {
		u64 start_ns = node->start_ns - flow->start_ns;

		fprintf(out, "%13s",
			(raw_ns ? format_count(start_ns) : format_seconds(start_ns)).text);
		print_times(out, node->total_ns, node->self_ns, node->off_cpu_ns, raw_ns);
		fprintf(out, "  %*s", 2 * (int)min_u64(depth, MAX_INDENT), "");
		print_callsite(out, &node->site->at);
		fputs(node->overlaps && task->pid ? " (overlaps)\n" : "\n", out);
	}
	fputc('\n', out);
}

void print_flow_trees(FILE *out, const struct flow *flow, bool raw_ns)
{
	for (size_t i = 0; i < flow->nr_tasks; i++)
		if (flow->tasks[i]->roots)
			print_tree(out, flow, flow->tasks[i], raw_ns);
}

void print_flow_summary(FILE *out, const struct flow *flow, bool raw_ns)
{
	size_t nr_shown = 0;

	fprintf(out, "Summary by callsite\n%13s", "count");
	print_time_names(out, raw_ns);
	fprintf(out, " %*s  callsite\n", time_width(raw_ns), "max");
	for (size_t i = 0; i < flow->nr_sites; i++) {
		const struct flow_site *site = flow->sites[i];

		if (!site->count)
			continue;
		fprintf(out, "%13llu", site->count);
		print_times(out, site->total_ns, site->self_ns, site->off_cpu_ns, raw_ns);
		print_time(out, site->max_ns, raw_ns);
		fputs("  ", out);
		print_callsite(out, &site->at);
		fputc('\n', out);
		nr_shown++;
	}
	if (!nr_shown)
		fputs("# No events.\n", out);
}

static struct json_object *node_event(const struct flow_task *task, const struct flow_node *node,
				      const char *phase, u64 time_ns)
{
	const struct callsite *at = &node->site->at;
	const char *name = at->name ?: at->func ?: at->site ?: at->file;
	struct json_object *event = chrome_event(task->tgid, task->pid, phase, name);
	struct json_object *args = put_object(event, "args");
	struct strbuf text = {};

	put_text(event, "cat", at->kind);
	chrome_put_time(event, "ts", time_ns);
	callsite_format(&text, at);
	put_text(args, "callsite", text.data);
	put_number(args, "total_ns", node->total_ns);
	put_number(args, "self_ns", node->self_ns);
	put_number(args, "on_cpu_ns", sub_sat(node->total_ns, node->off_cpu_ns));
	put_number(args, "off_cpu_ns", node->off_cpu_ns);
	strbuf_release(&text);
	return event;
}

/* Slices of a thread must nest, so one that overlaps is an asynchronous pair. */
static void print_async(struct chrome *chrome, const struct flow_task *task,
			const struct flow_node *node)
{
	struct json_object *begin = node_event(task, node, "b", node->start_ns);
	struct json_object *end = node_event(task, node, "e", flow_node_end(node));

	put_number(begin, "id", chrome->nr_events);
	put_number(end, "id", chrome->nr_events);
	chrome_print(chrome, begin);
	chrome_print(chrome, end);
}

static void print_task_events(struct chrome *chrome, const struct flow_task *task)
{
	size_t depth = 0;

	chrome_name(chrome, task->tgid, task->pid, "process_name",
		    task->pid ? task->leader->comm : "no task");
	chrome_name(chrome, task->tgid, task->pid, "thread_name",
		    task->pid ? task->comm : "no task");
	for (const struct flow_node *node = task->roots; node; node = flow_next(node, &depth)) {
		struct json_object *event;

		if (node->overlaps) {
			print_async(chrome, task, node);
			continue;
		}
		event = node_event(task, node, "X", node->start_ns);
		chrome_put_time(event, "dur", node->total_ns);
		chrome_print(chrome, event);
	}
}

void print_flow_json(FILE *out, const struct flow *flow, u64 nr_lost)
{
	struct chrome chrome = chrome_begin(out);

	for (size_t i = 0; i < flow->nr_tasks; i++)
		if (flow->tasks[i]->roots)
			print_task_events(&chrome, flow->tasks[i]);
	chrome_end(&chrome, nr_lost);
}
