// SPDX-License-Identifier: GPL-2.0
#include <limits.h>

#include "cmd/why-trace.h"
#include "explain/outlier.h"
#include "explain/overview.h"
#include "explain/pending.h"
#include "explain/slow.h"
#include "timeline/trace.h"

#define DEFAULT_TOP 10

static struct why_target target = { .buffer_kib = TRACE_BUFFER_KIB };
static const char *outlier;
static bool has_pid, pending, slow;
static u64 pid;

static const struct option_spec own_options[] = {
	{ "pid", 'p', "the threads of this running process, with -d",
	  "PID", VALUE_NUMBER, &pid, &has_pid },
	{ "cgroup", 0, "this cgroup or unit, and below; with -d, its threads",
	  "PATH", VALUE_TEXT, &target.cgroup },
	{ "outlier", 0, "a past outlier: its number, last or longest",
	  "WHICH", VALUE_TEXT, &outlier },
	{ "slow", 0, "all events over their threshold, summed", .given = &slow },
	{ "pending", 0, "a hang that is going on", .given = &pending },
	{ "buffer", 'b', "trace buffer for each CPU (default 4096)",
	  "KIB", VALUE_NUMBER, &target.buffer_kib },
	{}
};

static const char *const format_names[NR_WHY_FORMATS] = { "text", "json", "folded", "trace" };

static bool is_traced(const struct options *opts)
{
	return !slow && (opts->argv || has_pid || (target.cgroup && opts->duration_ns && !outlier));
}

static int check_traced(const struct options *opts)
{
	if (opts->input)
		return fail("a recording holds no trace"
			    CURE("with -i, --since or --until, give --cgroup in place of --pid"));
	if (!wants_interval(opts))
		return fail("for how long? Add -d TIME; Ctrl-C ends it early");
	if (has_pid && (!pid || pid > INT_MAX))
		return fail("bad --pid %llu; expected the number of a process", pid);
	target.pid = (int)pid;
	return 0;
}

static int check_question(const struct options *opts)
{
	int nr_questions = (opts->argv && !slow) + has_pid + (target.cgroup && !outlier) +
			   !!outlier + slow + pending;

	if (opts->label && (nr_questions > 1 || opts->duration_ns))
		return fail("--label finds a past outlier"
			    CURE("leave out COMMAND, -d, --pid, --slow and --pending"));
	if (nr_questions > 1)
		return fail("give only one of %s",
			    "-- COMMAND, --pid, --cgroup, --outlier, --slow and --pending");
	if (target.cgroup && !*target.cgroup)
		return fail("bad --cgroup ''; expected a path, or the name of a unit");
	if ((outlier || pending) && opts->duration_ns)
		return fail("--%s takes no time; leave out -d", pending ? "pending" : "outlier");
	if (!outlier && !pending && !slow && !selector_is_empty(&opts->selector))
		return fail("why accounts for all of the time, so it takes no selector here"
			    CURE("--slow and --outlier do"));
	return is_traced(opts) ? check_traced(opts) : 0;
}

static int choose_format(const struct options *opts, struct why_report *report)
{
	while (opts->format && !streq(format_names[report->format], opts->format))
		if (++report->format == NR_WHY_FORMATS)
			return fail("'%s' is not a format; expected text, json, folded or trace",
				    opts->format);
	if (pending && report->format != WHY_TEXT)
		return fail("--pending answers in text only; leave out --format");
	if (!is_traced(opts) && report->format > (outlier || slow ? WHY_FOLDED : WHY_JSON))
		return fail("this form of why has no format %s; expected text%s", opts->format,
			    outlier || slow ? ", json or folded" : " or json");
	return 0;
}

static int answer(const struct options *opts, struct why_report *report)
{
	if (outlier)
		return why_outlier(opts, report, outlier, target.cgroup);
	if (slow)
		return why_slow(opts, report);
	if (pending)
		return why_pending(opts, report);
	if (is_traced(opts))
		return why_trace(opts, report, &target);
	return why_overview(opts, report, target.cgroup);
}

static int run_why(struct options *opts)
{
	struct reasons reasons = {};
	struct why_report report = {
		.reasons = &reasons,
		.top = has_option(opts, OPT_TOP) ? opts->top : DEFAULT_TOP,
		.raw_ns = has_option(opts, OPT_NS),
	};
	int ret;

	if (opts->label && !outlier)
		outlier = "longest";
	ret = check_question(opts) ?: choose_format(opts, &report) ?:
	      reasons_read_built_in(&reasons) ?: answer(opts, &report);
	reasons_release(&reasons);
	return ret;
}

const struct command cmd_why = {
	.name = "why",
	.summary = "Say who held up whom; explain a command, an outlier or a hang",
	.options = BIT(OPT_INPUT) | BIT(OPT_DURATION) | BIT(OPT_TOP) | BIT(OPT_NS) |
		   BIT(OPT_LABEL) | BIT(OPT_FORMAT) | BIT(OPT_VMLINUX) | BIT(OPT_OUTPUT) |
		   BIT(OPT_PROC),
	.own_options = own_options,
	.run = run_why,
};
