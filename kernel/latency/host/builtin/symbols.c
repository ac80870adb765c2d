// SPDX-License-Identifier: GPL-2.0
#include <linux/codetag_time_stats/tag.h>
#include <linux/string.h>

#include "../symbols.h"

extern struct code_tag_site __start_time_stats_tags[], __stop_time_stats_tags[];

bool tstat_symbol_at(unsigned long address, struct tstat_symbol *symbol)
{
	char *module = NULL, *copy = symbol->name + KSYM_NAME_LEN;
	unsigned long size;
	const char *name;

	/* The module may leave as soon as preemption is back on. */
	preempt_disable_notrace();
	name = kallsyms_lookup(address, &size, &symbol->offset, &module, symbol->name);
	if (name && module)
		strscpy(copy, module, MODULE_NAME_LEN);
	preempt_enable_notrace();
	symbol->module = name && module ? copy : NULL;
	return name;
}

unsigned long tstat_function_start(unsigned long address)
{
	unsigned long size, offset;

	return kallsyms_lookup_size_offset(address, &size, &offset) ? address - offset : 0;
}

struct search {
	const char *name;
	int count;
};

static int count_match(void *search, unsigned long address)
{
	((struct search *)search)->count++;
	return 0;
}

static int count_if_named(void *arg, const char *name, unsigned long address)
{
	struct search *search = arg;

	search->count += !strcmp(name, search->name);
	return 0;
}

int tstat_count_functions(const char *module, const char *name)
{
	struct search search = { name };

	if (module)
		module_kallsyms_on_each_symbol(module, count_if_named, &search);
	else
		kallsyms_on_each_match_symbol(count_match, name, &search);
	return search.count;
}

/*
 * Not through the list of lib/codetag.c. That learns of a module only after its
 * parameter setters have run, and holds a lock around its callback.
 */
size_t tstat_find_tags(struct module *mod, struct code_tag_site **first)
{
	struct code_tag_site *end = __stop_time_stats_tags;

	*first = __start_time_stats_tags;
#ifdef CONFIG_MODULES
	if (mod) {
		*first = (void *)find_kallsyms_symbol_value(mod, "__start_time_stats_tags");
		end = (void *)find_kallsyms_symbol_value(mod, "__stop_time_stats_tags");
	}
#endif
	return *first ? end - *first : 0;
}
