// SPDX-License-Identifier: GPL-2.0
#include <glob.h>
#include <limits.h>

#include "explain/hangs.h"
#include "explain/pending.h"
#include "explain/words.h"
#include "input/load.h"
#include "output/disks.h"
#include "output/print.h"
#include "proc/stacks.h"
#include "proc/tasks.h"
#include "symbols/builds.h"
#include "util/text.h"

/* Of each list of tasks, unless all are asked for. */
#define USER_STACKS_SHOWN 3

struct teller {
	FILE *out;
	struct source *source;
	bool has_excused;	/* for a user stack; once will do */
	const struct why_report *report;
	bool live;		/* /proc/PID is about the same tasks */
	struct stack_reader stacks;
	struct account account;	/* of one hang */
	struct strbuf text;
};

/* Moves the text that was built into the account. Returns NULL for none. */
static const char *keep_text(struct teller *teller)
{
	const char *text = arena_strdup(&teller->account.arena,
					teller->text.len ? teller->text.data : NULL);

	strbuf_reset(&teller->text);
	return text;
}

static const struct user_stack *user_stack_of(struct teller *teller, const struct stuck_task *task)
{
	if (!pending_is_hung_task(task->hang->oldest))
		return NULL;
	return find_task_stack(teller->source->stacks, &teller->source->latest, task->pid);
}

static void add_user_stack(struct teller *teller, struct stuck_task *task)
{
	const struct user_stack *stack = user_stack_of(teller, task);

	if (stack && (stack->nr_frames || !teller->has_excused))
		task->user_stack = stack;
	teller->has_excused |= stack && !stack->nr_frames;
}

static const char *find_name(struct teller *teller, const struct stuck_task *task)
{
	const struct user_stack *recorded = teller->live ? NULL : user_stack_of(teller, task);
	struct task_status status;

	if (task->wait)
		strbuf_puts(&teller->text, task->wait->comm);
	else if (teller->live && task_status_read((int)task->pid, &status))
		text_escape(&teller->text, status.comm, strlen(status.comm), " \\");
	else if (recorded)
		strbuf_puts(&teller->text, or_empty(recorded->comm));
	return keep_text(teller);
}

static const char *find_stack(struct teller *teller, const struct stuck_task *task,
			      bool with_offsets)
{
	const struct callsite *at = task->wait ? &task->wait->at : NULL;

	if (teller->live)
		stack_read(&teller->stacks, (int)task->pid, &teller->text, with_offsets);
	if (!teller->text.len && at && kind_is_sleep(at->kind))
		strbuf_printf(&teller->text, "%s%s%s", or_empty(at->via), at->via ? ";" : "",
			      or_empty(at->site));
	return keep_text(teller);
}

static const char *find_cgroup(struct teller *teller, const struct stuck_task *task)
{
	const char *path;
	char text[PATH_MAX];

	if (!teller->live || !task_read_file((int)task->pid, "cgroup", text, sizeof(text)))
		return NULL;
	path = strstr(text, ":freezer:") ?: strstr(text, "0::");
	path = path ? strchr(path, '/') : NULL;
	if (path)
		text_escape(&teller->text, path, strcspn(path, "\n"), "");
	return keep_text(teller);
}

static void look_up(struct teller *teller, struct stuck_task *task, struct wait *wait)
{
	task->comm = find_name(teller, task);
	task->cgroup = task->frozen ? find_cgroup(teller, task) : NULL;
	wait->comm = task->comm;
	if (task->owner)
		task->owner->comm = find_name(teller, task->owner);
	if (!wait->at || !kind_is_sleep(wait->at->kind))
		wait->stack = find_stack(teller, task, false);
	/* An owner that is not in "pending" is in no uninterruptible sleep. */
	if (!wait->at && wait->stack)
		wait->at = arena_copy(&teller->account.arena,
				      &(struct callsite){ .kind = "isleep", .site = wait->stack },
				      sizeof(*wait->at));
}

/* Thousands may be stuck, so /proc is read only for those that are shown. */
static void add_tasks(struct teller *teller, struct cause_list *causes,
		      const struct stuck_list *list, size_t nr_stacks)
{
	size_t nr_shown = teller->report->top ?: list->count;

	for (size_t i = 0; i < list->count; i++) {
		struct stuck_task *task = list->tasks[i];
		struct wait wait = { .at = task->wait ? &task->wait->at : NULL };

		if (i < nr_shown)
			look_up(teller, task, &wait);
		if (i < nr_shown && (i < USER_STACKS_SHOWN || !teller->report->top))
			add_user_stack(teller, task);
		if (i < nr_shown && i < nr_stacks)
			task->frames = find_stack(teller, task, true);
		account_add_wait(&teller->account, causes, &wait, task->pid,
				 task->wait ? task->wait->age_ns : 0)->stuck = task;
	}
}

static const struct stuck_task *waiter_of(const struct hang *hang, const struct stuck_task *owner)
{
	for (size_t i = 0; i < hang->behind.count; i++)
		if (hang->behind.tasks[i]->owner == owner)
			return hang->behind.tasks[i];
	return NULL;
}

static const char *find_heading(struct teller *teller, const struct hang *hang)
{
	const struct cause_list *roots = &teller->account.causes;
	const struct stuck_task *root = hang->roots.tasks[0], *waiter = waiter_of(hang, root);

	if (hang->is_deadlock)
		return "A deadlock";
	if (root->frozen)
		return "Frozen";
	if (waiter && waiter->wait->at.held && (!root->wait || callsite_is_idle(&root->wait->at)))
		return tie_of(waiter)->heading;
	if (!roots->count || !(root->wait || roots->causes[0]->path.stack))
		return "A lock is held";
	format_reason(&teller->text, teller->report->reasons, &roots->causes[0]->path);
	return keep_text(teller);
}

static void tell_of_disk(struct teller *teller, const struct hang *hang, size_t nr_tasks)
{
	size_t nr_shown = min_u64(hang->nr_requests, teller->report->top ?: U64_MAX);

	fprintf(teller->out, "Disk %s has not completed requests: %zu task%s, for up to %s\n",
		callsite_disk(&hang->requests[0]->at) ?: "?", nr_tasks, plural(nr_tasks),
		format_age(hang->oldest, "?").text);
	for (size_t i = 0; i < nr_shown; i++) {
		format_requests(&teller->text, hang->requests[i]);
		fprintf(teller->out, "%9s  %s\n", format_age(hang->requests[i], "?").text,
			keep_text(teller));
	}
	if (nr_shown < hang->nr_requests)
		fprintf(teller->out, "%9s  and %zu more; --top 0 shows all\n", "",
			hang->nr_requests - nr_shown);
	if (nr_tasks)
		fputs("  Waiting for that disk:\n", teller->out);
}

static void tell(struct teller *teller, const struct hang *hang)
{
	size_t count = hang->roots.count + hang->behind.count;
	struct account *account = &teller->account;

	*account = (struct account){};
	add_tasks(teller, &account->causes, &hang->roots, hang->is_deadlock ? count : 1);
	add_tasks(teller, &account->behind, &hang->behind, 0);
	if (hang->nr_requests)
		tell_of_disk(teller, hang, count);
	else
		fprintf(teller->out, "%s: %zu task%s, for up to %s\n", find_heading(teller, hang),
			count, plural(count), format_age(hang->oldest, "?").text);
	print_causes(teller->out, teller->report, &account->causes, hang->oldest->age_ns);
	if (hang->behind.count)
		fprintf(teller->out, "  Behind %s:\n", hang->roots.count == 1 ? "it" : "them");
	print_causes(teller->out, teller->report, &account->behind, hang->oldest->age_ns);
	fputc('\n', teller->out);
	account_release(account);
	stack_finder_forget(teller->source->stacks);
}

static void print_advice(FILE *out, const struct hangs *hangs)
{
	for (size_t i = 0; i < hangs->nr_tasks; i++) {
		if (lacks_owner(hangs->tasks[i]) && hangs->tasks[i]->hang->selected) {
			fprintf(out,
				"# To learn owners next time: echo 'kind lock on' >%s/control\n",
				PROC_DIR);
			return;
		}
	}
}

static bool read_first_line(const char *folder, const char *name, struct strbuf *line)
{
	struct lines lines;

	strbuf_reset(line);
	if (lines_open_in(&lines, folder, name))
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

int why_pending(const struct options *opts, struct why_report *report)
{
	struct source source = {
		.files = BIT(PROC_PENDING) | BIT(PROC_STATUS),
		.cumulative = true,
		.shows_user_stacks = true,
	};
	struct snapshot *snap = &source.latest;
	int ret = source_load(&source, opts);
	struct teller teller = {
		.out = opts->out,
		.source = &source,
		.report = report,
		.live = !opts->input && is_running_kernel(opts->proc) && tasks_have_host_pids(),
	};
	struct hangs hangs = {};

	if (ret)
		return source_finish(&source, ret);
	report->symbols = source.symbols;
	hangs_find(&hangs, snap, &opts->selector);
	for (size_t i = 0; i < hangs.count; i++)
		tell(&teller, hangs.list[i]);
	if (!hangs.count)
		fputs("# No task is stuck.\n", opts->out);
	else if (teller.live)
		print_suspended_devices(opts->out);
	print_advice(opts->out, &hangs);
	snap->lines_remark = symbols_remark(source.symbols);
	print_losses(opts->out, snap);
	stack_reader_stop(&teller.stacks);
	strbuf_release(&teller.text);
	hangs_release(&hangs);
	return source_finish(&source, 0);
}
