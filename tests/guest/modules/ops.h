/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How the tests call into a module: an ioctl on /proc/MODULE names an
 * operation, which runs in the caller's context. Module in guest.py is the
 * other end.
 */
#ifndef TEST_OPS_H
#define TEST_OPS_H

#include <linux/module.h>
#include <linux/proc_fs.h>
#include <linux/string.h>
#include <linux/uaccess.h>

struct call {
	char op[32];
	char text[32];
	s64 arg[4];
	s64 result;
};

struct op {
	const char *name;
	s64 (*run)(const struct call *call);
};

#define OP(function) { .name = #function, .run = (function) }

static inline long ops_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	struct call __user *user = (struct call __user *)arg;
	const struct op *op = pde_data(file_inode(file));
	struct call call;

	if (copy_from_user(&call, user, sizeof(call)))
		return -EFAULT;
	call.op[sizeof(call.op) - 1] = '\0';
	call.text[sizeof(call.text) - 1] = '\0';

	while (op->name && strcmp(op->name, call.op))
		op++;
	if (!op->name)
		return -ENOTTY;

	call.result = op->run(&call);
	return copy_to_user(user, &call, sizeof(call)) ? -EFAULT : 0;
}

/* @ops ends with an empty entry. */
static inline int ops_publish(const struct op *ops)
{
	static const struct proc_ops file_ops = { .proc_ioctl = ops_ioctl };

	return proc_create_data(KBUILD_MODNAME, 0600, NULL, &file_ops, (void *)ops) ? 0 : -ENOMEM;
}

static inline void ops_withdraw(void)
{
	remove_proc_entry(KBUILD_MODNAME, NULL);
}

#endif
