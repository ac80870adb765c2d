// SPDX-License-Identifier: GPL-2.0
#include "flow/flow.h"
#include "util/text.h"

struct off_cpu {
	u64 from_ns, to_ns;
	u64 earlier_ns;		/* the sum of the gaps before this one */
};

struct flow_site *flow_site(struct flow *flow, const char *kind, size_t kind_len,
			    const char *callsite, size_t callsite_len)
{
	struct strbuf *text = &flow->scratch;
	struct flow_site *site;

	strbuf_reset(text);
	text_escape(text, kind, strnlen(kind, kind_len), " ");
	kind_len = text->len;
	text_escape(text, callsite, strnlen(callsite, callsite_len), "");
	if (!map_get_or_add(&flow->sites_by_text, text->data, text->len, &flow->arena, site))
		return site;

	site->at.kind = arena_strndup(&flow->arena, text->data, kind_len);
	callsite_parse(&flow->arena, &site->at, text->data + kind_len);
	site->selected = selector_matches(flow->selector, &site->at);
	*arena_push(&flow->arena, flow->sites, flow->nr_sites) = site;
	return site;
}

const char *flow_comm(struct flow *flow, const char *comm, size_t len)
{
	void **slot;

	len = strnlen(comm, len);
	slot = map_slot(&flow->comms, comm, len);
	if (!*slot) {
		strbuf_reset(&flow->scratch);
		text_escape(&flow->scratch, comm, len, " \\");
		*slot = arena_strdup(&flow->arena, flow->scratch.data);
	}
	return *slot;
}

void flow_add_old_task(void *context, const struct task_status *status)
{
	struct flow *flow = context;
	struct flow_task *task = arena_alloc(&flow->arena, sizeof(*task));

	task->tgid = status->tgid;
	task->comm = flow_comm(flow, status->comm, COMM_SIZE);
	*map_slot(&flow->old_tasks, &status->pid, sizeof(status->pid)) = task;
}

void flow_add(struct flow *flow, const struct flow_event *event)
{
	struct flow_event *kept;

	if (event->type == FLOW_LATENCY ? !event->site->selected : !event->pid)
		return;
	if (flow->nr_events == FLOW_EVENTS_LIMIT) {
		flow->nr_over_limit++;
		return;
	}
	flow->events = grow(flow->events, flow->nr_events, sizeof(*event));
	kept = &flow->events[flow->nr_events];
	*kept = *event;
	kept->order = flow->nr_events++;
	/* An interrupt can come between the end of an event and its trace record. */
	if (event->type == FLOW_LATENCY)
		kept->time_ns = add_sat(event->start_ns, event->duration_ns);
}

static struct flow_task *new_task(struct flow *flow, int pid)
{
	struct flow_task *task = arena_alloc(&flow->arena, sizeof(*task));

	task->pid = pid;
	task->tgid = pid;
	task->leader = task;
	task->comm = "?";
	task->running = true;
	*arena_push(&flow->arena, flow->tasks, flow->nr_tasks) = task;
	*map_slot(&flow->tasks_by_pid, &pid, sizeof(pid)) = task;
	return task;
}

static bool begins_task(const struct flow *flow, const struct flow_event *event)
{
	if (flow->system_wide)
		return true;
	if (event->pid == flow->command_pid)
		return event->type == FLOW_EXEC;
	/* Its fork was lost. */
	return flow->prefiltered && event->type == FLOW_LATENCY && event->pid;
}

static void join_old_process(struct flow *flow, struct flow_task *task)
{
	const struct flow_task *old = map_get(&flow->old_tasks, &task->pid, sizeof(task->pid));

	if (!old || old->tgid == task->pid)
		return;
	task->tgid = old->tgid;
	task->leader = map_get(&flow->old_tasks, &old->tgid, sizeof(old->tgid)) ?: task;
}

/* Returns NULL for a task that is not followed. */
static struct flow_task *task_of(struct flow *flow, const struct flow_event *event)
{
	struct flow_task *task = map_get(&flow->tasks_by_pid, &event->pid, sizeof(event->pid));

	if (task || event->pid == flow->own_pid)
		return task;
	if (!begins_task(flow, event))
		return NULL;
	task = new_task(flow, event->pid);
	join_old_process(flow, task);
	/* A task that is first seen being woken has been away since before the trace. */
	task->running = event->type != FLOW_SWITCH_IN &&
			(event->type != FLOW_LATENCY || kind_has_file(event->site->at.kind) ||
			 kind_is_request(event->site->at.kind));
	return task;
}

/* A pid may be used again, by a task that is not ours. */
static void add_fork(struct flow *flow, const struct flow_task *parent,
		     const struct flow_event *event)
{
	struct flow_task *child;

	if (!parent) {
		*map_slot(&flow->tasks_by_pid, &event->child_pid, sizeof(event->child_pid)) = NULL;
		return;
	}
	child = new_task(flow, event->child_pid);
	child->comm = parent->comm;
	if (event->is_thread) {
		child->tgid = parent->tgid;
		child->leader = parent->leader;
	}
	child->running = false;
	child->off_since_ns = event->time_ns;
}

/* For how long @task had been off the CPU, in all, by @time_ns. */
static u64 off_cpu_until(const struct flow_task *task, u64 time_ns)
{
	u64 open_ns = task->running ? 0 : sub_sat(time_ns, task->off_since_ns);
	size_t nr_begun = count_below(task->gaps, task->nr_gaps, sizeof(*task->gaps), time_ns);
	const struct off_cpu *gap;

	if (!nr_begun)
		return open_ns;
	gap = &task->gaps[nr_begun - 1];
	return gap->earlier_ns + min_u64(time_ns, gap->to_ns) - gap->from_ns + open_ns;
}

static void switch_in(struct flow *flow, struct flow_task *task, u64 time_ns)
{
	struct off_cpu gap = {
		.from_ns = task->off_since_ns,
		.to_ns = time_ns,
		.earlier_ns = off_cpu_until(task, task->off_since_ns),
	};

	if (task->running)
		return;
	*arena_push(&flow->arena, task->gaps, task->nr_gaps) = gap;
	task->running = true;
}

static bool lies_inside(const struct flow_node *inner, const struct flow_node *outer)
{
	return inner->start_ns >= outer->start_ns && flow_node_end(inner) <= flow_node_end(outer);
}

/*
 * Events arrive as they end, so there is no entry to match with an exit. A new
 * one adopts the latest roots that lie inside it. While a task is being built,
 * its roots are listed latest first.
 */
static void adopt_children(struct flow_task *task, struct flow_node *node)
{
	u64 covered_ns = 0, next_ns = flow_node_end(node);

	while (task->roots && lies_inside(task->roots, node)) {
		struct flow_node *child = task->roots;

		task->roots = child->next;
		child->next = node->children;
		child->parent = node;
		node->children = child;
		covered_ns += sub_sat(min_u64(flow_node_end(child), next_ns), child->start_ns);
		next_ns = child->start_ns;
	}
	node->self_ns = sub_sat(node->total_ns, covered_ns);
	node->overlaps = task->roots && flow_node_end(task->roots) > node->start_ns;
}

static void add_node(struct flow *flow, struct flow_task *task, const struct flow_event *event)
{
	struct flow_node *node = arena_alloc(&flow->arena, sizeof(*node));

	node->site = event->site;
	node->start_ns = event->start_ns;
	node->total_ns = event->duration_ns;
	/* Events without a task come from all CPUs, and have nothing to do with each other. */
	if (task->pid) {
		adopt_children(task, node);
		node->off_cpu_ns = off_cpu_until(task, flow_node_end(node)) -
				   off_cpu_until(task, node->start_ns);
	} else {
		node->self_ns = node->total_ns;
		node->overlaps = true;
	}
	node->next = task->roots;
	task->roots = node;
	flow->start_ns = min_u64(flow->start_ns, node->start_ns);
}

/* A request is no time of its owner's, and does not tell whether that is on a CPU. */
static void add_request(struct flow *flow, const struct flow_event *event)
{
	struct flow_task *task = map_get(&flow->tasks_by_pid, &event->pid, sizeof(event->pid));
	const struct flow_event ownerless = { .type = FLOW_LATENCY, .site = event->site };
	struct flow_node *node;

	task = task ?: task_of(flow, &ownerless);
	if (!task)
		return;
	node = arena_alloc(&flow->arena, sizeof(*node));
	*node = (struct flow_node){
		.site = event->site,
		.start_ns = event->start_ns,
		.total_ns = event->duration_ns,
		.self_ns = event->duration_ns,
		.off_cpu_ns = event->duration_ns,
		.overlaps = true,
		.next = task->requests,
	};
	task->requests = node;
	flow->start_ns = min_u64(flow->start_ns, node->start_ns);
}

static void replay(struct flow *flow, const struct flow_event *event)
{
	struct flow_task *task = task_of(flow, event);

	if (event->type == FLOW_FORK)
		add_fork(flow, task, event);
	if (!task)
		return;
	task->comm = event->comm ?: task->comm;
	if (event->type == FLOW_LATENCY) {
		add_node(flow, task, event);
	} else if (event->type == FLOW_SWITCH_IN) {
		switch_in(flow, task, event->time_ns);
	} else if (event->type == FLOW_SWITCH_OUT) {
		task->running = false;
		task->off_since_ns = event->time_ns;
	}
}

struct flow_node *flow_next(const struct flow_node *node, size_t *depth)
{
	if (node->children) {
		++*depth;
		return node->children;
	}
	while (!node->next && node->parent) {
		node = node->parent;
		--*depth;
	}
	return node->next;
}

static void summarize(const struct flow_node *node)
{
	size_t depth = 0;

	while (node) {
		struct flow_site *site = node->site;
		const struct flow_node *next = flow_next(node, &depth);

		site->count++;
		site->self_ns = add_sat(site->self_ns, node->self_ns);
		site->max_ns = max_u64(site->max_ns, node->total_ns);
		if (!site->depth++) {
			site->total_ns = add_sat(site->total_ns, node->total_ns);
			site->off_cpu_ns = add_sat(site->off_cpu_ns, node->off_cpu_ns);
		}
		for (; node && (!next || node != next->parent); node = node->parent)
			node->site->depth--;
		node = next;
	}
}

/* Returns @rest reversed, with @list after it. */
static struct flow_node *reverse_onto(struct flow_node *rest, struct flow_node *list)
{
	while (rest) {
		struct flow_node *node = rest;

		rest = node->next;
		node->next = list;
		list = node;
	}
	return list;
}

static int compare_events(const void *left, const void *right)
{
	const struct flow_event *a = left, *b = right;

	/* Of two that end together, the shorter is inside the other. */
	return compare_u64(a->time_ns, b->time_ns) ?: compare_u64(a->duration_ns, b->duration_ns) ?:
	       compare_u64(a->order, b->order);
}

static int compare_sites(const void *left, const void *right)
{
	const struct flow_site *a = *(struct flow_site *const *)left;
	const struct flow_site *b = *(struct flow_site *const *)right;

	return compare_u64(b->total_ns, a->total_ns) ?: callsite_compare(&a->at, &b->at);
}

void flow_build(struct flow *flow)
{
	/* Each CPU has a buffer of its own, and a task moves between them. */
	sort(flow->events, flow->nr_events, sizeof(*flow->events), compare_events);
	flow->start_ns = U64_MAX;
	for (size_t i = 0; i < flow->nr_events; i++) {
		const struct flow_event *event = &flow->events[i];

		if (event->type == FLOW_LATENCY && kind_is_io(event->site->at.kind))
			add_request(flow, event);
		else
			replay(flow, event);
	}
	for (size_t i = 0; i < flow->nr_tasks; i++) {
		struct flow_task *task = flow->tasks[i];

		task->roots = reverse_onto(task->roots, reverse_onto(task->requests, NULL));
		summarize(task->roots);
	}
	sort(flow->sites, flow->nr_sites, sizeof(struct flow_site *), compare_sites);
}

void flow_release(struct flow *flow)
{
	free(flow->events);
	map_release(&flow->sites_by_text);
	map_release(&flow->comms);
	map_release(&flow->tasks_by_pid);
	map_release(&flow->old_tasks);
	arena_release(&flow->arena);
	strbuf_release(&flow->scratch);
}
