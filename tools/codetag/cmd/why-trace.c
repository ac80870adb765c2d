// SPDX-License-Identifier: GPL-2.0
#include <fts.h>
#include <limits.h>
#include <mntent.h>
#include <unistd.h>

#include "cmd/why-trace.h"
#include "input/borrowed-rules.h"
#include "input/run.h"
#include "input/source.h"
#include "model/cgroup.h"
#include "output/print.h"
#include "timeline/machine-trace.h"
#include "timeline/sleepers.h"
#include "timeline/work-names.h"
#include "util/text.h"

#define CGROUP_SCAN_NS		(250 * NSEC_PER_MSEC)
/* Summing loses the order of pieces, which only a time line shows. */
#define TIME_LINE_BUDGET	(1024 * 1024UL)

struct session {
	const struct options *opts;
	const struct why_target *target;
	int tgid;			/* of COMMAND or of --pid */
	char cgroup[PATH_MAX];		/* the folder of --cgroup */
	struct strbuf subject;
	struct machine machine;
	struct source counters;
	u64 start_ns, nr_overrun;
};

/* A user's manager may have a unit of the same name, further down. */
static bool find_unit(struct session *session, char *mount, const char *unit)
{
	char *const roots[] = { mount, NULL };
	FTS *tree = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);
	const FTSENT *entry;
	int level = INT_MAX;

	while (tree && (entry = fts_read(tree))) {
		if (entry->fts_info != FTS_D || entry->fts_level >= level ||
		    !cgroup_matches(unit, entry->fts_path + strlen(mount)))
			continue;
		level = entry->fts_level;
		snprintf(session->cgroup, sizeof(session->cgroup), "%s", entry->fts_path);
	}
	if (tree)
		fts_close(tree);
	return level != INT_MAX;
}

/* PATH starts at the root of cgroup2, or is the folder itself, or is a unit's name. */
static int find_cgroup(struct session *session, const char *path)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	const struct mntent *mount;
	char file[PATH_MAX + 32];
	bool found = false;

	while (mounts && !found && (mount = getmntent(mounts))) {
		if (!streq(mount->mnt_type, "cgroup2"))
			continue;
		snprintf(session->cgroup, sizeof(session->cgroup), "%s/%s", mount->mnt_dir,
			 after_prefix(path, mount->mnt_dir) ?: path);
		snprintf(file, sizeof(file), "%s/cgroup.threads", session->cgroup);
		found = !access(file, R_OK) ||
			(!strchr(path, '/') && find_unit(session, mount->mnt_dir, path));
	}
	if (mounts)
		endmntent(mounts);
	return found ? 0 : fail("there is no cgroup %s"
				CURE("give a unit, or a path as in /proc/PID/cgroup of cgroup2"),
				path);
}

static int find_target(struct session *session)
{
	const struct why_target *target = session->target;
	struct strbuf *subject = &session->subject;
	struct task_status status;

	for (char **word = session->opts->argv; word && *word; word++) {
		strbuf_puts(subject, subject->len ? " " : "");
		text_escape(subject, *word, strlen(*word), "");
	}
	if (target->cgroup) {
		session->machine.following = FOLLOW_DESCENDANTS;
		strbuf_puts(subject, "cgroup ");
		text_escape(subject, target->cgroup, strlen(target->cgroup), "");
		return find_cgroup(session, target->cgroup);
	}
	if (!target->pid)
		return 0;
	if (!task_status_read(target->pid, &status))
		return fail("there is no process %d; check the pid", target->pid);
	session->machine.following = FOLLOW_THREADS;
	session->tgid = status.tgid;
	text_escape(subject, status.comm, strlen(status.comm), " \\");
	strbuf_printf(subject, " (pid %d)", status.tgid);
	return 0;
}

/* A kernel may lack some of the kinds. The path is the same without their labels. */
static int borrow_kinds(const char *proc)
{
	static const char *const kinds[] = { "sleep", "isleep", "lock", "reclaim", "throttled" };

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (rules_borrow_if_available(proc, kinds[i]))
			return -1;
	return rules_borrow_ledger(proc);
}

static void follow_member(void *context, int pid)
{
	struct session *session = context;
	struct machine *machine = &session->machine;

	machine_follow(machine, pid, max_u64(session->start_ns, machine->now_ns));
}

static void follow_target(struct session *session)
{
	struct machine *machine = &session->machine;

	if (session->target->cgroup) {
		tasks_visit_cgroup(session->cgroup, follow_member, session);
		/* The machine lags, so a task that is missing may have its last moments to come. */
		machine_follow_only_listed(machine, monotonic_ns());
		return;
	}
	for (size_t i = 0; i < machine->nr_tasks; i++)
		if (machine->tasks[i]->tgid == session->tgid)
			follow_member(session, machine->tasks[i]->pid);
}

static int start_tracing(struct session *session, struct trace *trace)
{
	works_watch(trace);
	if (trace_start(trace, 0))
		return -1;
	machine_init(&session->machine, sysconf(_SC_NPROCESSORS_CONF), monotonic_ns());
	if (sleepers_describe_all(&session->machine, session->opts->proc))
		return -1;
	trace_read(trace);
	session->start_ns = monotonic_ns();
	follow_target(session);
	return 0;
}

/*
 * The trace goes on while /proc is read. So a sleep that outlasts the run either
 * has its event after all, or is still the one that /proc tells of.
 */
static int stop_tracing(struct session *session, struct trace *trace)
{
	struct machine *machine = &session->machine;

	machine->end_ns = monotonic_ns();
	usleep(TRACE_SETTLE_NS / NSEC_PER_USEC);
	trace_read(trace);
	if (sleepers_describe_followed(machine, session->opts->proc))
		return -1;
	session->nr_overrun = trace_stop(trace);
	machine->now_ns = max_u64(machine->now_ns, machine->end_ns);
	machine_finish(machine);
	works_name(&machine->paths, trace);
	return 0;
}

static void read_until_over(struct session *session, struct trace *trace, struct run *run)
{
	u64 scanned_ns = session->start_ns;

	while (run_wait(run, monotonic_ns() + TRACE_POLL_NS)) {
		trace_read(trace);
		if (session->target->cgroup && monotonic_ns() > scanned_ns + CGROUP_SCAN_NS) {
			follow_target(session);
			scanned_ns = monotonic_ns();
		}
	}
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
	ret = trace_open(&trace, &machine_reader, &session->machine, session->target->buffer_kib) ?:
	      borrow_kinds(opts->proc) ?: run_hold_command(&run);
	session->tgid = session->tgid ?: run.pid;
	ret = ret ?: start_tracing(session, trace) ?: run_start(&run);
	if (!ret) {
		read_until_over(session, trace, &run);
		ret = stop_tracing(session, trace);
	}
	ret = run_finish(&run, ret);
	counters->exit_status = run.status;
	trace_close(trace);
	ret = ret ?: source_sample(counters, opts);
	rules_return();
	return ret;
}

static void print_gaps(FILE *out, const struct session *session)
{
	const struct machine *machine = &session->machine;

	if (session->nr_overrun)
		fprintf(out,
			"# Lost %llu trace events to full buffers, so their time is unknown; raise --buffer.\n",
			session->nr_overrun);
	if (machine->paths.nr_shortened)
		fprintf(out, "# Paths were too long or too many, and %llu steps were left out.\n",
			machine->paths.nr_shortened);
	if (machine->paths.nr_unnamed_objects)
		fprintf(out, "# Only the first %d files, pipes, sockets and futexes are named.\n",
			OBJECTS_LIMIT);
	if (machine->paths.nr_unnamed_works)
		fprintf(out, "# The kernel has no name for %zu work function%s, shown as work:?.\n",
			machine->paths.nr_unnamed_works, plural(machine->paths.nr_unnamed_works));
	if (machine->account.keeps_slices && machine->summed_ns > session->start_ns)
		fprintf(out, "# The first %s are summed by cause, and not in order.\n",
			format_duration(machine->summed_ns - session->start_ns).text);
	if (machine->account.nr_slices_dropped)
		fprintf(out, "# Left out %llu slices past the limit of %lu.\n",
			machine->account.nr_slices_dropped, SLICES_LIMIT);
}

static void print_answer(struct session *session, struct why_report *report)
{
	const struct options *opts = session->opts;
	struct snapshot *counters = session->counters.table;
	struct paths *paths = &session->machine.paths;
	FILE *remarks = why_remarks(opts->out, report);

	report->account = &session->machine.account;
	report->subject = session->subject.data;
	report->duration_ns = session->machine.end_ns - session->start_ns;
	report->nr_lost = session->nr_overrun + snapshot_counter(counters, "lost_trace");
	for (size_t i = 0; i < paths->nr_sites; i++)
		symbols_resolve(session->counters.symbols, paths->sites[i]);
	counters->lines_remark = symbols_remark(session->counters.symbols);
	print_why(opts->out, report);
	print_gaps(remarks, session);
	print_losses(remarks, counters);
}

int why_trace(const struct options *opts, struct why_report *report,
	      const struct why_target *target)
{
	struct session session = { .opts = opts, .target = target, .counters.files = TABLE_FILES };
	int ret;

	session.machine.account.sets_idle_apart = !opts->argv;
	if (report->format == WHY_TRACE) {
		session.machine.account.keeps_slices = true;
		session.machine.budget = TIME_LINE_BUDGET;
	}
	ret = find_target(&session) ?: capture(&session);
	if (!ret)
		print_answer(&session, report);
	machine_release(&session.machine);
	strbuf_release(&session.subject);
	return source_finish(&session.counters, ret);
}
