// SPDX-License-Identifier: GPL-2.0
/*
 * request: what <codetag.h> reports, with one ioctl at each finish. Nothing that it passes is
 * trusted: the user and the program are the task's own, and times reach only that user's rows.
 */
#include <linux/codetag_request.h>
#include <linux/file.h>
#include <linux/mm_types.h>
#include <linux/uaccess.h>

#include "../blame/request_watch.h"
#include "../blame/sighting.h"
#include "../host/files.h"
#include "kinds.h"
#include "off_cpu.h"
#include "probe.h"
#include "request.h"
#include "request_rows.h"

/* A start may lie ahead of a coarse clock, so as to differ from the one before. */
#define MAX_AHEAD_NS	NSEC_PER_MSEC

void tstat_request_exit(void)
{
	tstat_program_probes_exit();
	tstat_request_rows_exit();
}

static bool has_row(u64 hash)
{
	guard(preempt)();
	return tstat_program_row_find(hash, current_uid());
}

/* Returns NULL for none or an empty one, and an error for a bad address. */
static const char *read_text(char room[CODE_TAG_TEXT_SIZE], u64 address)
{
	long len = address ? strncpy_from_user(room, u64_to_user_ptr(address),
					       CODE_TAG_TEXT_SIZE - 1) : 0;

	room[CODE_TAG_TEXT_SIZE - 1] = '\0';
	return len > 0 ? room : ERR_PTR(len);
}

/* The end of a long path says more than its start. */
static const char *read_path(char room[CODE_TAG_TEXT_SIZE], u64 address)
{
	const char *path;
	unsigned int cut;

	for (cut = 0; cut < PATH_MAX; cut += CODE_TAG_TEXT_SIZE / 4) {
		path = read_text(room, address + cut);
		if (IS_ERR_OR_NULL(path))
			return path ?: ERR_PTR(-EINVAL);
		if (strlen(path) < CODE_TAG_TEXT_SIZE - 1)
			break;
	}
	if (cut)
		memcpy(room, "...", strlen("..."));
	return tstat_tidy_path(room) ? room : ERR_PTR(-EINVAL);
}

static const char *name_program(char room[CODE_TAG_TEXT_SIZE])
{
	struct name_snapshot name;
	struct file *program;

	scoped_guard(rcu)
		program = tstat_get_file(&current->mm->exe_file);
	if (!program)
		return "?";
	take_dentry_name_snapshot(&name, file_user_path(program)->dentry);
	strscpy(room, name.name.name, CODE_TAG_TEXT_SIZE);
	release_dentry_name_snapshot(&name);
	fput(program);
	return room;
}

/* Sets @shared->row, having made that row if there is room. */
static noinline int read_callsite(struct code_tag_thread *shared)
{
	char texts[4][CODE_TAG_TEXT_SIZE];
	const char *file = read_path(texts[0], shared->file);
	const char *func = read_text(texts[1], shared->func);
	const char *name = read_text(texts[2], shared->name);
	struct tstat_callsite callsite = {
		.kind = &tstat_request_kind,
		.line = shared->line,
		.fields[TSTAT_FILE] = file,
		.fields[TSTAT_MODULE] = name_program(texts[3]),
		.fields[TSTAT_FUNC] = func ?: "?",
		.fields[TSTAT_NAME] = name,
	};
	int err = PTR_ERR_OR_ZERO(file) ?: PTR_ERR_OR_ZERO(func) ?: PTR_ERR_OR_ZERO(name);

	if (err || !shared->line || shared->line > INT_MAX || shared->reserved)
		return err ?: -EINVAL;
	shared->row = tstat_hash_callsite(&callsite);
	tstat_request_make_row(&callsite, shared->row);
	return 0;
}

static noinline long finish_slowly(struct code_tag_thread __user *from, s64 ns)
{
	char room[CODE_TAG_TEXT_SIZE];
	struct code_tag_thread shared;
	u64 end = tstat_now();
	const char *label;
	int err;

	if (ns < -MAX_AHEAD_NS)
		return -EINVAL;
	ns = clamp_t(s64, ns, 0, end - 1);
	if (copy_from_user(&shared, from, sizeof(shared)))
		return -EFAULT;
	if (!has_row(shared.row)) {
		err = read_callsite(&shared) ?: put_user(shared.row, &from->row);
		if (err)
			return err;
	}
	label = read_text(room, ns > READ_ONCE(tstat_long_request_ns) ? shared.label : 0);
	tstat_request_record(shared.row, end - ns, end, IS_ERR(label) ? NULL : label, true);
	return 0;
}

static __always_inline long finish(struct code_tag_thread __user *shared)
{
	u64 start, hash;
	s64 ns;

	if (unlikely(get_user(start, &shared->start) || get_user(hash, &shared->row)))
		return -EFAULT;
	start -= tstat_time_namespace_ns();
	/* A child has inherited it, and the parent finishes it too. */
	if (unlikely((s64)start < (s64)current->group_leader->start_time))
		return 0;
	ns = ktime_get_ns() - start;
	if (likely(ns >= 0 && tstat_request_try_record(hash, ns)))
		return 0;
	return finish_slowly(shared, ns);
}

static noinline long watch(struct code_tag_thread __user *shared)
{
	if (!access_ok(shared, sizeof(*shared)))
		return -EFAULT;
	if (!tstat_open_requests_make())
		return -ENOMEM;
	guard(preempt)();
	WRITE_ONCE(tstat_open_requests_of(current)->word, &shared->open);
	return 0;
}

long tstat_request_ioctl(struct file *file, unsigned int command, unsigned long arg)
{
	if (unlikely(command != CODE_TAG_FINISH && command != CODE_TAG_WATCH))
		return -ENOTTY;
	if (unlikely(!tstat_requests_are_on()))
		return -ENODATA;
	if (unlikely(command == CODE_TAG_WATCH))
		return watch((void __user *)arg);
	return finish((void __user *)arg);
}

static void switched(bool on)
{
	WRITE_ONCE(tstat_requests_since, on ? tstat_request_kind.since : U64_MAX);
}

struct tstat_kind tstat_request_kind = {
	.name = "request",
	.flags = TSTAT_OF_PROGRAMS | TSTAT_ENCLOSES,
	.tag = CODE_TAG_REQUEST,
	.probes = { &tstat_off_cpu_probes },
	.switched = switched,
	.add_target = tstat_program_probe_add,
	.remove_target = tstat_program_probe_remove,
};
