// SPDX-License-Identifier: GPL-2.0
/* The files in /proc: who may open them, and the snapshot that each open holds. */
#define pr_fmt(fmt) "latency_stats: " fmt

#include <linux/capability.h>
#include <linux/cleanup.h>
#include <linux/fs.h>
#include <linux/proc_fs.h>
#include <linux/security.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/uio.h>
#include <linux/user_namespace.h>

#include "latency.h"

struct file_type {
	const char *name;
	void (*show)(struct tstat_text *out);
	bool writable;
};

struct open_file {
	struct mutex mutex;	/* threads may share a descriptor */
	const struct file_type *type;
	struct tstat_text snapshot;
};

static const struct file_type file_types[] = {
	{ "stats", tstat_show_stats },
	{ "histograms", tstat_show_histograms },
	{ "sites", tstat_show_sites },
	{ "pending", tstat_show_pending },
	{ "outliers", tstat_show_outliers },
	{ "status", tstat_show_status },
	{ "control", tstat_show_control, true },
};

static int latency_open(struct inode *inode, struct file *file)
{
	const struct file_type *type = pde_data(inode);
	struct open_file *open;
	int err;

	if (!perfmon_capable())
		return -EPERM;
	if (file->f_mode & FMODE_WRITE && !type->writable)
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
	open->snapshot.gfp = GFP_KERNEL_ACCOUNT;
	file->private_data = open;
	return 0;
}

static int take_snapshot(struct open_file *open)
{
	struct tstat_text *text = &open->snapshot;

	text->len = 0;
	tstat_printf(text, "%slatency_%s - version: 1.0\n", open->type->writable ? "# " : "",
		     open->type->name);
	tstat_lock();
	open->type->show(text);
	tstat_unlock();

	if (!text->failed)
		return 0;
	tstat_text_free(text);
	return -ENOMEM;
}

static ssize_t latency_read(struct kiocb *iocb, struct iov_iter *to)
{
	struct open_file *open = iocb->ki_filp->private_data;
	struct tstat_text *text = &open->snapshot;
	size_t copied;
	int err;

	guard(mutex)(&open->mutex);
	if (!iocb->ki_pos || !text->buf) {
		err = take_snapshot(open);
		if (err)
			return err;
	}
	if (iocb->ki_pos >= text->len || !iov_iter_count(to))
		return 0;

	copied = copy_to_iter(text->buf + iocb->ki_pos, text->len - iocb->ki_pos, to);
	iocb->ki_pos += copied;
	return copied ?: -EFAULT;
}

static ssize_t latency_write(struct file *file, const char __user *from, size_t len, loff_t *pos)
{
	char *commands;
	int err;

	/* The opener's, so that no privileged program can be tricked into writing. */
	if (!file_ns_capable(file, &init_user_ns, CAP_SYS_ADMIN))
		return -EPERM;

	commands = memdup_user_nul(from, min_t(size_t, len, TSTAT_MAX_WRITE));
	if (IS_ERR(commands))
		return PTR_ERR(commands);
	err = tstat_control_write(commands, len);
	kfree(commands);
	return err ?: (ssize_t)len;
}

static int latency_release(struct inode *inode, struct file *file)
{
	struct open_file *open = file->private_data;

	tstat_text_free(&open->snapshot);
	mutex_destroy(&open->mutex);
	kfree(open);
	return 0;
}

static const struct proc_ops latency_ops = {
	.proc_flags = PROC_ENTRY_PERMANENT,
	.proc_open = latency_open,
	.proc_read_iter = latency_read,
	.proc_write = latency_write,
	.proc_lseek = default_llseek,
	.proc_release = latency_release,
};

static void __init add_file(const char *name, struct proc_dir_entry *dir,
			    const struct file_type *type)
{
	if (!proc_create_data(name, type->writable ? 0644 : 0444, dir, &latency_ops, (void *)type))
		pr_err("cannot create %s in /proc\n", name);
}

void __init tstat_proc_init(void)
{
	struct proc_dir_entry *dir = proc_mkdir("latency", NULL);
	unsigned int i;

	if (!dir)
		pr_err("cannot create /proc/latency\n");
	for (i = 0; dir && i < ARRAY_SIZE(file_types); i++)
		add_file(file_types[i].name, dir, &file_types[i]);

	if (IS_ENABLED(CONFIG_LATENCYTOP))
		pr_info("/proc/latency_stats is LatencyTOP's; read /proc/latency/stats\n");
	else
		add_file("latency_stats", NULL, &file_types[0]);
}
