// SPDX-License-Identifier: GPL-2.0
#include <limits.h>

#include "cmd/why-trace.h"
#include "explain/outlier.h"
#include "explain/pending.h"
#include "timeline/trace.h"

#define DEFAULT_TOP 10

static struct why_target target = { .buffer_kib = TRACE_BUFFER_KIB };
static const char *outlier;
static bool has_pid, pending;
static u64 pid;

static const struct option_spec own_options[] = {
	{ "pid", 'p', "the threads of this running process, with -d",
	  "PID", VALUE_NUMBER, &pid, &has_pid },
	{ "cgroup", 0, "the threads in this cgroup and below, with -d",
	  "PATH", VALUE_TEXT, &target.cgroup },
	{ "outlier", 0, "a past outlier: its number, last or longest",
	  "WHICH", VALUE_TEXT, &outlier },
	{ "pending", 0, "a hang that is going on", .given = &pending },
	{ "buffer", 'b', "trace buffer for each CPU (default 4096)",
	  "KIB", VALUE_NUMBER, &target.buffer_kib },
	{}
};

static int check_traced(const struct options *opts)
{
	if (opts->input)
		return fail("a recording holds no trace"
			    CURE("with -i, --since or --until, give --outlier or --pending"));
	if (!selector_is_empty(&opts->selector))
		return fail("why accounts for all of the time, so it takes no selector here");
	if (!wants_interval(opts))
		return fail("for how long? Add -d TIME; Ctrl-C ends it early");
	if (has_pid && (!pid || pid > INT_MAX))
		return fail("bad --pid %llu; expected the number of a process", pid);
	target.pid = (int)pid;
	return 0;
}

static int check_question(const struct options *opts)
{
	int nr_questions = !!opts->argv + has_pid + !!target.cgroup + !!outlier + pending;

	if (nr_questions != 1)
		return fail("give %sone of -- COMMAND, --pid, --cgroup, --outlier and --pending",
			    nr_questions ? "only " : "");
	if (!outlier && !pending)
		return check_traced(opts);
	if (opts->duration_ns)
		return fail("--%s takes no time; leave out -d", pending ? "pending" : "outlier");
	if (opts->format && !streq(opts->format, "text"))
		return fail("--%s answers in text only; leave out --format",
			    pending ? "pending" : "outlier");
	return 0;
}

static int run_why(struct options *opts)
{
	struct reasons reasons = {};
	struct why_report report = {
		.reasons = &reasons,
		.top = has_option(opts, OPT_TOP) ? opts->top : DEFAULT_TOP,
		.raw_ns = has_option(opts, OPT_NS),
	};
	int ret = check_question(opts) ?: reasons_read_built_in(&reasons);

	if (!ret)
		ret = outlier ? why_outlier(opts, &report, outlier) :
		      pending ? why_pending(opts, &report) : why_trace(opts, &report, &target);
	reasons_release(&reasons);
	return ret;
}

const struct command cmd_why = {
	.name = "why",
	.summary = "Explain a slow command, a service, a past outlier or a hang",
	.options = BIT(OPT_INPUT) | BIT(OPT_DURATION) | BIT(OPT_TOP) | BIT(OPT_NS) |
		   BIT(OPT_FORMAT) | BIT(OPT_VMLINUX) | BIT(OPT_OUTPUT) | BIT(OPT_PROC),
	.own_options = own_options,
	.run = run_why,
};
