// SPDX-License-Identifier: GPL-2.0
#include <limits.h>

#include "symbols/elf-parts.h"
#include "symbols/source-lines.h"

#define MAX_DEPTH 256

struct source_lines {
	elf_file *elf;
	void *dwarf;
	struct source_lines *shared;
};

static void close_one(struct source_lines *lines)
{
	if (!lines)
		return;
	dwarf_end(lines->dwarf);
	elf_end(lines->elf);
	free(lines);
}

struct source_lines *source_lines_open(int fd, u64 max_bytes)
{
	static const char *const parts[] = {
		"debug_abbrev", "debug_addr", "debug_aranges", "debug_info", "debug_line",
		"debug_line_str", "debug_ranges", "debug_rnglists", "debug_str",
		"debug_str_offsets", "gnu_debugaltlink", NULL
	};
	struct source_lines *lines = zalloc(sizeof(*lines));

	lines->elf = elf_parts_open(fd);
	if (lines->elf && elf_parts_size(lines->elf, parts) <= max_bytes) {
		elf_parts_keep(lines->elf, parts);
		lines->dwarf = dwarf_begin_elf(lines->elf, DWARF_C_READ, NULL);
	}
	if (lines->dwarf)
		return lines;
	close_one(lines);
	return NULL;
}

void source_lines_close(struct source_lines *lines)
{
	struct source_lines *shared = lines ? lines->shared : NULL;

	close_one(lines);
	close_one(shared);
}

size_t source_lines_shared(struct source_lines *lines, const char **path, const void **build_id)
{
	ssize_t len = dwelf_dwarf_gnu_debugaltlink(lines->dwarf, path, build_id);

	return len > 0 ? len : 0;
}

void source_lines_share(struct source_lines *lines, int fd, u64 max_bytes)
{
	if (lines->shared)
		return;
	lines->shared = source_lines_open(fd, max_bytes);
	if (lines->shared)
		dwarf_setalt(lines->dwarf, lines->shared->dwarf);
}

/* The linker moves what it discards to 0. Where that overlaps real code, the lines are mixed. */
static bool covers(debug_entry *entry, u64 address)
{
	uint64_t base, start, end;
	bool found = false;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(entry, at, &base, &start, &end)) > 0;) {
		if (address < start || address >= end)
			continue;
		if (!start)
			return false;
		found = true;
	}
	return found;
}

static bool find_unit(void *dwarf, u64 address, debug_entry *unit)
{
	typeof(unit->cu) cursor = NULL;

	if (dwarf_addrdie(dwarf, address, unit) && covers(unit, address))
		return true;
	/* clang emits no table of address ranges. */
	while (!dwarf_get_units(dwarf, cursor, &cursor, NULL, NULL, unit, NULL))
		if (covers(unit, address))
			return true;
	return false;
}

/* A function may lie in a namespace, in a class, or in a function that is somewhere else. */
static bool find_function(debug_entry *unit, u64 address, debug_entry *function)
{
	debug_entry path[MAX_DEPTH];
	int depth = dwarf_child(unit, &path[0]) ? -1 : 0;

	while (depth >= 0) {
		*function = path[depth];
		if (dwarf_tag(function) == DW_TAG_subprogram && covers(function, address))
			return true;
		if (depth + 1 < MAX_DEPTH && !dwarf_child(function, &path[depth + 1]))
			depth++;
		else
			while (depth >= 0 && dwarf_siblingof(&path[depth], &path[depth]))
				depth--;
	}
	return false;
}

static bool enter_scope(debug_entry *scope, u64 address)
{
	for (int end = dwarf_child(scope, scope); !end; end = dwarf_siblingof(scope, scope))
		if (covers(scope, address))
			return true;
	return false;
}

/* Returns how many @functions there are, outermost first. */
static size_t find_functions(debug_entry *unit, u64 address, debug_entry functions[MAX_DEPTH])
{
	debug_entry scope;
	size_t count = 0;

	if (!find_function(unit, address, &scope))
		return 0;
	functions[count++] = scope;
	while (count < MAX_DEPTH && enter_scope(&scope, address))
		if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
			functions[count++] = scope;
	return count;
}

static const char *text_of(debug_entry *entry, unsigned int name)
{
	debug_attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

/* A file is named as the compiler was given it. */
static void set_place(struct source_line *found, debug_entry *unit, const char *file, u64 line)
{
	const char *folder = text_of(unit, DW_AT_comp_dir);
	const char *rest = file && folder ? after_prefix(file, folder) : NULL;

	if (!file || !line || line > INT_MAX)
		return;
	file = rest && *rest == '/' ? rest + 1 : file;
	found->file = after_prefix(file, "./") ?: file;
	found->line = (int)line;
}

static void set_call_place(struct source_line *found, debug_entry *unit, debug_entry *inlined)
{
	debug_attribute attribute;
	uint64_t index, line;
	void *files;

	if (!dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &index) &&
	    !dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line) &&
	    !dwarf_getsrcfiles(unit, (void *)&files, NULL))
		set_place(found, unit, dwarf_filesrc(files, index, NULL, NULL), line);
}

size_t source_lines_find(struct source_lines *lines, u64 address,
			 struct source_line found[MAX_INLINED])
{
	debug_entry unit, functions[MAX_DEPTH];
	size_t depth, count = 0;
	void *line;
	int number;

	if (!lines || !find_unit(lines->dwarf, address, &unit))
		return 0;
	memset(found, 0, MAX_INLINED * sizeof(*found));
	line = dwarf_getsrc_die(&unit, address);
	if (line && !dwarf_lineno(line, &number))
		set_place(found, &unit, dwarf_linesrc(line, NULL, NULL), number);
	depth = find_functions(&unit, address, functions);
	for (size_t i = depth; i--; count++) {
		/* Of too many, the outermost is the one to keep. */
		if (count == MAX_INLINED - 1)
			i = 0;
		found[count].mangled = text_of(&functions[i], DW_AT_linkage_name) ?:
				       text_of(&functions[i], DW_AT_MIPS_linkage_name);
		found[count].name = text_of(&functions[i], DW_AT_name);
		if (count)
			set_call_place(&found[count], &unit, &functions[i + 1]);
	}
	return count ?: 1;
}
