// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "input/live.h"
#include "input/recording.h"
#include "input/rules.h"
#include "input/run.h"

#define DEFAULT_OUTPUT	"codetag.rec"
#define RECORDED_FILES	(TABLE_FILES | BIT(PROC_PENDING) | BIT(PROC_OUTLIERS))

static bool compressed;

static const struct option_spec own_options[] = {
	{ "gzip", 'z', "compress, to " DEFAULT_OUTPUT ".gz by default", .given = &compressed },
	{}
};

struct recorder {
	const struct options *opts;
	const char *path;
	void *file;			/* zlib's, which also writes plain text */
	struct recording_writer writer;
	u64 nr_snapshots;
	u64 written_seq, newest_seq;	/* of outliers: before this snapshot, and with it */
};

/* Of the latest outliers, only the new ones. Each row's longest is in every snapshot. */
static bool keeps_outlier(struct recorder *recorder, const struct parser *parser)
{
	const struct outlier *outlier = parser->outlier;

	if (!outlier_matches(&recorder->opts->selector, outlier))
		return false;
	if (parser->snap->nr_longest)
		return true;
	recorder->newest_seq = max_u64(recorder->newest_seq, outlier->seq);
	return outlier->seq > recorder->written_seq;
}

/* The kernel's lines are kept as they are, so a later codetag finds all their fields. */
static void keep_line(void *context, const struct parser *parser, const struct lines *lines)
{
	struct recorder *recorder = context;

	if (!parser->subject ||
	    (parser->outlier ? keeps_outlier(recorder, parser) :
			       selector_matches(&recorder->opts->selector, parser->subject)))
		recording_add(&recorder->writer, lines);
}

/* Each call ends a gzip member, so the file is whole after every snapshot. */
static int write_all(struct recorder *recorder, const char *text)
{
	if (gzputs(recorder->file, text) >= 0 && gzflush(recorder->file, Z_FINISH) == Z_OK)
		return 0;
	return fail("cannot write %s: %s" CURE("make room, and %s its %llu snapshot%s"),
		    recorder->path, strerror(errno), compressed ? "keep" : "--append to",
		    recorder->nr_snapshots, plural(recorder->nr_snapshots));
}

static int check_appendable(const char *path)
{
	struct recording rec;
	struct lines lines;

	if (lines_open(&lines, path) || recording_open(&rec, &lines))
		return -1;
	recording_close(&rec);
	return 0;
}

static int open_recording(struct recorder *recorder)
{
	const struct options *opts = recorder->opts;
	const char *path = recorder->path;
	bool append = has_option(opts, OPT_APPEND);
	struct stat st;
	bool has_data = !streq(path, "-") && !stat(path, &st) && S_ISREG(st.st_mode) && st.st_size;
	int fd;

	if (has_data && !append && !has_option(opts, OPT_FORCE))
		return fail("%s exists"
			    CURE("give another name with -o, or use --append or --force"), path);
	if (has_data && append && check_appendable(path))
		return -1;
	/* The figures need privilege to read, so the file is private. */
	if (streq(path, "-"))
		fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	else
		fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | (append ? O_APPEND : O_TRUNC),
			  0600);
	if (fd < 0)
		return fail("cannot write %s: %s; check the directory and its permissions", path,
			    strerror(errno));
	recorder->file = must(gzdopen(fd, compressed ? "w" : "wT"));
	/* The file may end in the middle of a line. */
	return write_all(recorder, has_data && append ? "\n" : RECORDING_HEADER);
}

static int read_snapshot(struct recorder *recorder)
{
	const struct line_observer observer = { keep_line, recorder };
	struct snapshot snap = {};
	int ret;

	recorder->written_seq = recorder->newest_seq;
	recording_begin(&recorder->writer);
	ret = live_read(recorder->opts->proc, RECORDED_FILES, &snap, &observer);
	recording_end(&recorder->writer, &snap);
	snapshot_release(&snap);
	return ret;
}

/* Nothing is buffered, so a kill loses at most this snapshot. */
static int write_snapshot(struct recorder *recorder)
{
	if (write_all(recorder, recorder->writer.text.data))
		return -1;
	recorder->nr_snapshots++;
	return 0;
}

static int record_run(struct recorder *recorder, struct run *run)
{
	const struct options *opts = recorder->opts;
	bool running = true;
	u64 due_ns;

	/* The file is touched only once the kernel has proved readable. */
	if (read_snapshot(recorder) || open_recording(recorder) || write_snapshot(recorder) ||
	    run_start(run))
		return -1;
	due_ns = monotonic_ns();
	while (running && recorder->nr_snapshots < (opts->count ?: U64_MAX)) {
		due_ns = max_u64(add_sat(due_ns, opts->interval_ns), monotonic_ns());
		running = run_wait(run, due_ns);
		if (read_snapshot(recorder) || write_snapshot(recorder))
			return -1;
	}
	return 0;
}

/* The terminal signals the whole pipeline, and gzip dies with all that it holds. */
static void warn_of_ctrl_c(const struct recorder *recorder)
{
	const struct options *opts = recorder->opts;
	struct stat st;

	if (streq(recorder->path, "-") && !opts->count && !opts->duration_ns && !compressed &&
	    isatty(STDERR_FILENO) && !fstat(STDOUT_FILENO, &st) && S_ISFIFO(st.st_mode))
		warn("warning: Ctrl-C will also end the pipe's reader, which may lose what it holds"
		     CURE("to compress, use --gzip"));
}

static int run_record(struct options *opts)
{
	struct recorder recorder = {
		.opts = opts,
		.path = opts->output ?: compressed ? DEFAULT_OUTPUT ".gz" : DEFAULT_OUTPUT,
	};
	struct run run;
	int ret;

	if (opts->argv && streq(recorder.path, "-"))
		return fail("COMMAND's output would mix with the recording; give -o a file");
	if (compressed && has_option(opts, OPT_APPEND))
		return fail("--gzip and --append do not go together"
			    CURE("record to a new file, and join the two with cat"));
	warn_of_ctrl_c(&recorder);
	if (rules_borrow_enabled(opts))
		return -1;
	run_prepare(&run, opts);
	ret = record_run(&recorder, &run);
	ret = run_finish(&run, ret);
	if (recorder.file && gzclose(recorder.file) != Z_OK && !ret)
		ret = fail("cannot write %s: %s"
			   CURE("check its free space"), recorder.path, strerror(errno));
	if (!ret && isatty(STDERR_FILENO))
		warn("wrote %llu snapshot%s to %s", recorder.nr_snapshots,
		     plural(recorder.nr_snapshots), recorder.path);
	strbuf_release(&recorder.writer.text);
	return ret ?: run.status;
}

const struct command cmd_record = {
	.name = "record",
	.summary = "Save snapshots at an interval, to " DEFAULT_OUTPUT " by default",
	.options = BIT(OPT_DURATION) | BIT(OPT_INTERVAL) | BIT(OPT_COUNT) | BIT(OPT_ENABLE) |
		   BIT(OPT_OUTPUT) | BIT(OPT_APPEND) | BIT(OPT_FORCE) | BIT(OPT_PROC),
	.own_options = own_options,
	.opens_output = true,
	.run = run_record,
};
