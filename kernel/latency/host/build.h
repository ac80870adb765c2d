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
#define TSTAT_PROC_FLAGS	0
/* modprobe can say no to a typo, and be run again. A boot cannot. */
#define TSTAT_MAY_REFUSE_START	1
/* Those of a driver that was stripped of their symbols. */
#define TSTAT_MAY_MISS_TAGS	1
/* Waits in functions whose return no hook tells of; see module/waits.c. */
#define TSTAT_CALL_SLOTS	1
#define TSTAT_WAIT_KIND_FLAGS	0

#define TSTAT_NEEDS_PATCHES(option)	\
	"our patches and CONFIG_" #option "; the module lacks this kind"
#else
#define TSTAT_BUILD_NAME	"builtin"
#define TSTAT_PROC_FLAGS	PROC_ENTRY_PERMANENT
#define TSTAT_MAY_REFUSE_START	0
#define TSTAT_MAY_MISS_TAGS	0
#define TSTAT_CALL_SLOTS	0
#define TSTAT_WAIT_KIND_FLAGS	TSTAT_TAGGED

#define TSTAT_NEEDS_PATCHES		TSTAT_NEEDS

/* With the module's name in /sys/module, its init would never get to say why it is refused. */
#undef MODULE_PARAM_PREFIX
#define MODULE_PARAM_PREFIX	"latency."
#endif

#if defined(MODULE) && defined(CONFIG_DYNAMIC_FTRACE_WITH_ARGS)
/*
 * The last entry of a list. Here it is none, since the probe of the waits passes each
 * switch on: a second would cost some 70 instructions.
 */
#define TSTAT_SWITCH_TRACEPOINT(function)	{ .probe = false ? (function) : NULL }
#else
#define TSTAT_SWITCH_TRACEPOINT(function)	TSTAT_TRACEPOINT(sched_switch, function)
#endif

/* What a kind needs: NULL if this build has Kconfig option @option, or else its name. */
#define TSTAT_NEEDS(option)	(IS_ENABLED(CONFIG_##option) ? NULL : "CONFIG_" #option)

/* The boot parameter or the module's, or NULL. */
extern char *tstat_initial_commands;

/* In init.c, for the build's own entry. A phase that fails has undone all before. */
int tstat_start(enum tstat_phase phase);
void tstat_stop(void);

int tstat_host_init(void);
void tstat_host_exit(void);
const char *tstat_boot_id(void);

#endif /* _LATENCY_HOST_BUILD_H */
