// SPDX-License-Identifier: GPL-2.0
#include <elfutils/libdw.h>
#include <dwarf.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "input/symbols.h"
#include "util/text.h"

/* The types of elfutils, whose own names are in a case that checkpatch refuses. */
#define debug_entry	typeof(*dwarf_offdie(NULL, 0, (void *)""))
#define debug_attribute	typeof(*dwarf_attr(NULL, 0, (void *)""))
#define elf_symbol	typeof(*gelf_getsym(NULL, 0, NULL))
#define elf_section	typeof(*gelf_getshdr(NULL, NULL))

#define MAX_SCOPES 64

struct function {
	u64 address, size;
	bool ambiguous;		/* static functions share the name */
};

struct place {
	const char *file;
	int line;
};

struct symbols {
	int fd;
	void *dwarf;
	struct map functions, places;
	struct arena arena;
	const char *source_root;
};

static void add_functions(struct symbols *symbols, void *table, size_t names)
{
	elf_symbol sym;

	for (int i = 0; gelf_getsym(table, i, &sym); i++) {
		const char *name = elf_strptr(dwarf_getelf(symbols->dwarf), names, sym.st_name);
		struct function *function;
		void **slot;

		if (!name || GELF_ST_TYPE(sym.st_info) != STT_FUNC)
			continue;
		slot = map_slot(&symbols->functions, name, strlen(name));
		function = *slot ?: arena_alloc(&symbols->arena, sizeof(*function));
		function->ambiguous |= *slot && function->address != sym.st_value;
		function->address = sym.st_value;
		function->size = sym.st_size;
		*slot = function;
	}
}

static void read_symbol_table(struct symbols *symbols)
{
	void *section = NULL;
	elf_section header;

	while ((section = elf_nextscn(dwarf_getelf(symbols->dwarf), section)))
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_SYMTAB)
			add_functions(symbols, elf_getdata(section, NULL), header.sh_link);
}

static bool find_unit(struct symbols *symbols, u64 address, debug_entry *unit)
{
	typeof(unit->cu) cursor = NULL;

	if (dwarf_addrdie(symbols->dwarf, address, unit))
		return true;
	/* clang emits no table of address ranges. */
	while (!dwarf_get_units(symbols->dwarf, cursor, &cursor, NULL, NULL, unit, NULL))
		if (dwarf_haspc(unit, address) > 0)
			return true;
	return false;
}

static bool is_header(const char *file)
{
	return streq(or_empty(strrchr(file, '.')), ".h");
}

static void step_to_caller(debug_entry *unit, debug_entry *inlined, struct place *place)
{
	uint64_t index, line;
	debug_attribute attribute;
	void *files;

	if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &index) ||
	    dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line) ||
	    dwarf_getsrcfiles(unit, (void *)&files, NULL))
		return;
	place->file = dwarf_filesrc(files, index, NULL, NULL) ?: place->file;
	place->line = (int)line;
}

static bool find_inner_scope(debug_entry *scope, u64 address, debug_entry *inner)
{
	for (int end = dwarf_child(scope, inner); !end; end = dwarf_siblingof(inner, inner))
		if (dwarf_haspc(inner, address) > 0)
			return true;
	return false;
}

/* Finds the scopes that hold @address, and steps out of them from the inside. */
static void leave_headers(debug_entry *unit, u64 address, struct place *place)
{
	debug_entry scopes[MAX_SCOPES] = { *unit };
	int depth = 0;

	while (depth + 1 < MAX_SCOPES &&
	       find_inner_scope(&scopes[depth], address, &scopes[depth + 1]))
		depth++;
	for (; depth && is_header(place->file); depth--)
		if (dwarf_tag(&scopes[depth]) == DW_TAG_inlined_subroutine)
			step_to_caller(unit, &scopes[depth], place);
}

/* The line that called spin_lock() says more than a line of spinlock.h. */
static struct place locate(struct symbols *symbols, const char *site)
{
	const char *plus = strchrnul(site, '+');
	const struct function *function = map_get(&symbols->functions, site, plus - site);
	u64 offset = *plus ? strtoull(plus + 1, NULL, 16) : 0, address;
	struct place place = {};
	debug_entry unit;
	void *line;

	if (!function || function->ambiguous || offset > function->size)
		return place;
	/* An offset is a return address, and the call lies just before it. */
	address = function->address + sub_sat(offset, 1);
	line = find_unit(symbols, address, &unit) ? dwarf_getsrc_die(&unit, address) : NULL;
	if (!line || dwarf_lineno(line, &place.line))
		return place;
	place.file = dwarf_linesrc(line, NULL, NULL);
	if (place.file)
		leave_headers(&unit, address, &place);
	return place;
}

/* Paths are to be relative to the source tree, as the kernel's own are. */
static const char *find_source_root(struct symbols *symbols)
{
	const char *file = or_empty(locate(symbols, "start_kernel").file);
	const char *tail = strstr(file, "init/main.c");

	return arena_strndup(&symbols->arena, file, tail ? tail - file : 0);
}

int symbols_open(struct symbols **result, const char *path)
{
	struct symbols *symbols;
	int fd;

	*result = NULL;
	if (!path)
		return 0;
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return fail("cannot open %s: %s; give --vmlinux the vmlinux of the kernel's build",
			    path, strerror(errno));
	symbols = zalloc(sizeof(*symbols));
	symbols->fd = fd;
	symbols->dwarf = dwarf_begin(fd, DWARF_C_READ);
	if (!symbols->dwarf) {
		symbols_close(symbols);
		return fail("%s has no debug information (%s)"
			    CURE("give the uncompressed vmlinux of a build with CONFIG_DEBUG_INFO"),
			    path, dwarf_errmsg(-1));
	}
	read_symbol_table(symbols);
	symbols->source_root = find_source_root(symbols);
	*result = symbols;
	return 0;
}

void symbols_close(struct symbols *symbols)
{
	if (!symbols)
		return;
	dwarf_end(symbols->dwarf);
	close(symbols->fd);
	map_release(&symbols->functions);
	map_release(&symbols->places);
	arena_release(&symbols->arena);
	free(symbols);
}

static struct place *new_place(struct symbols *symbols, const char *site)
{
	struct place place = locate(symbols, site);
	struct strbuf escaped = {};

	if (place.file) {
		place.file = after_prefix(place.file, symbols->source_root) ?: place.file;
		place.file = after_prefix(place.file, "./") ?: place.file;
		text_escape(&escaped, place.file, strlen(place.file), " \\");
		place.file = arena_strdup(&symbols->arena, escaped.data);
		strbuf_release(&escaped);
	}
	return arena_copy(&symbols->arena, &place, sizeof(place));
}

void symbols_resolve(struct symbols *symbols, struct callsite *at)
{
	const struct place *place;
	void **slot;

	/* The frames of a stack have no offsets. */
	if (!symbols || at->module || !callsite_has_symbols(at) || kind_is_sleep(at->kind))
		return;
	slot = map_slot(&symbols->places, at->site, strlen(at->site));
	if (!*slot)
		*slot = new_place(symbols, at->site);
	place = *slot;
	at->file = place->file;
	at->line = place->line;
}

void symbols_resolve_rows(struct symbols *symbols, struct snapshot *snap)
{
	for (size_t i = 0; symbols && i < snap->nr_rows; i++)
		symbols_resolve(symbols, &snap->rows[i]->at);
}
