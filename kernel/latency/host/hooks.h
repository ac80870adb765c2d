/* SPDX-License-Identifier: GPL-2.0 */
/* The module's stand-in for the patches: callbacks at the entry of kernel functions. */
#ifndef _LATENCY_HOST_HOOKS_H
#define _LATENCY_HOST_HOOKS_H

#include <linux/ftrace.h>

/* Opens a callback, which may run with preemption on. @caller is a return address. */
#define TSTAT_HOOK(name)							\
	static void name(unsigned long hooked, unsigned long caller, struct ftrace_ops *ops, \
			 struct ftrace_regs *hook_regs)

/* x86 has it after 0 or 4 bytes, and arm64 after 4 or 8. */
#define TSTAT_HOOK_OFFSET	(IS_ENABLED(CONFIG_ARM64) ? 8 : 4)
/* For a callback. The hook lies behind a landing pad for indirect branches, if there is one. */
#define tstat_hook_is(function)	(hooked - (unsigned long)(function) <= TSTAT_HOOK_OFFSET)

#ifdef CONFIG_DYNAMIC_FTRACE_WITH_ARGS

struct tstat_hook {
	struct ftrace_ops ops;
	bool attached;
};

/* Permanent, so that kernel.ftrace_enabled cannot silence it behind our back. */
#define TSTAT_HOOK_INIT(name)	{ .ops = { .func = name, .flags = FTRACE_OPS_FL_PERMANENT } }

#ifdef TSTAT_HAVE_FTRACE_REGS_ARGUMENT
#define tstat_hook_arg(n)	ftrace_regs_get_argument(hook_regs, n)
#else
#define tstat_hook_arg(n)	regs_get_kernel_argument(&hook_regs->regs, n)
#endif

/* What this kernel lacks for them, or NULL. */
static inline const char *tstat_hooks_need(void) { return NULL; }

int tstat_hook_attach(struct tstat_hook *hook, void *const *functions, unsigned int count);
/* For a function that is not exported. This takes some 100 million instructions. */
int tstat_hook_attach_by_name(struct tstat_hook *hook, const char *name);
/* Those that are attached. No callback is running on return. */
void tstat_hooks_detach(struct tstat_hook *hooks, unsigned int count);

#else

struct ftrace_ops;
struct ftrace_regs;

struct tstat_hook {
	void *unused;
};

#define TSTAT_HOOK_INIT(name)	{ name }
#define tstat_hook_arg(n)	((void)(n), 0UL)

static inline const char *tstat_hooks_need(void) { return "CONFIG_DYNAMIC_FTRACE_WITH_ARGS"; }

static inline int tstat_hook_attach(struct tstat_hook *hook, void *const *functions,
				    unsigned int count)
{
	return -ENODEV;
}

static inline int tstat_hook_attach_by_name(struct tstat_hook *hook, const char *name)
{
	return -ENODEV;
}

static inline void tstat_hooks_detach(struct tstat_hook *hooks, unsigned int count) { }

#endif

#endif /* _LATENCY_HOST_HOOKS_H */
