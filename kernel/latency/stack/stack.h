/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _LATENCY_STACK_STACK_H
#define _LATENCY_STACK_STACK_H

#include <linux/types.h>

/* Frames taken, which include some that are not shown. */
#define TSTAT_STACK_DEPTH	48
#define TSTAT_STACK_SHOWN	32

/**
 * struct tstat_stack - return addresses, innermost first
 * @len: how many
 * @frames: the addresses
 */
struct tstat_stack {
	unsigned int len;
	unsigned long frames[TSTAT_STACK_DEPTH];
};

struct module;

/* Of the steps that are kept, if there are any. */
int tstat_walk_init(void);
/* Other code is about to take the place of @mod's, or of its init text. */
void tstat_walk_forget(struct module *mod);
extern const size_t tstat_walk_static_size;

#endif /* _LATENCY_STACK_STACK_H */
