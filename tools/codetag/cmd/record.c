// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "input/borrowed-rules.h"
#include "input/run.h"
#include "model/overwritten.h"
#include "proc/holders.h"
#include "proc/live.h"
#include "recording/archive-writer.h"
#include "recording/kept-stacks.h"
#include "recording/recording.h"

#define DEFAULT_OUTPUT	"codetag.rec"
#define RECORDED_FILES	(TABLE_FILES | BIT(PROC_PENDING) | BIT(PROC_OUTLIERS))
#define DIR_INTERVAL_NS	(10 * NSEC_PER_SEC)
/* Unwinding gets this and half an interval, so that it makes no gap. */
/* However short the interval: a stack that is cut for lack of time stays cut. */
#define UNWINDING_NS	(6 * NSEC_PER_SEC)

static bool compressed, packed, has_cap;
static struct archive_writer archive = { .max_age_ns = 28 * NSEC_PER_DAY, .max_size = 1 << 30 };

static const struct option_spec own_options[] = {
	{ "zstd", 0, "store only what changed, and compress it", .given = &packed },
	{ "gzip", 'z', "compress, to " DEFAULT_OUTPUT ".gz by default", .given = &compressed },
	{ "dir", 0, "as --zstd, to a file a day; every 10s by default",
	  "DIR", VALUE_TEXT, &archive.dir, &packed },
	{ "max-age", 0, "remove older days from DIR (default 28d)",
	  "TIME", VALUE_DURATION, &archive.max_age_ns, &has_cap },
	{ "max-size", 0, "keep DIR's recordings within this (default 1G)",
	  "SIZE", VALUE_SIZE, &archive.max_size, &has_cap },
	{}
};

struct recorder {
	const struct options *opts;
	const char *path;
	struct spool spool;

	/* Of the thread that reads the kernel. */
	struct recording_writer lines, outliers;
	struct changes changes;
	struct snapshot snap;
	struct kept_stacks stacks;
	u64 taken_ns, taken_seq;	/* the time of the one before, and its newest outlier */
	u64 nr_unreadable;		/* in a row */

	/* Of the spool's thread. */
	void *file;			/* zlib's, which also writes without compressing */
	struct packer packer;
	struct repeats_writer repeats;
	bool is_failing;
};

/* Of the outliers that come and go, only the new ones. Each row's longest is in every snapshot. */
static bool is_kept(const struct recorder *recorder, const struct outlier *outlier, bool is_longest)
{
	return outlier_matches(&recorder->opts->selector, outlier) &&
	       (is_longest || outlier_is_new(outlier, recorder->taken_seq, recorder->taken_ns));
}

static void keep_outlier(struct recorder *recorder, const struct parser *parser,
			 const struct lines *lines)
{
	const struct outlier *outlier = parser->outlier;
	const struct snapshot *snap = parser->snap;
	bool is_longest = snap->nr_longest && outlier == &snap->longest[snap->nr_longest - 1];

	if (!is_kept(recorder, outlier, is_longest))
		return;
	recording_add(&recorder->lines, lines);
	if (!is_longest)
		recording_add(&recorder->outliers, lines);
}

/* The kernel's lines are kept as they are, so a later codetag finds all their fields. */
static void keep_line(void *context, const struct parser *parser, const struct lines *lines)
{
	struct recorder *recorder = context;

	if (parser->subject && parser->outlier)
		keep_outlier(recorder, parser, lines);
	else if (!parser->subject || selector_matches(&recorder->opts->selector, parser->subject))
		recording_add(&recorder->lines, lines);
}

static void keep_user_stacks(struct recorder *recorder)
{
	const struct options *opts = recorder->opts;
	const struct snapshot *snap = &recorder->snap;
	struct strbuf *outliers = &recorder->outliers.text;
	size_t len = outliers->len;

	kept_stacks_add_hangs(&recorder->stacks, snap, &opts->selector);
	for (size_t i = 0; i < snap->nr_outliers + snap->nr_longest; i++)
		if (is_kept(recorder, snapshot_outlier(snap, i), i >= snap->nr_outliers))
			kept_stacks_add_outlier(&recorder->stacks, snapshot_outlier(snap, i),
						i < snap->nr_outliers);
	kept_stacks_write(&recorder->stacks,
			  add_sat(monotonic_ns(), max_u64(UNWINDING_NS, opts->interval_ns / 2)),
			  &recorder->lines.text, outliers);
	/* If this snapshot is dropped, these lines go into the middle of that file. */
	if (outliers->len > len)
		strbuf_puts(outliers, "latency_outliers - version: 1.0\n");
}

/* Each call ends a gzip member, so the file is whole after every snapshot. */
static int write_all(struct recorder *recorder, const char *data, size_t len)
{
	if (gzfwrite(data, 1, len, recorder->file) == len &&
	    gzflush(recorder->file, Z_FINISH) == Z_OK)
		return 0;
	return fail("cannot write %s: %s" CURE("make room, and %s its %llu snapshot%s"),
		    recorder->path, strerror(errno), compressed ? "keep" : "--append to",
		    recorder->spool.nr_stored, plural(recorder->spool.nr_stored));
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

static enum stored store_in_file(struct recorder *recorder, const struct spooled *snapshot)
{
	struct recording_writer writer = { .packed = packed, .note = snapshot->note };
	struct strbuf block = {};
	const struct strbuf *data = packed ? &block : &writer.text;
	int ret;

	recording_begin(&writer);
	spooled_put(&writer.text, snapshot);
	if (!packed)
		repeats_shorten(&recorder->repeats, &writer.text);
	recording_seal(&writer);
	if (packed)
		packer_add(&recorder->packer, writer.text.data, snapshot->stamp.unix_ns, &block);
	ret = write_all(recorder, data->data, data->len);
	strbuf_release(&block);
	strbuf_release(&writer.text);
	return ret ? STORE_BROKEN : STORED;
}

static void warn_and_go_on(void)
{
	warn("warning: %s. Recording will go on by itself", failure());
}

/* Nobody watches a directory's recorder, so it waits out a full disk. */
static enum stored store(void *context, const struct spooled *snapshot)
{
	struct recorder *recorder = context;
	enum stored result = archive.dir ? archive_writer_add(&archive, snapshot) :
			     store_in_file(recorder, snapshot);
	u64 nr_missed = snapshot->note.missed;

	if (archive.dir && result != STORED && !recorder->is_failing)
		warn_and_go_on();
	if (result == STORED && nr_missed)
		warn("writing again, after %llu snapshot%s that had to be dropped", nr_missed,
		     plural(nr_missed));
	else if (result == STORED && recorder->is_failing)
		warn("writing again, with the snapshots that have waited");
	recorder->is_failing = result != STORED;
	return result;
}

/* Returns NULL on failure. */
static struct spooled *take_snapshot(struct recorder *recorder)
{
	const struct line_observer observer = { keep_line, recorder };
	struct snapshot *snap = &recorder->snap;
	const char *proc = recorder->opts->proc;
	struct spooled *taken;

	recording_begin(&recorder->lines);
	recording_begin(&recorder->outliers);
	if (live_read_often(&recorder->changes, proc,
			    RECORDED_FILES | live_optional(proc, PROC_LEDGER), snap, &observer) ||
	    (packed && holders_read(snap, proc)))
		return NULL;
	keep_user_stacks(recorder);
	recording_add_extras(&recorder->lines, snap);
	taken = zalloc(sizeof(*taken));
	strbuf_puts(&taken->text, recorder->lines.text.data);
	strbuf_puts(&taken->outliers, strbuf_text(&recorder->outliers.text));
	taken->stamp = stamp_of(snap);
	taken->note = recorder->lines.note;
	taken->note.unread = outliers_unread(snap);
	recorder->taken_ns = snap->now_ns;
	recorder->taken_seq = newest_outlier(snap);
	return taken;
}

/* It waits for a missing module too. */
static int record_one(struct recorder *recorder)
{
	struct spooled *taken = take_snapshot(recorder);

	if (!taken && !archive.dir)
		return -1;
	if (!taken && !recorder->nr_unreadable)
		warn_and_go_on();
	if (taken && recorder->nr_unreadable)
		warn("recording again, after %llu snapshot%s that failed", recorder->nr_unreadable,
		     plural(recorder->nr_unreadable));
	recorder->nr_unreadable = taken ? 0 : recorder->nr_unreadable + 1;
	return taken ? spool_add(&recorder->spool, taken) : 0;
}

static int record_the_rest(struct recorder *recorder, struct run *run)
{
	const struct options *opts = recorder->opts;
	u64 due_ns = monotonic_ns();
	bool running = true;

	for (u64 tried = 1; running && tried < (opts->count ?: U64_MAX); tried++) {
		due_ns = max_u64(add_sat(due_ns, opts->interval_ns), monotonic_ns());
		running = run_wait(run, due_ns);
		if (record_one(recorder))
			return -1;
	}
	return 0;
}

static int record_run(struct recorder *recorder, struct run *run)
{
	struct spooled *first = take_snapshot(recorder);
	struct spool *spool = &recorder->spool;
	int ret;

	if (!first)
		return -1;
	/* The file is touched only once the kernel has proved readable. */
	if ((archive.dir ? archive_writer_open(&archive) : open_recording(recorder)) ||
	    spool_start(spool)) {
		spooled_free(first);
		return -1;
	}
	first->note.first = packed;
	ret = spool_add(spool, first) ?: run_start(run) ?: record_the_rest(recorder, run);
	if (spool_finish(spool) || ret)
		return -1;
	if (spool->nr_missed)
		warn("warning: the last %llu snapshot%s could not be written", spool->nr_missed,
		     plural(spool->nr_missed));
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

static int check_options(const struct options *opts)
{
	if (opts->argv && opts->output && streq(opts->output, "-"))
		return fail("COMMAND's output would mix with the recording; give -o a file");
	if (compressed && has_option(opts, OPT_APPEND))
		return fail("--gzip and --append do not go together"
			    CURE("record to a new file, and join the two with cat"));
	if (compressed && packed)
		return fail("--zstd and --dir compress already; leave out --gzip");
	if (has_cap && !archive.dir)
		return fail("--max-age and --max-size are for a directory; give one with --dir");
	if (archive.dir && (opts->given & (BIT(OPT_OUTPUT) | BIT(OPT_APPEND) | BIT(OPT_FORCE))))
		return fail("--dir names its files and adds to them"
			    CURE("leave out --output, --append and --force"));
	return 0;
}

static int run_record(struct options *opts)
{
	struct recorder recorder = {
		.opts = opts,
		.path = archive.dir ?: opts->output ?:
			compressed ? DEFAULT_OUTPUT ".gz" : DEFAULT_OUTPUT,
		.spool = { store, &recorder },
		/* The spool's thread gives the lines their frame. */
		.lines.packed = true,
		.outliers.packed = true,
	};
	struct run run;
	int ret;

	if (check_options(opts))
		return -1;
	if (archive.dir && !has_option(opts, OPT_INTERVAL))
		opts->interval_ns = DIR_INTERVAL_NS;
	/* A limit on the size of files is then an error like a full disk. */
	if (archive.dir && !opts->argv)
		signal(SIGXFSZ, SIG_IGN);
	recorder.lines.note.interval_ns = packed ? opts->interval_ns : 0;
	warn_of_ctrl_c(&recorder);
	if (rules_borrow_enabled(opts))
		return -1;
	recorder.stacks = (struct kept_stacks){ opts->proc, unwinder_open() };
	run_prepare(&run, opts);
	ret = record_run(&recorder, &run);
	ret = run_finish(&run, ret);
	if (recorder.file && gzclose(recorder.file) != Z_OK && !ret)
		ret = fail("cannot write %s: %s"
			   CURE("check its free space"), recorder.path, strerror(errno));
	if (!ret && isatty(STDERR_FILENO))
		warn("wrote %llu snapshot%s to %s", recorder.spool.nr_stored,
		     plural(recorder.spool.nr_stored), recorder.path);
	archive_writer_close(&archive);
	packer_release(&recorder.packer);
	repeats_writer_release(&recorder.repeats);
	snapshot_release(&recorder.snap);
	changes_release(&recorder.changes);
	kept_stacks_release(&recorder.stacks);
	strbuf_release(&recorder.lines.text);
	strbuf_release(&recorder.outliers.text);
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
