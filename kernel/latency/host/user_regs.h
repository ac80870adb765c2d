/* SPDX-License-Identifier: GPL-2.0 */
/* A program's registers, in the order in which DWARF numbers them. */
#ifndef _LATENCY_HOST_USER_REGS_H
#define _LATENCY_HOST_USER_REGS_H

#include <linux/ptrace.h>
#include <linux/string.h>
#include <uapi/linux/audit.h>

#if defined(CONFIG_X86_64) && !defined(CONFIG_UML)

#define TSTAT_USER_ABI		AUDIT_ARCH_X86_64
#define TSTAT_NR_USER_REGS	16

static inline void tstat_read_user_regs(unsigned long *to, struct pt_regs *regs)
{
	const unsigned long all[TSTAT_NR_USER_REGS] = {
		regs->ax, regs->dx, regs->cx, regs->bx, regs->si, regs->di, regs->bp, regs->sp,
		regs->r8, regs->r9, regs->r10, regs->r11, regs->r12, regs->r13, regs->r14,
		regs->r15,
	};

	memcpy(to, all, sizeof(all));
}

#elif defined(CONFIG_ARM64)

#define TSTAT_USER_ABI		AUDIT_ARCH_AARCH64
#define TSTAT_NR_USER_REGS	32

static inline void tstat_read_user_regs(unsigned long *to, struct pt_regs *regs)
{
	memcpy(to, regs->regs, sizeof(regs->regs));
	to[31] = regs->sp;
}

#else

/* No user stacks. */
#define TSTAT_USER_ABI		0
#define TSTAT_NR_USER_REGS	1

static inline void tstat_read_user_regs(unsigned long *to, struct pt_regs *regs) { }

#endif

#endif /* _LATENCY_HOST_USER_REGS_H */
