// SPDX-License-Identifier: GPL-2.0
#include <libiberty/demangle.h>
#undef ARRAY_SIZE

#include "symbols/elf-parts.h"
#include "symbols/file-reader.h"
#include "symbols/function-table.h"
#include "util/map.h"

struct program {
	struct call_frames *frames;
	struct function_table functions;
	struct source_lines *lines;
};

/* Memory goes back when the process ends. */
static struct map programs;
static struct arena arena;

static void copy_build_id(char text[BUILD_ID_TEXT], const void *bytes, ssize_t len)
{
	if (len > 0 && len <= BUILD_ID_BYTES)
		snprintf(text, BUILD_ID_TEXT, "%s", build_id_format(&arena, bytes, len));
}

static void summarize(elf_file *elf, struct read_summary *summary)
{
	static const char *const lines[] = { "debug_line", NULL };
	const void *bytes = NULL;
	ssize_t len = dwelf_elf_gnu_build_id(elf, &bytes);
	elf_segment segment;

	copy_build_id(summary->build_id, bytes, len);
	summary->has_lines = elf_parts_size(elf, lines) > 0;
	for (int i = 0; summary->nr_segments < MAX_SEGMENTS && gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
			summary->segments[summary->nr_segments++] = (struct segment){
				segment.p_offset, segment.p_filesz, segment.p_vaddr
			};
}

static enum read_outcome examine(int fd, const struct file_identity *identity,
				 struct read_summary *summary)
{
	elf_file *elf = elf_parts_open(fd);
	struct stat status;
	bool same_inode = !fstat(fd, &status) && identity_has_inode(identity, &status);

	memset(summary, 0, sizeof(*summary));
	if (!elf)
		return same_inode ? READ_CORRUPT : READ_ABSENT;
	summarize(elf, summary);
	elf_end(elf);
	if (*identity->build_id ? streq(identity->build_id, summary->build_id) : same_inode)
		return READ_DONE;
	return same_inode ? READ_CORRUPT : READ_ABSENT;
}

static void read_lines(struct program *program, int fd, u64 max_bytes, struct read_summary *summary)
{
	const void *build_id = NULL;
	const char *path = "";
	size_t len = 0;

	/* A debug file has the symbols that were stripped. */
	function_table_add(&program->functions, fd, max_bytes);
	source_lines_close(program->lines);
	program->lines = source_lines_open(fd, max_bytes);
	if (program->lines)
		len = source_lines_shared(program->lines, &path, &build_id);
	summary->has_lines &= !!program->lines;
	summary->build_id[0] = '\0';
	copy_build_id(summary->build_id, build_id, (ssize_t)len);
	snprintf(summary->shared_path, sizeof(summary->shared_path), "%s", path);
}

static void read_file(const struct sandbox_request *request, struct strbuf *answer)
{
	const struct read_request *asked = request->data;
	struct read_summary summary = {};
	enum read_outcome outcome = READ_ABSENT;
	struct program *program;
	int fd = -1;

	map_get_or_add(&programs, &asked->file, sizeof(asked->file), &arena, program);
	for (size_t i = 0; i < request->nr_fds && outcome != READ_DONE; i++) {
		fd = request->fds[i];
		outcome = examine(fd, &asked->identity, &summary);
	}
	if (outcome == READ_DONE && asked->op == READ_PROGRAM) {
		call_frames_close(program->frames);
		program->frames = call_frames_open(fd, asked->max_bytes);
		function_table_add(&program->functions, fd, asked->max_bytes);
	} else if (outcome == READ_DONE && asked->op == READ_LINES) {
		read_lines(program, fd, asked->max_bytes, &summary);
	} else if (outcome == READ_DONE && program->lines) {
		source_lines_share(program->lines, fd, asked->max_bytes);
	}
	summary.outcome = outcome;
	strbuf_add(answer, (const char *)&summary, sizeof(summary));
}

static void copy_name(char to[MAX_NAME], const char *name)
{
	if (snprintf(to, MAX_NAME, "%s", or_empty(name)) >= MAX_NAME)
		memcpy(to + MAX_NAME - sizeof("..."), "...", sizeof("..."));
}

/* C++ without its parameters, and Rust without its hash. */
static void name_function(char to[MAX_NAME], const char *mangled, const char *plain)
{
	char *name = mangled ? cplus_demangle(mangled, DMGL_AUTO) : NULL;

	copy_name(to, name ?: plain ?: mangled);
	free(name);
}

static void read_sources(struct program *program, u64 address, struct strbuf *answer)
{
	const char *symbol = function_table_find(&program->functions, address);
	struct source_line found[MAX_INLINED] = {};
	size_t count = source_lines_find(program->lines, address, found);

	/* DWARF has the name that a library uses within, and the symbol the one that is called. */
	if (symbol) {
		count += !count;
		found[count - 1].mangled = symbol;
		found[count - 1].name = NULL;
	}
	for (size_t i = 0; i < count; i++) {
		struct read_source source = { .line = found[i].line };
		const char *file = or_empty(found[i].file);

		name_function(source.func, found[i].mangled, found[i].name);
		copy_name(source.file, file + sub_sat(strlen(file), MAX_NAME - 1));
		strbuf_add(answer, (const char *)&source, sizeof(source));
	}
}

int file_reader_serve(const struct sandbox_request *request, struct strbuf *answer)
{
	const struct read_request *asked = request->data;
	struct program *program = map_get(&programs, &asked->file, sizeof(asked->file));
	struct walked walked;

	if (asked->op < READ_WALK) {
		read_file(request, answer);
	} else if (!program) {
		return fail("the file has not been read");
	} else if (asked->op == READ_WALK) {
		call_frames_walk(program->frames, (const void *)(asked + 1), &walked);
		strbuf_add(answer, (const char *)&walked, sizeof(walked));
	} else {
		read_sources(program, asked->address, answer);
	}
	return 0;
}
