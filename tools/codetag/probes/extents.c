// SPDX-License-Identifier: GPL-2.0
#include <dwarf.h>

#include "probes/extents.h"

#define DWARF_RSP 7

/* Every linker for x86-64 gives an extent as a distance and a length, of 32 bits each. */
static bool has_usual_encoding(const Dwarf_CIE *common)
{
	size_t len = common->augmentation_data_size;

	return len && streq(or_empty(strchr(common->augmentation, 'R')), "R") &&
	       common->augmentation_data[len - 1] == (DW_EH_PE_pcrel | DW_EH_PE_sdata4);
}

void extents_read(struct extents *extents, struct program *program)
{
	const unsigned char *ident = program->header.e_ident;
	GElf_Shdr header;
	Elf_Data *data = elf_rawdata(program_section(program, ".eh_frame", &header), NULL);
	Dwarf_CFI_Entry entry, common;
	Dwarf_Off at = 0, unused;

	*extents = (struct extents){ .rules = dwarf_getcfi_elf(program->elf) };
	while (data && data->d_buf && !dwarf_next_cfi(ident, data, true, at, &at, &entry)) {
		int32_t words[2];
		u64 start;

		if (dwarf_cfi_cie_p(&entry) || entry.fde.start + sizeof(words) > entry.fde.end ||
		    dwarf_next_cfi(ident, data, true, entry.fde.CIE_pointer, &unused, &common) ||
		    !dwarf_cfi_cie_p(&common) || !has_usual_encoding(&common.cie))
			continue;
		memcpy(words, entry.fde.start, sizeof(words));
		start = header.sh_addr + (entry.fde.start - (uint8_t *)data->d_buf) + words[0];
		*arena_push(&program->arena, extents->list, extents->count) = (struct extent){
			start, start + (uint32_t)words[1], strchr(common.cie.augmentation, 'L')
		};
	}
}

void extents_release(struct extents *extents)
{
	dwarf_cfi_end(extents->rules);
}

const struct extent *extent_at(const struct extents *extents, u64 address)
{
	for (size_t i = 0; i < extents->count; i++)
		if (address >= extents->list[i].start && address < extents->list[i].end)
			return &extents->list[i];
	return NULL;
}

bool stack_is_as_at_entry(const struct extents *extents, u64 address)
{
	Dwarf_Frame *frame;
	Dwarf_Op *rule;
	size_t count;
	bool is;

	if (dwarf_cfi_addrframe(extents->rules, address, &frame))
		return false;
	is = !dwarf_frame_cfa(frame, &rule, &count) && count == 1 && rule->atom == DW_OP_bregx &&
	     rule->number == DWARF_RSP && rule->number2 == sizeof(u64);
	free(frame);
	return is;
}
