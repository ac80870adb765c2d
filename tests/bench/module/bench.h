/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LATENCY_BENCH_H
#define LATENCY_BENCH_H

#include <linux/module.h>

/* One way to time a call. Its loop calls an empty function @calls times. */
struct method {
	const char *name;
	void (*loop)(unsigned int calls);
	/* What the report at load calls it, or NULL to leave it out. */
	const char *title;
};

/* The first is the untimed loop, and the last has no name. */
extern const struct method bench_methods[];

const struct method *bench_find_method(const char *name);
void bench_methods_init(void);
void bench_methods_exit(void);

/* Tracers attach to these, one each, so that all can be set up at once. */
void bench_target(void);
void bench_target_profiler(void);
void bench_target_hist(void);
void bench_target_kprobe(void);

/* Each runs an empty handler. */
void bench_hardirq(void);
void bench_softirq(void);
int bench_sources_init(void);
void bench_sources_exit(void);

#ifdef CONFIG_X86_64
int bench_steps_init(void);
void bench_steps_exit(void);
#else
static inline int bench_steps_init(void) { return 0; }
static inline void bench_steps_exit(void) { }
#endif

/* Parameters that start work are for sysfs, not for insmod's command line. */
static inline bool bench_is_ready(void)
{
	return THIS_MODULE->state == MODULE_STATE_LIVE;
}

#endif
