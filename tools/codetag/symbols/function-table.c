// SPDX-License-Identifier: GPL-2.0
#include "symbols/elf-parts.h"
#include "symbols/function-table.h"

struct function_symbol {
	u64 address, size;
	const char *name;
	u64 obscurity;
};

/* Of the aliases, people know write, and not __write or __GI___libc_write. */
static u64 obscurity_of(const char *name, const elf_symbol *symbol)
{
	return (u64)(GELF_ST_BIND(symbol->st_info) == STB_LOCAL) << 63 |
	       (u64)strspn(name, "_") << 32 | strlen(name);
}

/* The best known comes last. */
static int compare_symbols(const void *a, const void *b)
{
	const struct function_symbol *left = a, *right = b;

	return compare_u64(left->address, right->address) ?:
	       compare_u64(right->obscurity, left->obscurity) ?: strcmp(right->name, left->name);
}

/* Dots belong to the names of Go and Rust, so only the compilers' own suffixes go. */
static size_t plain_length(const char *name)
{
	static const char *const suffixes[] = {
		"@", ".cold", ".constprop.", ".isra.", ".llvm.", ".localalias", ".lto_priv.",
		".part.",
	};
	size_t len = strlen(name);

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		const char *found = strstr(name, suffixes[i]);

		if (found && (*found == '@' || strchr(".0123456789", found[strlen(suffixes[i])])))
			len = min_u64(len, found - name);
	}
	return len;
}

static void add_section(struct function_table *table, elf_file *elf, void *section, size_t strings)
{
	void *data = elf_getdata(section, NULL);
	elf_symbol symbol;

	for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
		const char *name = elf_strptr(elf, strings, symbol.st_name);

		if (!name || GELF_ST_TYPE(symbol.st_info) != STT_FUNC || !symbol.st_size ||
		    symbol.st_shndx == SHN_UNDEF)
			continue;
		name = arena_strndup(&table->names, name, plain_length(name));
		*push(table->symbols, table->count) = (struct function_symbol){
			symbol.st_value, symbol.st_size, name, obscurity_of(name, &symbol)
		};
	}
}

static bool add_type(struct function_table *table, elf_file *elf, unsigned int type, u64 max_bytes)
{
	elf_section header, strings;

	for (void *section = NULL; (section = elf_nextscn(elf, section));) {
		if (gelf_getshdr(section, &header) && header.sh_type == type &&
		    gelf_getshdr(elf_getscn(elf, header.sh_link), &strings) &&
		    add_sat(header.sh_size, strings.sh_size) <= max_bytes) {
			add_section(table, elf, section, header.sh_link);
			return true;
		}
	}
	return false;
}

void function_table_add(struct function_table *table, int fd, u64 max_bytes)
{
	elf_file *elf;

	if (table->has_all)
		return;
	elf = elf_parts_open(fd);
	table->has_all = add_type(table, elf, SHT_SYMTAB, max_bytes);
	if (table->has_all || (!table->count && add_type(table, elf, SHT_DYNSYM, max_bytes)))
		sort(table->symbols, table->count, sizeof(*table->symbols), compare_symbols);
	elf_end(elf);
}

const char *function_table_find(const struct function_table *table, u64 address)
{
	size_t before = count_below(table->symbols, table->count, sizeof(*table->symbols),
				    add_sat(address, 1));
	const struct function_symbol *symbol = before ? &table->symbols[before - 1] : NULL;

	return symbol && address - symbol->address < symbol->size ? symbol->name : NULL;
}
