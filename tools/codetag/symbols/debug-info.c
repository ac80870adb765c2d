// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <unistd.h>

#include "symbols/builds.h"
#include "symbols/debug-info.h"
#include "symbols/elfutils.h"
#include "util/lines.h"

#define MAX_SCOPES 64

struct function {
	u64 address, size;
	bool ambiguous;		/* static functions share the name */
};

struct debug_info {
	void *session, *module, *dwarf;
	const char *build_id;
	struct map functions;
	struct arena arena;
};

/* For a stripped file, libdwfl looks further by build id only, and never by name. */
static const dwfl_callbacks callbacks = {
	.find_elf = dwfl_build_id_find_elf,
	.find_debuginfo = dwfl_build_id_find_debuginfo,
	.section_address = dwfl_offline_section_address,
};

struct debug_info *debug_info_open(int fd, const char *name)
{
	struct debug_info *info = zalloc(sizeof(*info));
	const unsigned char *bytes = NULL;
	uint64_t address;
	int len;

	info->session = must(dwfl_begin(&callbacks));
	info->module = dwfl_report_offline(info->session, name, name, fd);
	if (!info->module) {
		set_failure("%s", dwfl_errmsg(-1));
		close(fd);
		debug_info_close(info);
		return NULL;
	}
	dwfl_report_end(info->session, NULL, NULL);
	len = dwfl_module_build_id(info->module, &bytes, &address);
	info->build_id = build_id_format(&info->arena, bytes, len > 0 ? len : 0);
	return info;
}

int debug_info_fetch(const char *build_id, enum fetched what)
{
	void *session = must(dwfl_begin(&callbacks));
	void *module = must(dwfl_report_module(session, "", 0, 0));
	unsigned char bytes[BUILD_ID_BYTES];
	size_t len = build_id_parse(build_id, bytes);
	elf_file *elf = NULL;
	char *path = NULL;
	int fd;

	/* Even with no server to ask, libdw would load an HTTP client. */
	if (!*or_empty(getenv("DEBUGINFOD_URLS")) || !len ||
	    dwfl_module_report_build_id(module, bytes, len, 0))
		fd = -1;
	else if (what == FETCH_PROGRAM)
		fd = dwfl_build_id_find_elf(module, NULL, "", 0, &path, &elf);
	else
		fd = dwfl_standard_find_debuginfo(module, NULL, "", 0, NULL, NULL, 0, &path);
	elf_end(elf);
	free(path);
	dwfl_end(session);
	return fd;
}

int debug_info_installed(const char *build_id)
{
	return open(filename_of(DEBUG_FOLDER ".build-id/%.2s/%s.debug", build_id,
				build_id + 2).text, O_RDONLY | O_CLOEXEC);
}

void debug_info_close(struct debug_info *info)
{
	if (!info)
		return;
	dwfl_end(info->session);
	map_release(&info->functions);
	arena_release(&info->arena);
	free(info);
}

const char *debug_info_build_id(const struct debug_info *info)
{
	return info->build_id;
}

static void add_function(struct debug_info *info, const char *name, u64 address, u64 size)
{
	struct function *function;

	if (!map_get_or_add(&info->functions, name, strlen(name), &info->arena, function))
		function->ambiguous |= function->address != address;
	function->address = address;
	function->size = size;
}

int debug_info_load(struct debug_info *info)
{
	uint64_t bias, address;
	elf_symbol sym;
	int count;

	info->dwarf = dwfl_module_getdwarf(info->module, &bias);
	if (!info->dwarf)
		return fail("%s", dwfl_errmsg(-1));
	count = dwfl_module_getsymtab(info->module);
	for (int i = 0; i < count; i++) {
		const char *name = dwfl_module_getsym_info(info->module, i, &sym, &address, NULL,
							   NULL, NULL);

		if (name && GELF_ST_TYPE(sym.st_info) == STT_FUNC)
			add_function(info, name, address - bias, sym.st_size);
	}
	return 0;
}

static bool find_unit(struct debug_info *info, u64 address, debug_entry *unit)
{
	typeof(unit->cu) cursor = NULL;

	if (dwarf_addrdie(info->dwarf, address, unit))
		return true;
	/* clang emits no table of address ranges. */
	while (!dwarf_get_units(info->dwarf, cursor, &cursor, NULL, NULL, unit, NULL))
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

/* The line that called spin_lock() says more than a line of spinlock.h. */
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

/* Paths are to be relative to the source tree, as the kernel's own are. */
static const char *strip_source_root(debug_entry *unit, const char *file)
{
	size_t count;
	void *files;

	if (dwarf_getsrcfiles(unit, (void *)&files, &count))
		return file;
	for (size_t i = 0; i < count; i++) {
		const char *other = or_empty(dwarf_filesrc(files, i, NULL, NULL));
		const char *tail = strstr(other, "include/linux/") ?: strstr(other, "init/main.c");

		if (tail && tail != other && !strncmp(file, other, tail - other))
			return file + (tail - other);
	}
	return after_prefix(file, "./") ?: file;
}

struct place debug_info_locate(struct debug_info *info, const char *symbol, size_t len, u64 offset)
{
	const struct function *function = map_get(&info->functions, symbol, len);
	struct place place = {};
	debug_entry unit;
	u64 address;
	void *line;

	if (!function || function->ambiguous || offset > function->size)
		return place;
	/* The call lies just before its return address. */
	address = function->address + sub_sat(offset, 1);
	line = find_unit(info, address, &unit) ? dwarf_getsrc_die(&unit, address) : NULL;
	if (!line || dwarf_lineno(line, &place.line))
		return place;
	place.file = dwarf_linesrc(line, NULL, NULL);
	if (!place.file)
		return place;
	leave_headers(&unit, address, &place);
	place.file = strip_source_root(&unit, place.file);
	return place;
}
