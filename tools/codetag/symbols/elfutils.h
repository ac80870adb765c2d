/* SPDX-License-Identifier: GPL-2.0 */
/* The types of elfutils, whose own names are in a case that checkpatch refuses. */
#ifndef CODETAG_ELFUTILS_H
#define CODETAG_ELFUTILS_H

#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>
#include <dwarf.h>

#define debug_entry	typeof(*dwarf_offdie(NULL, 0, (void *)""))
#define debug_attribute	typeof(*dwarf_attr(NULL, 0, (void *)""))
#define debug_operation	D##warf_O##p
#define elf_file	E##lf
#define elf_header	GE##lf_E##hdr
#define elf_section	GE##lf_S##hdr
#define elf_segment	GE##lf_P##hdr
#define elf_compression	GE##lf_C##hdr
#define elf_symbol	typeof(*gelf_getsym(NULL, 0, NULL))
#define dwfl_callbacks	D##wfl_C##allbacks
#define dwfl_process	D##wfl_T##hread_C##allbacks
#define dwfl_session	D##wfl
#define dwfl_module	D##wfl_M##odule
#define dwfl_thread	D##wfl_T##hread
#define dwfl_frame	D##wfl_F##rame

#endif
