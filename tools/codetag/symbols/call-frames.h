/* SPDX-License-Identifier: GPL-2.0 */
/* Unwinds a stack for as long as it stays in one file. Only its CFI leads to a caller. */
#ifndef CODETAG_CALL_FRAMES_H
#define CODETAG_CALL_FRAMES_H

#include "symbols/raw-stack.h"

#define MAX_USER_FRAMES 128

struct call_frames;

struct registers {
	u64 pc;
	u64 returns;		/* 1 if @pc follows a call, and 0 if it was interrupted */
	u64 known;		/* a bit for each of @values */
	u64 values[NR_REGISTERS];
};

struct architecture {
	u64 abi;
	unsigned int machine;
	unsigned int nr_registers, sp;
	u64 preserved;		/* a bit for each register that a call leaves alone */
	u64 address_mask;	/* a return address may be signed in the other bits */
};

struct walk {
	u64 abi;
	u64 start, end, bias;	/* the mapping, and what it adds to the file's addresses */
	struct registers registers;
	u64 sp, len;		/* of @bytes */
	unsigned char bytes[];	/* only in the sandbox */
};

enum walk_end {
	WALK_LEFT_FILE,
	WALK_COMPLETE,
	WALK_TOO_DEEP,
	WALK_NO_INFO,
};

struct walked {
	u64 end;		/* an enum walk_end */
	struct registers registers;	/* of the first frame in another file */
	u64 count;		/* at least 1 */
	u64 addresses[MAX_USER_FRAMES];
};

/* NULL if its stacks cannot be unwound. */
const struct architecture *architecture_of(u64 abi);

/* Returns NULL if the file has no CFI of at most @max_bytes. */
struct call_frames *call_frames_open(int fd, u64 max_bytes);
void call_frames_close(struct call_frames *frames);
/* @frames may be NULL. */
void call_frames_walk(struct call_frames *frames, const struct walk *walk, struct walked *walked);

static inline u64 registers_address(const struct registers *registers)
{
	return registers->pc - !!registers->returns;
}

#endif
