/* SPDX-License-Identifier: GPL-2.0 */
/* The module's stand-in for the patches: callbacks at the entry of kernel functions. */
#ifndef _LATENCY_HOST_HOOKS_H
#define _LATENCY_HOST_HOOKS_H

#include <linux/ftrace.h>

struct tstat_hook {
	struct ftrace_ops ops;
	bool attached;
};

/* Opens a callback, which may run with preemption on. @caller is a return address. */
#define TSTAT_HOOK(name)							\
	static void name(unsigned long hooked, unsigned long caller, struct ftrace_ops *ops, \
			 struct ftrace_regs *hook_regs)

/* Permanent, so that kernel.ftrace_enabled cannot silence it behind our back. */
#define TSTAT_HOOK_INIT(name)	{ .ops = { .func = name, .flags = FTRACE_OPS_FL_PERMANENT } }

/* For a callback. The hook lies behind a landing pad for indirect branches, if there is one. */
#ifdef TSTAT_HAVE_FTRACE_REGS_ARGUMENT
#define tstat_hook_arg(n)	ftrace_regs_get_argument(hook_regs, n)
#else
#define tstat_hook_arg(n)	regs_get_kernel_argument(&hook_regs->regs, n)
#endif
#define tstat_hook_is(function)	(hooked - (unsigned long)(function) < 8)

int tstat_hook_attach(struct tstat_hook *hook, void *const *functions, unsigned int count);
/* For a function that is not exported. This takes some 100 million instructions. */
int tstat_hook_attach_by_name(struct tstat_hook *hook, const char *name);
/* Those that are attached. No callback is running on return. */
void tstat_hooks_detach(struct tstat_hook *hooks, unsigned int count);

#endif /* _LATENCY_HOST_HOOKS_H */
