// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "flow/flow.h"
#include "input/borrowed-rules.h"
#include "input/run.h"
#include "input/source.h"
#include "output/print.h"
#include "timeline/trace.h"

static bool system_wide, summary_only;
static u64 buffer_kib = TRACE_BUFFER_KIB;

static const struct option_spec own_options[] = {
	{ "system-wide", 'S', "follow all tasks, not only those of COMMAND",
	  .given = &system_wide },
	{ "summary", 0, "print only the summary by callsite", .given = &summary_only },
	{ "buffer", 'b', "trace buffer for each CPU (default 4096)",
	  "KIB", VALUE_NUMBER, &buffer_kib },
	{}
};

struct session {
	const struct options *opts;
	struct flow flow;
	struct source counters;
	u64 nr_overrun;
};

/* A task reports these itself. */
static u64 own_kinds(void)
{
	return kinds_with_file() | kinds_parse("request");
}

static u64 followed_kinds(const struct options *opts)
{
	const char *glob = opts->selector.values[SELECT_KIND];
	u64 kinds = glob ? kinds_matching(glob) : own_kinds();

	for (size_t i = 0; i < opts->enable.count; i++)
		kinds |= kinds_matching(opts->enable.words[i]);
	return kinds;
}

/* A kind that is asked for by its name is of no use while it is off. */
static int borrow_kinds(const struct options *opts)
{
	const char *name = or_empty(opts->selector.values[SELECT_KIND]);

	if ((kinds_parse(name) & ~kinds_with_file()) && rules_borrow(opts->proc, name, false))
		return -1;
	return rules_borrow_enabled(opts);
}

/* Sleeps, wake-ups and timers fire in another task, so a filter on pids would drop them. */
static int start_tracing(struct session *session, struct trace *trace)
{
	u64 kinds = followed_kinds(session->opts);
	struct flow *flow = &session->flow;
	struct strbuf filter = {};
	int ret;

	strbuf_puts(&filter, "kind == \"");
	kinds_format(&filter, kinds, "\" || kind == \"");
	strbuf_putc(&filter, '"');
	flow->prefiltered = !flow->system_wide && !(kinds & ~own_kinds());
	if (flow->system_wide)
		tasks_visit_all(flow_add_old_task, flow);
	ret = trace_filter(trace, "latency", filter.data) ?:
	      trace_start(trace, flow->prefiltered ? flow->command_pid : 0);
	strbuf_release(&filter);
	return ret;
}

static int capture(struct session *session)
{
	const struct options *opts = session->opts;
	struct source *counters = &session->counters;
	struct trace *trace;
	struct run run;
	int ret;

	if (symbols_open(&counters->symbols, opts->vmlinux) || source_sample(counters, opts))
		return -1;
	run_prepare(&run, opts);
	ret = trace_open(&trace, &flow_reader, &session->flow, buffer_kib) ?: borrow_kinds(opts) ?:
	      run_hold_command(&run);
	session->flow.command_pid = run.pid;
	ret = ret ?: start_tracing(session, trace) ?: run_start(&run);
	while (!ret && run_wait(&run, monotonic_ns() + TRACE_POLL_NS))
		trace_read(trace);
	if (!ret)
		session->nr_overrun = trace_stop(trace);
	ret = run_finish(&run, ret);
	counters->exit_status = run.status;
	trace_close(trace);
	ret = ret ?: source_sample(counters, opts);
	rules_return();
	return ret;
}

static void print_flow(struct session *session, bool as_json)
{
	const struct options *opts = session->opts;
	struct snapshot *counters = session->counters.table;
	struct flow *flow = &session->flow;
	u64 lost = session->nr_overrun + flow->nr_over_limit +
		   snapshot_counter(counters, "lost_trace");
	FILE *remarks = as_json ? stderr : opts->out;

	flow_build(flow);
	for (size_t i = 0; i < flow->nr_sites; i++)
		symbols_resolve(session->counters.symbols, &flow->sites[i]->at);
	counters->lines_remark = symbols_remark(session->counters.symbols);
	if (as_json) {
		print_flow_json(opts->out, flow, lost);
	} else {
		if (!summary_only)
			print_flow_trees(opts->out, flow, has_option(opts, OPT_NS));
		print_flow_summary(opts->out, flow, has_option(opts, OPT_NS));
	}
	if (session->nr_overrun)
		fprintf(remarks,
			"# Lost %llu trace events to full buffers, so trees and times have gaps; raise --buffer.\n",
			session->nr_overrun);
	if (flow->nr_over_limit)
		fprintf(remarks,
			"# Lost %llu trace events past the limit of %lu; run for less long, or add selectors.\n",
			flow->nr_over_limit, FLOW_EVENTS_LIMIT);
	print_losses(remarks, counters);
}

static int run_flow(struct options *opts)
{
	struct session session = {
		.opts = opts,
		.flow = {
			.selector = &opts->selector,
			.own_pid = getpid(),
			.system_wide = !opts->argv || system_wide,
		},
		.counters = { .files = TABLE_FILES },
	};
	const char *format = opts->format ?: "text";
	int ret;

	if (!wants_interval(opts))
		return fail("flow needs something to follow"
			    CURE("add -- COMMAND, or -d TIME for all tasks"));
	if (!streq(format, "text") && !streq(format, "json"))
		return fail("'%s' is not a format; expected text or json", format);
	ret = capture(&session);
	if (!ret)
		print_flow(&session, streq(format, "json"));
	flow_release(&session.flow);
	return source_finish(&session.counters, ret);
}

const struct command cmd_flow = {
	.name = "flow",
	.summary = "Trace a command's spans and waits, as a text tree or as json",
	.options = (SOURCE_OPTIONS & ~(BIT(OPT_INPUT) | BIT(OPT_LAST))) | BIT(OPT_NS) |
		   BIT(OPT_FORMAT),
	.own_options = own_options,
	.run = run_flow,
};
