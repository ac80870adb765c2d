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
#include "output/keeper.h"

#define DEFAULT_OUTPUT	"codetag.rec"
#define RECORDED_FILES	(TABLE_FILES | BIT(PROC_PENDING) | BIT(PROC_OUTLIERS))
#define DIR_INTERVAL_NS	(10 * NSEC_PER_SEC)

static bool compressed, packed, has_cap;
static struct keeper keeper = { .max_age_ns = 28 * NSEC_PER_DAY, .max_size = 1 << 30 };

static const struct option_spec own_options[] = {
	{ "zstd", 0, "store only what changed, and compress it", .given = &packed },
	{ "gzip", 'z', "compress, to " DEFAULT_OUTPUT ".gz by default", .given = &compressed },
	{ "dir", 0, "as --zstd, to a file a day; every 10s by default",
	  "DIR", VALUE_TEXT, &keeper.dir, &packed },
	{ "max-age", 0, "remove older days from DIR (default 28d)",
	  "TIME", VALUE_DURATION, &keeper.max_age_ns, &has_cap },
	{ "max-size", 0, "keep DIR's recordings within this (default 1G)",
	  "SIZE", VALUE_SIZE, &keeper.max_size, &has_cap },
	{}
};

struct recorder {
	const struct options *opts;
	const char *path;
	void *file;			/* zlib's, which also writes without compressing */
	struct recording_writer writer;
	struct packer packer;
	struct snapshot snap;
	u64 nr_snapshots;
	u64 nr_missed;			/* since the last that was written */
	u64 written_ns, written_seq;	/* its time, and its newest outlier */
};

/* Of the latest outliers, only the new ones. Each row's longest is in every snapshot. */
static bool keeps_outlier(struct recorder *recorder, const struct parser *parser)
{
	const struct outlier *outlier = parser->outlier;

	if (!outlier_matches(&recorder->opts->selector, outlier))
		return false;
	return parser->snap->nr_longest ||
	       outlier_is_new(outlier, recorder->written_seq, recorder->written_ns);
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
static int write_all(struct recorder *recorder, const char *data, size_t len)
{
	if (gzfwrite(data, 1, len, recorder->file) == len &&
	    gzflush(recorder->file, Z_FINISH) == Z_OK)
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
	if (rec.packed != packed)
		return fail("%s was recorded %s --zstd; append to it the same way", path,
			    rec.packed ? "with" : "without");
	return 0;
}

static int open_recording(struct recorder *recorder)
{
	const struct options *opts = recorder->opts;
	const char *path = recorder->path;
	bool append = has_option(opts, OPT_APPEND);
	const char *start;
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
	start = has_data && append ? "\n" : RECORDING_HEADER;
	return packed ? 0 : write_all(recorder, start, strlen(start));
}

static int read_snapshot(struct recorder *recorder)
{
	const struct line_observer observer = { keep_line, recorder };

	recording_begin(&recorder->writer);
	if (live_read(recorder->opts->proc, RECORDED_FILES, &recorder->snap, &observer))
		return -1;
	recording_end(&recorder->writer, &recorder->snap);
	return 0;
}

static int store(struct recorder *recorder)
{
	const struct strbuf *text = &recorder->writer.text;
	const struct snapshot *snap = &recorder->snap;
	struct strbuf block = {};
	int ret;

	if (keeper.dir)
		return keeper_add(&keeper, text->data, snap);
	if (!packed)
		return write_all(recorder, text->data, text->len);
	packer_add(&recorder->packer, text->data, snapshot_unix_ns(snap, snap->now_ns), &block);
	ret = write_all(recorder, block.data, block.len);
	strbuf_release(&block);
	return ret;
}

/* Nothing is buffered, so a kill loses at most this snapshot. */
static int write_snapshot(struct recorder *recorder)
{
	const struct snapshot *snap = &recorder->snap;

	if (store(recorder))
		return -1;
	recorder->written_ns = snap->now_ns;
	recorder->written_seq = snap->nr_outliers ? snap->outliers[snap->nr_outliers - 1].seq : 0;
	recorder->nr_snapshots++;
	return 0;
}

/* Nobody watches a directory's recorder, so it waits out a full disk or a missing module. */
static int bear(struct recorder *recorder, int ret)
{
	if (!keeper.dir)
		return ret;
	if (ret && !recorder->nr_missed)
		warn("warning: %s. Recording will go on by itself", failure());
	if (!ret && recorder->nr_missed)
		warn("recording again, after %llu snapshot%s that failed", recorder->nr_missed,
		     plural(recorder->nr_missed));
	recorder->nr_missed = ret ? recorder->nr_missed + 1 : 0;
	return 0;
}

static int record_run(struct recorder *recorder, struct run *run)
{
	const struct options *opts = recorder->opts;
	bool running = true;
	u64 due_ns;

	/* The file is touched only once the kernel has proved readable. */
	if (read_snapshot(recorder) ||
	    (keeper.dir ? keeper_open(&keeper) : open_recording(recorder)) ||
	    bear(recorder, write_snapshot(recorder)) || run_start(run))
		return -1;
	due_ns = monotonic_ns();
	for (u64 tried = 1; running && tried < (opts->count ?: U64_MAX); tried++) {
		due_ns = max_u64(add_sat(due_ns, opts->interval_ns), monotonic_ns());
		running = run_wait(run, due_ns);
		if (bear(recorder, read_snapshot(recorder) ?: write_snapshot(recorder)))
			return -1;
	}
	return recorder->nr_snapshots ? 0 : -1;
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

static int check_options(const struct options *opts)
{
	if (opts->argv && opts->output && streq(opts->output, "-"))
		return fail("COMMAND's output would mix with the recording; give -o a file");
	if (compressed && has_option(opts, OPT_APPEND))
		return fail("--gzip and --append do not go together"
			    CURE("record to a new file, and join the two with cat"));
	if (compressed && packed)
		return fail("--zstd and --dir compress already; leave out --gzip");
	if (has_cap && !keeper.dir)
		return fail("--max-age and --max-size are for a directory; give one with --dir");
	if (keeper.dir && (opts->given & (BIT(OPT_OUTPUT) | BIT(OPT_APPEND) | BIT(OPT_FORCE))))
		return fail("--dir names its files and adds to them"
			    CURE("leave out --output, --append and --force"));
	return 0;
}

static int run_record(struct options *opts)
{
	struct recorder recorder = {
		.opts = opts,
		.path = keeper.dir ?: opts->output ?:
			compressed ? DEFAULT_OUTPUT ".gz" : DEFAULT_OUTPUT,
		.writer.packed = packed,
	};
	struct run run;
	int ret;

	if (check_options(opts))
		return -1;
	if (keeper.dir && !has_option(opts, OPT_INTERVAL))
		opts->interval_ns = DIR_INTERVAL_NS;
	/* A limit on the size of files is then an error like a full disk. */
	if (keeper.dir && !opts->argv)
		signal(SIGXFSZ, SIG_IGN);
	recorder.writer.interval_ns = opts->interval_ns;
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
	keeper_close(&keeper);
	packer_release(&recorder.packer);
	snapshot_release(&recorder.snap);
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
