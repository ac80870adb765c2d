/* SPDX-License-Identifier: GPL-2.0 */
/* A program or a shared library, while a probe's places are sought. Only for the sandbox. */
#ifndef CODETAG_PROGRAM_H
#define CODETAG_PROGRAM_H

#include <gelf.h>
#include <linux/codetag_request.h>

#include "util/arena.h"

#define DAMAGED "the file is damaged or half written" CURE("install it again")

struct program {
	Elf *elf;
	Elf *debug;		/* its separate debug file, or NULL */
	GElf_Ehdr header;
	int fd;
	size_t size;
	struct code_tag_place *places;
	size_t nr_places;
	struct arena arena;
};

struct symbol {
	const char *name;	/* without its version */
	const char *version;	/* or NULL */
	const char *source;	/* the file of a static function, or NULL */
	bool is_old_version;
	GElf_Sym elf;
};

/* Refuses what cannot be probed, whatever the name. Close it in any case. */
int program_open(struct program *program, int fd);
/* Passes over a file of another build. */
void program_add_debug_file(struct program *program, int fd);
void program_close(struct program *program);

/* These return NULL if there is none. */
Elf_Scn *program_section(const struct program *program, const char *name, GElf_Shdr *header);
const char *program_section_name(const struct program *program, u64 address);
const unsigned char *program_bytes(struct program *program, u64 address, u64 len,
				   unsigned int flags);
/* Both need all @len bytes to be in the file, in a segment with the PF_ @flags. Else this is 0. */
u64 program_offset(const struct program *program, u64 address, u64 len, unsigned int flags);

/* Those of every table, so one may come twice. */
struct symbol *program_symbols(struct program *program, size_t *count);

/* Both are addresses, and @semaphore may be 0. */
int program_add_place(struct program *program, enum code_tag_role role, u64 address, u64 semaphore);

#endif
