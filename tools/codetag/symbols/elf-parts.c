// SPDX-License-Identifier: GPL-2.0
#include "symbols/elf-parts.h"

#define MAX_PEEK	(16UL << 20)
#define USUAL_RATIO	4

void *elf_parts_open(int fd)
{
	elf_file *elf;

	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	if (elf_kind(elf) == ELF_K_ELF)
		return elf;
	elf_end(elf);
	return NULL;
}

static bool is_named(elf_file *elf, const elf_section *header, const char *const *names)
{
	const char *name;
	size_t strings;

	if (header->sh_type == SHT_NOBITS || elf_getshdrstrndx(elf, &strings))
		return false;
	name = or_empty(elf_strptr(elf, strings, header->sh_name));
	name = after_prefix(name, ".z") ?: after_prefix(name, ".") ?: "";
	while (*names && !streq(*names, name))
		names++;
	return *names;
}

u64 elf_parts_size(elf_file *elf, const char *const *names)
{
	elf_compression packed;
	elf_section header;
	u64 size = 0;

	for (void *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) || !is_named(elf, &header, names))
			continue;
		/* Even its header can be had only by reading all of it. */
		if (header.sh_flags & SHF_COMPRESSED && header.sh_size < MAX_PEEK &&
		    gelf_getchdr(section, &packed))
			header.sh_size = packed.ch_size;
		else if (header.sh_flags & SHF_COMPRESSED)
			header.sh_size = round_sat((double)header.sh_size * USUAL_RATIO);
		size = add_sat(size, header.sh_size);
	}
	return size;
}

void elf_parts_keep(elf_file *elf, const char *const *names)
{
	elf_segment segment;
	elf_section header;

	/* This reads the whole table. */
	gelf_getphdr(elf, 0, &segment);
	for (void *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type == SHT_STRTAB ||
		    (is_named(elf, &header, names) && elf_getdata(section, NULL)))
			continue;
		header.sh_type = SHT_NOBITS;
		gelf_update_shdr(section, &header);
	}
	elf_cntl(elf, ELF_C_FDDONE);
}
