// SPDX-License-Identifier: GPL-2.0
/*
 * All that a module may ask of kallsyms is to print an address, and to place a kprobe
 * by name. Addresses that are found here are only ever compared.
 */
#include <linux/codetag_time_stats/tag.h>
#include <linux/kprobes.h>
#include <linux/rculist.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/stringhash.h>
#include <linux/uaccess.h>

#include "../symbols.h"
#include "symbols.h"

unsigned long tstat_sched_text __ro_after_init, tstat_sched_text_size __ro_after_init;
unsigned long tstat_lock_text __ro_after_init, tstat_lock_text_size __ro_after_init;

/* The functions of vmlinux, listed when the first probe asks for one. */
struct function {
	u32 hash;
	s32 offset;	/* from tstat_sched_text */
};

static struct function *functions;
static size_t nr_functions;

/* Takes "name+0xoff/0xsize [module]" apart. Returns the size, or 0 if there is no symbol. */
static unsigned long look_up(unsigned long address, struct tstat_symbol *symbol)
{
	char *rest;
	unsigned long size;

	sprint_symbol(symbol->name, address);
	rest = strchr(symbol->name, '+');
	if (!rest)
		return 0;
	*rest++ = '\0';
	if (sscanf(rest, "%lx/%lx", &symbol->offset, &size) != 2)
		return 0;
	rest = strchr(rest, '[');
	if (rest)
		*strchrnul(++rest, ']') = '\0';
	symbol->module = rest;
	return size;
}

bool tstat_symbol_at(unsigned long address, struct tstat_symbol *symbol)
{
	/* The name of the symbol's module is printed after the lookup has let go of it. */
	guard(preempt_notrace)();
	return look_up(address, symbol);
}

unsigned long tstat_function_start(unsigned long address)
{
	struct tstat_symbol symbol;

	return tstat_symbol_at(address, &symbol) ? address - symbol.offset : 0;
}

static u32 hash_name(const char *name)
{
	return full_name_hash(NULL, name, strlen(name));
}

static int add_function(unsigned long address, const char *name, size_t *room)
{
	struct function *more;

	if (nr_functions == *room) {
		more = kvmalloc_array(*room + 16384, sizeof(*more), GFP_KERNEL);
		if (!more)
			return -ENOMEM;
		memcpy(more, functions, nr_functions * sizeof(*more));
		kvfree(functions);
		functions = more;
		*room += 16384;
	}
	functions[nr_functions].hash = hash_name(name);
	functions[nr_functions++].offset = address - tstat_sched_text;
	return 0;
}

/* Steps from symbol to symbol through the text, which lies around the scheduler's. */
static int list_functions(void)
{
	unsigned long address = tstat_sched_text, size;
	/* Little text follows the scheduler's. */
	unsigned long end = tstat_sched_text + SZ_2M;
	struct tstat_symbol symbol;
	size_t room = 0;
	int err = 0;

	while (!err && look_up(address - 1, &symbol) && !symbol.module) {
		address -= symbol.offset + 1;
		err = add_function(address, symbol.name, &room);
		cond_resched();
	}
	for (address = tstat_sched_text; !err && address < end; address += size) {
		size = look_up(address, &symbol);
		if (!size)
			break;
		size -= symbol.offset;
		err = add_function(address, symbol.name, &room);
		cond_resched();
	}
	if (err)
		tstat_symbols_exit();
	return err;
}

static int count_in_vmlinux(const char *name)
{
	int count = functions ? 0 : list_functions();
	u32 hash = hash_name(name);
	struct tstat_symbol symbol;
	size_t i;

	for (i = 0; i < nr_functions; i++)
		if (functions[i].hash == hash &&
		    look_up(tstat_sched_text + functions[i].offset, &symbol))
			count += !strcmp(symbol.name, name);
	return count;
}

#define for_each_symbol(symbol, table)	\
	for (symbol = (table)->symtab; symbol < (table)->symtab + (table)->num_symtab; symbol++)

/* The true head of their list lies in vmlinux. Only a live module points to itself. */
static bool is_module(struct module *mod)
{
	struct module *self;

	return !get_kernel_nofault(self, &mod->mkobj.mod) && self == mod;
}

static int count_in_module(const char *module, const char *name)
{
	const struct mod_kallsyms *table;
	const struct elf64_sym *symbol;
	struct module *mod;
	int count = 0;

	guard(preempt)();
	guard(rcu)();
	list_for_each_entry_rcu(mod, &THIS_MODULE->list, list) {
		if (!is_module(mod) || mod->state != MODULE_STATE_LIVE || strcmp(mod->name, module))
			continue;
		table = rcu_dereference_sched(mod->kallsyms);
		for_each_symbol(symbol, table)
			count += symbol->st_shndx != SHN_UNDEF &&
				 !strcmp(table->strtab + symbol->st_name, name);
	}
	return count;
}

/* The address of a symbol of vmlinux, also of one that shares it with another; or 0. */
static unsigned long address_of(const char *name)
{
	struct kprobe probe = { .symbol_name = name, .flags = KPROBE_FLAG_DISABLED };
	int err = register_kprobe(&probe);
	/* This is set even where no probe may be placed. */
	unsigned long address = (unsigned long)probe.addr;

	if (!err)
		unregister_kprobe(&probe);
	return address;
}

static bool is_in_vmlinux(unsigned long address)
{
	struct tstat_symbol symbol;

	return address && tstat_symbol_at(address, &symbol) && !symbol.module;
}

/* A symbol that a kernel lacks is something to test too. */
static char *hidden;
module_param_named(hide, hidden, charp, 0);
MODULE_PARM_DESC(hide, "Behave as if the kernel had inlined this function (for tests)");

bool tstat_has_symbol(const char *name)
{
	return !(hidden && !strcmp(name, hidden)) && is_in_vmlinux(address_of(name));
}

/* The caller serialises. */
int tstat_count_functions(const char *module, const char *name)
{
	if (module)
		return count_in_module(module, name);
	/* Of several names for one function, such as a system call's, only one is printed. */
	return count_in_vmlinux(name) ?: tstat_has_symbol(name);
}

/* A stock kernel's linker script gives the section no bounds, but each tag has a symbol. */
size_t tstat_find_tags(struct module *mod, struct code_tag_site **first)
{
	unsigned long least = ULONG_MAX, most = 0;
	const struct mod_kallsyms *table;
	const struct elf64_sym *symbol;

	if (!mod)
		return 0;
	/* Until the module is live, this is its whole table, and nobody changes it. */
	table = rcu_dereference_raw(mod->kallsyms);
	for_each_symbol(symbol, table) {
		if (symbol->st_size != sizeof(**first) ||
		    !strstr(table->strtab + symbol->st_name, "__span_site"))
			continue;
		least = min_t(unsigned long, least, symbol->st_value);
		most = max_t(unsigned long, most, symbol->st_value);
	}
	*first = (struct code_tag_site *)least;
	return most ? (most - least) / sizeof(**first) + 1 : 0;
}

static int __init find_bounds(const char *first, const char *last, unsigned long *start,
			      unsigned long *size)
{
	unsigned long end = address_of(last);

	*start = address_of(first);
	*size = end - *start;
	return *start && end > *start ? 0 : -ENOENT;
}

int __init tstat_symbols_init(void)
{
	return find_bounds("__sched_text_start", "__sched_text_end", &tstat_sched_text,
			   &tstat_sched_text_size) ?:
	       find_bounds("__lock_text_start", "__lock_text_end", &tstat_lock_text,
			   &tstat_lock_text_size);
}

void tstat_symbols_exit(void)
{
	kvfree(functions);
	functions = NULL;
	nr_functions = 0;
}
