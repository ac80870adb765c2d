// SPDX-License-Identifier: GPL-2.0
/* The files in /proc: who may open them, and the snapshot that each open holds. */
#define pr_fmt(fmt) "latency_stats: " fmt

#include <linux/capability.h>
#include <linux/cleanup.h>
#include <linux/fs.h>
#include <linux/proc_fs.h>
#include <linux/security.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/uio.h>
#include <linux/user_namespace.h>

#include "../control/control.h"
#include "../host/build.h"
#include "../sources/probe.h"
#include "../sources/request.h"
#include "capture.h"
#include "files.h"
#include "show.h"
#include "user_stacks.h"

enum file_role { PLAIN, CHANGES, CONTROL, QUESTIONS };

struct file_type {
	const char *name;
	int (*show)(struct seq_buf *out);	/* unless that depends on the open file */
	enum file_role role;
	size_t usual_size;
};

struct open_file {
	struct mutex mutex;	/* threads may share a descriptor */
	struct file_type *type;
	struct seq_buf snapshot;
	struct tstat_marks *told;
	struct tstat_writer writer;
	struct tstat_question question;
};

static struct file_type file_types[] = {
	{ "stats", tstat_show_stats },
	{ "histograms", tstat_show_histograms },
	{ "changes", NULL, CHANGES },
	{ "sites", tstat_show_sites },
	{ "pending", tstat_show_pending },
	{ "outliers", tstat_show_outliers },
	{ "ledger", tstat_show_ledger },
	{ "status", tstat_show_status },
	{ "control", tstat_show_control, CONTROL },
	{ "user_stacks", NULL, QUESTIONS },
};

static bool is_writable(const struct file_type *type)
{
	return type->role == CONTROL || type->role == QUESTIONS;
}

static int latency_open(struct inode *inode, struct file *file)
{
	struct file_type *type = pde_data(inode);
	struct open_file *open;
	int err;

	if (!perfmon_capable() || (type->role == QUESTIONS && !capable(CAP_SYS_PTRACE)))
		return -EPERM;
	if (file->f_mode & FMODE_WRITE && !is_writable(type))
		return -EACCES;
	/* This is what tracefs would show, and it is locked down for the same reason. */
	err = security_locked_down(LOCKDOWN_TRACEFS);
	if (err)
		return err;

	open = kzalloc(sizeof(*open), GFP_KERNEL_ACCOUNT);
	if (!open)
		return -ENOMEM;
	mutex_init(&open->mutex);
	open->type = type;
	file->private_data = open;
	return 0;
}

static int show(struct open_file *open, struct seq_buf *out)
{
	switch (open->type->role) {
	case CHANGES:
		open->told = open->told ?: tstat_marks_new();
		return open->told ? tstat_show_changes(out, &open->told) : -ENOMEM;
	case QUESTIONS:
		return tstat_show_user_stack(out, &open->question);
	default:
		return open->type->show(out);
	}
}

/*
 * As a seq_file does, this starts again with more room until all fits. But that would take
 * a new snapshot at each lseek(), and a shell's "read" seeks after each line.
 */
static int take_snapshot(struct open_file *open)
{
	struct file_type *type = open->type;
	size_t size = READ_ONCE(type->usual_size) / 4 * 5 + SZ_8K;
	struct seq_buf *text = &open->snapshot;
	int err = 0;

	for (; !err; size *= 4) {
		kvfree(text->buffer);
		text->buffer = kvmalloc(size, GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
		if (!text->buffer)
			return -ENOMEM;
		*text = tstat_text_in(text->buffer, size);
		seq_buf_printf(text, "%slatency_%s - version: 1.0\n",
			       type->role == CONTROL ? "# " : "", type->name);
		err = show(open, text);
		if (!err && !seq_buf_has_overflowed(text)) {
			tstat_note_size(&type->usual_size, text->len);
			return 0;
		}
	}
	kvfree(text->buffer);
	text->buffer = NULL;
	return err;
}

static ssize_t read_snapshot(struct open_file *open, loff_t *pos, struct iov_iter *to)
{
	struct seq_buf *text = &open->snapshot;
	int err = *pos && text->buffer ? 0 : take_snapshot(open);
	size_t copied;

	if (err || *pos >= text->len || !iov_iter_count(to))
		return err;
	copied = copy_to_iter(text->buffer + *pos, text->len - *pos, to);
	*pos += copied;
	return copied ?: -EFAULT;
}

static ssize_t latency_read(struct kiocb *iocb, struct iov_iter *to)
{
	struct open_file *open = iocb->ki_filp->private_data;
	ssize_t result;

	if (mutex_lock_killable(&open->mutex))
		return -EINTR;
	result = read_snapshot(open, &iocb->ki_pos, to);
	mutex_unlock(&open->mutex);
	return result;
}

/* By the opener, so that no privileged program can be tricked into it. */
static bool may_steer(struct file *file)
{
	return file->f_mode & FMODE_WRITE && file_ns_capable(file, &init_user_ns, CAP_SYS_ADMIN);
}

static ssize_t latency_write(struct file *file, const char __user *from, size_t len, loff_t *pos)
{
	struct open_file *open = file->private_data;
	bool asks = open->type->role == QUESTIONS;
	char *commands;
	int err;

	if (!asks && !may_steer(file))
		return -EPERM;

	commands = memdup_user_nul(from, min_t(size_t, len, TSTAT_MAX_WRITE));
	if (IS_ERR(commands))
		return PTR_ERR(commands);
	err = mutex_lock_killable(&open->mutex);
	if (!err) {
		err = asks ? tstat_parse_question(&open->question, commands) :
			     tstat_control_write(&open->writer, commands, len);
		mutex_unlock(&open->mutex);
	}
	kfree(commands);
	/* So that the next read is the answer. */
	if (asks)
		*pos = 0;
	return err ?: (ssize_t)len;
}

static long latency_ioctl(struct file *file, unsigned int command, unsigned long arg)
{
	struct open_file *open = file->private_data;

	if (command != CODE_TAG_PLACE || open->type->role != CONTROL)
		return -ENOTTY;
	return may_steer(file) ? tstat_program_probe_place((void __user *)arg) : -EPERM;
}

static int latency_release(struct inode *inode, struct file *file)
{
	struct open_file *open = file->private_data;

	tstat_control_close(&open->writer);
	kvfree(open->snapshot.buffer);
	kvfree(open->told);
	mutex_destroy(&open->mutex);
	kfree(open);
	return 0;
}

static const struct proc_ops latency_ops = {
	.proc_flags = TSTAT_PROC_FLAGS,
	.proc_open = latency_open,
	.proc_read_iter = latency_read,
	.proc_write = latency_write,
	.proc_ioctl = latency_ioctl,
	.proc_lseek = default_llseek,
	.proc_release = latency_release,
};

/* For anybody. It keeps nothing for an open file, and cannot be read. */
static const struct proc_ops request_ops = {
	.proc_flags = TSTAT_PROC_FLAGS,
	.proc_ioctl = tstat_request_ioctl,
#ifdef CONFIG_COMPAT
	.proc_compat_ioctl = compat_ptr_ioctl,
#endif
	.proc_lseek = noop_llseek,
};

static struct proc_dir_entry *folder, *alias;

static struct proc_dir_entry * __init add_file(const char *name, struct proc_dir_entry *parent,
					       struct file_type *type)
{
	return proc_create_data(name, is_writable(type) ? 0644 : 0444, parent, &latency_ops, type);
}

/* The last step of all, since built in the files are permanent. */
int __init tstat_files_init(void)
{
	unsigned int i;

	folder = proc_mkdir("latency", NULL);
	if (!folder)
		return -ENOMEM;
	for (i = 0; i < ARRAY_SIZE(file_types); i++)
		if (!add_file(file_types[i].name, folder, &file_types[i]))
			pr_err("cannot create /proc/latency/%s\n", file_types[i].name);

	if (!proc_create("request", 0444, folder, &request_ops))
		pr_err("cannot create /proc/latency/request\n");
	if (IS_ENABLED(CONFIG_LATENCYTOP))
		pr_info("/proc/latency_stats is LatencyTOP's; read /proc/latency/stats\n");
	else
		alias = add_file("latency_stats", NULL, &file_types[0]);
	return 0;
}

/* This closes the files that are still open, so their reads fail and their rules go. */
void tstat_files_exit(void)
{
	proc_remove(alias);
	proc_remove(folder);
}
