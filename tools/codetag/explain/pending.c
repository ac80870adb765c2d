// SPDX-License-Identifier: GPL-2.0
#include <glob.h>
#include <limits.h>

#include "explain/hangs.h"
#include "explain/pending.h"
#include "explain/words.h"
#include "input/load.h"
#include "output/print.h"
#include "proc/stacks.h"
#include "proc/tasks.h"
#include "symbols/builds.h"
#include "util/text.h"

#define DEFAULT_TOP 10

struct teller {
	FILE *out;
	const struct reasons *reasons;
	struct symbols *symbols;
	struct stack_reader *stacks;
	bool live;		/* /proc/PID is about the same tasks */
	u64 top;		/* tasks of each list */
};

static void print_name(const struct teller *teller, const struct stuck_task *task)
{
	struct task_status status;
	struct strbuf comm = {};

	if (task->wait)
		strbuf_puts(&comm, task->wait->comm);
	else if (teller->live && task_status_read((int)task->pid, &status))
		text_escape(&comm, status.comm, strlen(status.comm), " \\");
	fprintf(teller->out, comm.len ? "%s (pid %llu)" : "%spid %llu", strbuf_text(&comm),
		task->pid);
	strbuf_release(&comm);
}

static struct label format_age(const struct pending *wait)
{
	struct label age;

	snprintf(age.text, sizeof(age.text), "%s%.30s", wait->approx ? "~" : "",
		 wait->age_known ? format_duration(wait->age_ns).text : "?");
	return age;
}

static void format_frames(struct strbuf *frames, const struct teller *teller,
			  const struct stuck_task *task)
{
	if (teller->live)
		stack_read(teller->stacks, (int)task->pid, frames, true);
	if (frames->len || !task->wait || !kind_is_sleep(task->wait->at.kind))
		return;
	if (task->wait->at.via)
		strbuf_printf(frames, "%s;", task->wait->at.via);
	strbuf_puts(frames, or_empty(task->wait->at.site));
}

static void print_cgroup(const struct teller *teller, const struct stuck_task *task)
{
	struct strbuf escaped = {};
	const char *path;
	char text[PATH_MAX];

	if (!teller->live || !task_read_file((int)task->pid, "cgroup", text, sizeof(text)))
		return;
	path = strstr(text, ":freezer:") ?: strstr(text, "0::");
	path = path ? strchr(path, '/') : NULL;
	if (path) {
		text_escape(&escaped, path, strcspn(path, "\n"), "");
		fprintf(teller->out, ", in cgroup %s", escaped.data);
	}
	strbuf_release(&escaped);
}

/* The words for what an owner has, by why its waiter is held up. */
static const struct tie {
	const char *held, *to_owner, *heading;
} ties[] = {
	{ "write",	" to write to ",		"A pipe or socket is not being read" },
	{ "file-lock",	" for a file lock held by ",	"A file lock is held" },
	{ "mutex",	" for a pthread mutex held by ", "A pthread mutex is held" },
	{ "traced",	" for its tracer, ",		"A tracer has stopped a task" },
	{ NULL,		" for ",			"A lock is held" },
};

static const struct tie *tie_of(const struct stuck_task *task)
{
	const struct tie *tie = ties;

	while (tie->held && !streq(tie->held, or_empty(task->wait->at.held)))
		tie++;
	return tie;
}

/* The one place of a wait may be in the kernel's means of waiting, which says little. */
static void format_place(struct strbuf *out, const struct teller *teller,
			 const struct stuck_task *task)
{
	struct callsite at = task->wait->at;
	const char *function = at.func ?: at.site;
	struct strbuf frames = {};

	at.held = NULL;
	if (kind_is_sleep(at.kind))
		strbuf_puts(&frames, or_empty(at.site));
	else if (teller->live && function && !*stack_from_caller(function))
		stack_read(teller->stacks, (int)task->pid, &frames, false);
	if (frames.len)
		format_calls(out, frames.data);
	else
		callsite_format(out, &at);
	strbuf_release(&frames);
}

static bool has_owner(const char *lock)
{
	return streq(lock, "mutex") || streq(lock, "rtmutex");
}

static void print_task(const struct teller *teller, const struct stuck_task *task)
{
	const struct pending *wait = task->wait;
	struct strbuf place = {};
	FILE *out = teller->out;

	fprintf(out, "%9s  ", wait ? format_age(wait).text : "");
	print_name(teller, task);
	if (task->frozen) {
		fputs(" is frozen", out);
		print_cgroup(teller, task);
	} else if (!wait) {
		fputs(" is running, or in a sleep that a signal can end", out);
	} else if (streq(or_empty(wait->at.held), "stopped")) {
		fputs(" is stopped, until kill -CONT", out);
	} else {
		format_place(&place, teller, task);
		fprintf(out, " waits in %s", strbuf_text(&place));
	}
	if (task->lock)
		fprintf(out, " for a %s%s", task->lock, task->owner ? " held by " :
			has_owner(task->lock) ? " whose owner is not known" : "");
	else if (wait && task->owner)
		fputs(tie_of(task)->to_owner, out);
	if (task->owner)
		print_name(teller, task->owner);
	fputc('\n', out);
	strbuf_release(&place);
}

static void print_tasks(const struct teller *teller, const struct stuck_list *list,
			size_t nr_stacks)
{
	struct strbuf frames = {};

	for (size_t i = 0; i < list->count; i++) {
		if (teller->top && i == teller->top) {
			fprintf(teller->out, "%9s  and %zu more; --top 0 shows all\n", "",
				list->count - i);
			break;
		}
		print_task(teller, list->tasks[i]);
		if (i >= nr_stacks)
			continue;
		strbuf_reset(&frames);
		format_frames(&frames, teller, list->tasks[i]);
		print_frames(teller->out, "             ", strbuf_text(&frames), teller->symbols);
	}
	strbuf_release(&frames);
}

/* Writers take a superblock's lock, which fsfreeze holds, inline in these functions. */
static bool waits_for_thaw(const struct stuck_task *task, const char *frames)
{
	static const char *const writers[] = {
		"mnt_want_write", "mnt_want_write_file", "vfs_write", "vfs_writev",
		"vfs_iter_write", "vfs_fallocate", "do_ftruncate", "do_sys_ftruncate",
	};
	bool locking = streq(or_empty(task->lock), "percpu-rwsem-read");
	struct frame frame = {};

	while (next_frame(&frames, &frame) &&
	       memmem(frame.symbol, frame.symbol_len, "percpu_", strlen("percpu_")))
		locking = true;
	for (size_t i = 0; locking && i < ARRAY_SIZE(writers); i++)
		if (frame.symbol && frame_is_in(&frame, writers[i]))
			return true;
	return false;
}

static const struct stuck_task *waiter_of(const struct hang *hang, const struct stuck_task *owner)
{
	for (size_t i = 0; i < hang->behind.count; i++)
		if (hang->behind.tasks[i]->owner == owner)
			return hang->behind.tasks[i];
	return NULL;
}

/* The stack says more than the line of a wait. */
static void print_reason(const struct teller *teller, const struct hang *hang)
{
	const struct stuck_task *root = hang->roots.tasks[0], *waiter = waiter_of(hang, root);
	struct strbuf frames = {}, reason = {};

	format_frames(&frames, teller, root);
	if (root->frozen)
		strbuf_puts(&reason, "Frozen");
	else if (waiter && waiter->wait->at.held &&
		 (!root->wait || callsite_is_idle(&root->wait->at)))
		strbuf_puts(&reason, tie_of(waiter)->heading);
	else if (waits_for_thaw(root, frames.data))
		strbuf_puts(&reason, "Writing to a frozen file system, until fsfreeze -u");
	else if (root->wait)
		reasons_describe_whole(&reason, teller->reasons, &root->wait->at, frames.data);
	else if (frames.len)
		reasons_describe(&reason, teller->reasons,
				 &(struct callsite){ .kind = "isleep", .site = frames.data });
	else
		strbuf_puts(&reason, "A lock is held");
	fputs(reason.data, teller->out);
	strbuf_release(&frames);
	strbuf_release(&reason);
}

static void print_hang(const struct teller *teller, const struct hang *hang)
{
	size_t count = hang->roots.count + hang->behind.count;

	if (hang->is_deadlock)
		fputs("A deadlock", teller->out);
	else
		print_reason(teller, hang);
	fprintf(teller->out, ": %zu task%s, for up to %s\n", count, plural(count),
		format_age(hang->oldest).text);
	print_tasks(teller, &hang->roots, hang->is_deadlock ? hang->roots.count : 1);
	if (hang->behind.count)
		fprintf(teller->out, "  Behind %s:\n", hang->roots.count == 1 ? "it" : "them");
	print_tasks(teller, &hang->behind, 0);
	fputc('\n', teller->out);
}

static void print_advice(FILE *out, const struct hangs *hangs)
{
	for (size_t i = 0; i < hangs->nr_tasks; i++) {
		const struct stuck_task *task = hangs->tasks[i];

		if (task->lock && has_owner(task->lock) && !task->owner && task->hang->selected) {
			fprintf(out,
				"# To learn owners next time: echo 'kind lock on' >%s/control\n",
				PROC_DIR);
			return;
		}
	}
}

static bool read_first_line(const char *folder, const char *name, struct strbuf *line)
{
	char path[PATH_MAX];
	struct lines lines;

	strbuf_reset(line);
	snprintf(path, sizeof(path), "%s/%s", folder, name);
	if (lines_open(&lines, path))
		return false;
	if (lines_next(&lines) > 0)
		text_escape(line, lines.text, lines.len, "");
	lines_close(&lines);
	return line->len;
}

/* No stack shows it: I/O to such a device is simply put aside. */
static void print_suspended_devices(FILE *out)
{
	struct strbuf line = {};
	glob_t found = {};

	glob("/sys/block/dm-*/dm", 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		if (read_first_line(found.gl_pathv[i], "suspended", &line) &&
		    streq(line.data, "1") && read_first_line(found.gl_pathv[i], "name", &line))
			fprintf(out,
				"# The device %s is suspended: its I/O waits for dmsetup resume.\n",
				line.data);
	globfree(&found);
	strbuf_release(&line);
}

int why_pending(const struct options *opts, const struct reasons *reasons)
{
	struct source source = {
		.files = BIT(PROC_PENDING) | BIT(PROC_STATUS),
		.cumulative = true,
	};
	struct snapshot *snap = &source.latest;
	int ret = source_load(&source, opts);
	struct stack_reader stacks = {};
	struct teller teller = {
		.out = opts->out,
		.reasons = reasons,
		.symbols = source.symbols,
		.stacks = &stacks,
		.live = !opts->input && is_running_kernel(opts->proc) && tasks_have_host_pids(),
		.top = has_option(opts, OPT_TOP) ? opts->top : DEFAULT_TOP,
	};
	struct hangs hangs = {};

	if (ret)
		return source_finish(&source, ret);
	hangs_find(&hangs, snap, &opts->selector);
	for (size_t i = 0; i < hangs.count; i++)
		print_hang(&teller, hangs.list[i]);
	if (!hangs.count)
		fputs("# No task is stuck.\n", opts->out);
	else if (teller.live)
		print_suspended_devices(opts->out);
	print_advice(opts->out, &hangs);
	snap->lines_remark = symbols_remark(source.symbols);
	print_losses(opts->out, snap);
	stack_reader_stop(&stacks);
	hangs_release(&hangs);
	return source_finish(&source, 0);
}
