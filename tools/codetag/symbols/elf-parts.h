/* SPDX-License-Identifier: GPL-2.0 */
/* Copies sections of an ELF file to memory, so that nothing keeps its file system busy. */
#ifndef CODETAG_ELF_PARTS_H
#define CODETAG_ELF_PARTS_H

#include "symbols/elfutils.h"
#include "util/util.h"

/* NULL if it is no ELF file. elf_end() frees it, and @fd stays the caller's. */
void *elf_parts_open(int fd);
/* What the sections take once they are unpacked. @names have no "." and end with NULL. */
u64 elf_parts_size(elf_file *elf, const char *const *names);
/* Reads those sections and hides all others. The descriptor is then no longer used. */
void elf_parts_keep(elf_file *elf, const char *const *names);

#endif
