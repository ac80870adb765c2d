/* SPDX-License-Identifier: GPL-2.0 */
/* What .eh_frame says of a program's code. Even a stripped file has it. */
#ifndef CODETAG_EXTENTS_H
#define CODETAG_EXTENTS_H

#include <elfutils/libdw.h>

#include "probes/program.h"

/* A function, or the cold part of one. */
struct extent {
	u64 start, end;
	bool has_handlers;	/* of exceptions, to which no instruction jumps */
};

struct extents {
	struct extent *list;	/* in the order of the section */
	size_t count;
	Dwarf_CFI *rules;
};

void extents_read(struct extents *extents, struct program *program);
void extents_release(struct extents *extents);
const struct extent *extent_at(const struct extents *extents, u64 address);
/* Whether the return address is on top of the stack there, as when the function was called. */
bool stack_is_as_at_entry(const struct extents *extents, u64 address);

#endif
