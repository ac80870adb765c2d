/* SPDX-License-Identifier: GPL-2.0 */
/* From addresses to names and back, and to the tags of vmlinux and of modules. */
#ifndef _LATENCY_HOST_SYMBOLS_H
#define _LATENCY_HOST_SYMBOLS_H

#include <linux/kallsyms.h>
#include <linux/module.h>
#include <linux/sched/debug.h>
#include <asm/sections.h>

struct code_tag_site;

/**
 * struct tstat_symbol - where an address lies
 * @offset: from the start of the function
 * @module: its module, in @name's buffer; NULL for vmlinux
 * @name: the function
 */
struct tstat_symbol {
	unsigned long offset;
	const char *module;
	char name[KSYM_SYMBOL_LEN];
};

/* These work in any context. */
bool tstat_symbol_at(unsigned long address, struct tstat_symbol *symbol);
unsigned long tstat_function_start(unsigned long address);

/* The scheduler's own code, which includes that of all locks. */
#ifdef MODULE
extern unsigned long tstat_sched_text, tstat_sched_text_size, tstat_lock_text, tstat_lock_text_size;

static __always_inline bool tstat_in_scheduler(unsigned long address)
{
	return address - tstat_sched_text < tstat_sched_text_size ||
	       address - tstat_lock_text < tstat_lock_text_size;
}

static inline bool tstat_in_entry_code(unsigned long address) { return false; }

#define TSTAT_HAS_ARCH_STACK_WALK	0
#else
#define tstat_in_scheduler		in_sched_functions
#define tstat_in_entry_code(address)	\
	memory_contains(__entry_text_start, __entry_text_end, (void *)(address), 1)
#define TSTAT_HAS_ARCH_STACK_WALK	IS_ENABLED(CONFIG_ARCH_STACKWALK)
#endif

/* @module is NULL for vmlinux. Returns how many functions have that name. */
int tstat_count_functions(const char *module, const char *name);

/* Of a module that is coming, or of vmlinux if that is NULL. Returns how many. */
size_t tstat_find_tags(struct module *mod, struct code_tag_site **first);

#endif /* _LATENCY_HOST_SYMBOLS_H */
