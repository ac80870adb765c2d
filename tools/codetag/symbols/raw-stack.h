/* SPDX-License-Identifier: GPL-2.0 */
/* One answer of /proc/latency/user_stacks. */
#ifndef CODETAG_RAW_STACK_H
#define CODETAG_RAW_STACK_H

#include "util/arena.h"

#define NR_REGISTERS	32
#define MAX_STACK_BYTES	(32 * 1024UL)

struct numbers {
	u64 *values;
	size_t count;
};

struct bytes {
	unsigned char *data;
	size_t len;
};

struct raw_map {
	u64 start, end, offset, ino, size, mtime_ns;
	const char *build_id, *path;	/* NULL if absent */
	struct user_file *file;		/* for user_files_get() to remember */
};

/* Text is escaped. */
struct raw_stack {
	bool present;
	u64 id, pid, tgid, abi, ip, sp;
	const char *comm, *taken;
	struct numbers regs, places;
	struct bytes bytes;
	struct raw_map *maps;
	size_t nr_maps;
	struct arena arena;		/* release it after a failure too */
};

int raw_stack_parse(struct raw_stack *stack, const char *answer);
/* NULL if @address is not that of code. */
struct raw_map *raw_stack_map(const struct raw_stack *stack, u64 address);

#endif
