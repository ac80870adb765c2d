/* SPDX-License-Identifier: GPL-2.0 */
/* Which build this is, how it starts and stops, and what it is told at the start. */
#ifndef _LATENCY_HOST_BUILD_H
#define _LATENCY_HOST_BUILD_H

#include <linux/module.h>
#include <linux/proc_fs.h>

enum tstat_phase {
	TSTAT_EARLY,	/* built in, this is before there is a second task */
	TSTAT_LATE,
};

#ifdef MODULE
#define TSTAT_BUILD_NAME	"module"
#define TSTAT_PATCHED_KERNEL	0
#define TSTAT_PROC_FLAGS	0

#define tstat_late_entry(fn)	module_init(fn)
#define tstat_is_own_code(address)	within_module(address, THIS_MODULE)
#else
#define TSTAT_BUILD_NAME	"builtin"
#define TSTAT_PATCHED_KERNEL	1
#define TSTAT_PROC_FLAGS	PROC_ENTRY_PERMANENT

#define tstat_late_entry(fn)	late_initcall_sync(fn)
#endif

/* What a kind needs: NULL if this build has Kconfig option @option, or else its name. */
#define TSTAT_NEEDS(option)	(IS_ENABLED(CONFIG_##option) ? NULL : "CONFIG_" #option)

/* The boot parameter or the module's, or NULL. */
extern char *tstat_initial_commands;

int tstat_host_init(void);
void tstat_host_exit(void);
const char *tstat_boot_id(void);

#endif /* _LATENCY_HOST_BUILD_H */
