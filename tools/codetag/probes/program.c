// SPDX-License-Identifier: GPL-2.0
#include <dlfcn.h>
#include <elfutils/libdwelf.h>
#include <unistd.h>

#include "probes/program.h"

#define VERSION_IS_HIDDEN 0x8000

#define for_each_section(elf, section, header) \
	for ((section) = NULL; \
	     ((section) = elf_nextscn(elf, section)) && gelf_getshdr(section, header);)

static const char *name_of(const struct program *program, const GElf_Shdr *header)
{
	size_t names;

	return elf_getshdrstrndx(program->elf, &names) ? "" :
	       or_empty(elf_strptr(program->elf, names, header->sh_name));
}

Elf_Scn *program_section(const struct program *program, const char *name, GElf_Shdr *header)
{
	Elf_Scn *section;

	for_each_section(program->elf, section, header)
		if (streq(name_of(program, header), name))
			return section;
	return NULL;
}

const char *program_section_name(const struct program *program, u64 address)
{
	GElf_Shdr header;
	Elf_Scn *section;

	for_each_section(program->elf, section, &header)
		if ((header.sh_flags & SHF_EXECINSTR) && address - header.sh_addr < header.sh_size)
			return name_of(program, &header);
	return NULL;
}

u64 program_offset(const struct program *program, u64 address, u64 len, unsigned int flags)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(program->elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && (segment.p_flags & flags) == flags &&
		    address >= segment.p_vaddr &&
		    add_sat(address - segment.p_vaddr, len) <= segment.p_filesz)
			return segment.p_offset + (address - segment.p_vaddr);
	return 0;
}

/* Not from libelf's mapping: the kernel puts the breakpoints of all probes there too. */
const unsigned char *program_bytes(struct program *program, u64 address, u64 len,
				   unsigned int flags)
{
	u64 offset = program_offset(program, address, len, flags);
	unsigned char *bytes = offset ? arena_alloc(&program->arena, len) : NULL;

	if (!bytes || pread(program->fd, bytes, len, (off_t)offset) != (ssize_t)len)
		return NULL;
	return bytes;
}

static bool is_whole(const struct program *program)
{
	const GElf_Ehdr *header = &program->header;
	GElf_Phdr segment;
	int i;

	for (i = 0; gelf_getphdr(program->elf, i, &segment); i++)
		if (add_sat(segment.p_offset, segment.p_filesz) > program->size)
			return false;
	return i && add_sat(header->e_shoff, (u64)header->e_shnum * header->e_shentsize) <=
		    program->size;
}

static bool is_native(const GElf_Ehdr *header)
{
	const Elf32_Ehdr *ours;	/* up to the machine, both classes are alike */
	Dl_info tool;

	dladdr(is_native, &tool);
	ours = tool.dli_fbase;
	return header->e_machine == ours->e_machine &&
	       !memcmp(header->e_ident, ours->e_ident, EI_VERSION);
}

static bool is_go(const struct program *program)
{
	GElf_Shdr header;

	return program_section(program, ".go.buildinfo", &header) ||
	       program_section(program, ".note.go.buildid", &header) ||
	       program_section(program, ".gopclntab", &header);
}

static int explain_other_format(const char *bytes, size_t size)
{
	if (!size)
		return fail("the file is empty" CURE("install it again"));
	if (size >= 2 && !memcmp(bytes, "#!", 2))
		return fail("the file is a script"
			    CURE("probe its interpreter, or the program that it starts"));
	if (!memcmp(bytes, ELFMAG, min_u64(size, SELFMAG)))
		return fail(DAMAGED);
	return fail("the file is not in ELF format" CURE("name a program or a shared library"));
}

int program_open(struct program *program, int fd)
{
	const GElf_Ehdr *header = &program->header;
	const char *bytes;

	elf_version(EV_CURRENT);
	*program = (struct program){ .elf = elf_begin(fd, ELF_C_READ_MMAP, NULL), .fd = fd };
	if (!program->elf)
		return fail(DAMAGED);
	bytes = elf_rawfile(program->elf, &program->size);
	if (!gelf_getehdr(program->elf, &program->header))
		return explain_other_format(bytes, program->size);
	if (!is_native(header))
		return fail("the file is for another architecture"
			    CURE("name a program that is built for this one"));
	if (header->e_type != ET_EXEC && header->e_type != ET_DYN)
		return fail("the file is an object or a core dump"
			    CURE("name a program or a shared library"));
	if (!is_whole(program))
		return fail(DAMAGED);
	if (is_go(program))
		return fail("this is a Go program, whose goroutines change threads and stacks"
			    CURE("use Go's own execution tracer"));
	return 0;
}

void program_add_debug_file(struct program *program, int fd)
{
	Elf *debug = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	const void *ours, *theirs;
	ssize_t len = dwelf_elf_gnu_build_id(program->elf, &ours);

	if (debug && len > 0 && dwelf_elf_gnu_build_id(debug, &theirs) == len &&
	    !memcmp(ours, theirs, len))
		program->debug = debug;
	else
		elf_end(debug);
}

void program_close(struct program *program)
{
	elf_end(program->debug);
	elf_end(program->elf);
	arena_release(&program->arena);
}

static Elf_Data *data_of_type(Elf *elf, unsigned int type, GElf_Shdr *header)
{
	Elf_Scn *section;

	for_each_section(elf, section, header)
		if (header->sh_type == type)
			return elf_getdata(section, NULL);
	return NULL;
}

static const char *version_name(Elf *elf, unsigned int index)
{
	GElf_Shdr header;
	Elf_Data *data = data_of_type(elf, SHT_GNU_verdef, &header);
	GElf_Verdaux name;
	GElf_Verdef entry;

	for (u64 at = 0; data && at < data->d_size && gelf_getverdef(data, (int)at, &entry);
	     at += entry.vd_next ?: data->d_size)
		if (entry.vd_ndx == index && gelf_getverdaux(data, (int)(at + entry.vd_aux), &name))
			return elf_strptr(elf, header.sh_link, name.vda_name);
	return NULL;
}

/* The dynamic table has versions beside it, and the other has NAME@OLD and NAME@@DEFAULT. */
static void find_version(struct program *program, Elf_Data *versions, int index,
			 struct symbol *symbol)
{
	const char *at = strchr(symbol->name, '@');
	GElf_Versym version;

	if (at) {
		symbol->name = arena_strndup(&program->arena, symbol->name, at - symbol->name);
		symbol->is_old_version = at[1] != '@';
		symbol->version = at + strspn(at, "@");
	} else if (gelf_getversym(versions, index, &version) && version > VER_NDX_GLOBAL) {
		symbol->is_old_version = version & VERSION_IS_HIDDEN;
		symbol->version = version_name(program->elf, version & ~VERSION_IS_HIDDEN);
	}
}

static struct symbol *add_symbols(struct program *program, Elf *elf, unsigned int type,
				  struct symbol *symbols, size_t *count)
{
	GElf_Shdr header;
	Elf_Data *versions = type == SHT_DYNSYM ? data_of_type(elf, SHT_GNU_versym, &header) : NULL;
	Elf_Data *table = data_of_type(elf, type, &header);
	const char *source = NULL;
	GElf_Sym entry;

	for (int i = 0; table && gelf_getsym(table, i, &entry); i++) {
		struct symbol symbol = {
			.name = or_empty(elf_strptr(elf, header.sh_link, entry.st_name)),
			.source = GELF_ST_BIND(entry.st_info) == STB_LOCAL ? source : NULL,
			.elf = entry,
		};

		if (GELF_ST_TYPE(entry.st_info) == STT_FILE) {
			source = *symbol.name ? basename(symbol.name) : NULL;
		} else if (*symbol.name) {
			find_version(program, versions, i, &symbol);
			*arena_push(&program->arena, symbols, *count) = symbol;
		}
	}
	return symbols;
}

struct symbol *program_symbols(struct program *program, size_t *count)
{
	struct symbol *symbols;

	*count = 0;
	symbols = add_symbols(program, program->elf, SHT_DYNSYM, NULL, count);
	return add_symbols(program, program->debug ?: program->elf, SHT_SYMTAB, symbols, count);
}

int program_add_place(struct program *program, enum code_tag_role role, u64 address, u64 semaphore)
{
	u64 code = program_offset(program, address, 1, PF_X);
	u64 counter = program_offset(program, semaphore, sizeof(short), PF_W);

	if (!code)
		return fail(DAMAGED);
	if (semaphore && (!counter || semaphore % sizeof(short)))
		return fail("a mark's semaphore is not among the file's data"
			    CURE("build the program with it in the section .probes"));
	if (program->nr_places == CODE_TAG_MAX_PLACES)
		return fail("it has more than the %d places that a probe can have"
			    CURE("probe something else"), CODE_TAG_MAX_PLACES);
	*arena_push(&program->arena, program->places, program->nr_places) = (struct code_tag_place){
		.offset = code,
		.semaphore = semaphore ? counter : 0,
		.role = role,
	};
	return 0;
}
