/* SPDX-License-Identifier: GPL-2.0 */
/* Builds, from trace events in any order, a tree of spans and waits for each task. */
#ifndef CODETAG_FLOW_H
#define CODETAG_FLOW_H

#include "model/selector.h"
#include "proc/tasks.h"

#define FLOW_EVENTS_LIMIT (4UL * 1024 * 1024)

enum flow_event_type {
	FLOW_LATENCY,
	FLOW_SWITCH_OUT,
	FLOW_SWITCH_IN,
	FLOW_FORK,
	FLOW_EXEC,
	FLOW_EXIT,
};

struct flow_site {
	struct callsite at;
	bool selected;
	/* An event inside another of the same site adds only to the count, self and max. */
	u64 count, total_ns, self_ns, off_cpu_ns, max_ns;
	u64 depth;
};

struct flow_event {
	enum flow_event_type type;
	unsigned int order;
	int pid, child_pid;
	bool is_thread;		/* the child is */
	u64 time_ns, start_ns, duration_ns;
	struct flow_site *site;
	const char *comm;	/* from flow_comm(), or NULL */
};

struct flow_node {
	struct flow_site *site;
	u64 start_ns, total_ns, self_ns, off_cpu_ns;
	bool overlaps;		/* it began inside an earlier one, and ended after it */
	struct flow_node *parent, *children, *next;
};

struct flow_task {
	int pid;		/* 0 for the events of no task */
	int tgid;
	const struct flow_task *leader;	/* the thread whose pid is @tgid, or itself */
	const char *comm;
	struct flow_node *roots;
	struct flow_node *requests;	/* they join the roots in the end */

	struct off_cpu *gaps;
	size_t nr_gaps;
	bool running;
	u64 off_since_ns;
};

struct flow {
	/* Set by the caller, who zeroes the rest. */
	const struct selector *selector;
	int command_pid;	/* followed from its exec, with its descendants */
	int own_pid;
	bool system_wide;
	bool prefiltered;	/* the kernel sends the latency events of no other tasks */

	/* The result of flow_build(). */
	struct flow_task **tasks;
	struct flow_site **sites;
	size_t nr_tasks, nr_sites;
	u64 start_ns;
	u64 nr_over_limit;

	struct flow_event *events;
	size_t nr_events;
	struct map sites_by_text, comms, tasks_by_pid, old_tasks;
	struct arena arena;
	struct strbuf scratch;
};

/* These take the bytes of a trace record, which need not be terminated. */
struct flow_site *flow_site(struct flow *flow, const char *kind, size_t kind_len,
			    const char *callsite, size_t callsite_len);
const char *flow_comm(struct flow *flow, const char *comm, size_t len);

/* Its context is the struct flow. */
extern const struct trace_reader flow_reader;

/* A task_visitor, for the tasks that existed before the trace began. */
void flow_add_old_task(void *flow, const struct task_status *status);
void flow_add(struct flow *flow, const struct flow_event *event);
void flow_build(struct flow *flow);
void flow_release(struct flow *flow);

static inline u64 flow_node_end(const struct flow_node *node)
{
	return add_sat(node->start_ns, node->total_ns);
}

/* The node after @node in time order, parents first, or NULL. Keeps @depth up to date. */
struct flow_node *flow_next(const struct flow_node *node, size_t *depth);

void print_flow_trees(FILE *out, const struct flow *flow, bool raw_ns);
void print_flow_summary(FILE *out, const struct flow *flow, bool raw_ns);
/* Chrome's trace event format, which Perfetto opens. */
void print_flow_json(FILE *out, const struct flow *flow, u64 nr_lost);

#endif
