/* SPDX-License-Identifier: GPL-2.0 */
/* From the raw stack of a program to its frames, and from a frame to its line. */
#ifndef CODETAG_USER_STACKS_H
#define CODETAG_USER_STACKS_H

#include "symbols/user-source.h"
#include "util/strbuf.h"

/* It keeps what it has learnt about files, so keep it. It is for one thread at a time. */
struct unwinder;

/* Costs nothing until it is used. */
struct unwinder *unwinder_open(void);
void unwinder_close(struct unwinder *unwinder);

/*
 * @answer is all that /proc/latency/user_stacks gave for one stack, with a NUL after it.
 * Appends these lines to @out, escaped like the kernel's, or nothing if it has no stack:
 *
 *   user_stack id=N pid=P comm=C taken=T [cut=WHY]
 *   user_frame id=N address=0xA [build_id=HEX] [path=P] [func=F] [file=F line=L]
 *   user_place id=N count=K address=0xA [build_id=HEX] [path=P] [func=F] [file=F line=L]
 *
 * Frames are innermost first. An inlined function has one too, with the same address as the
 * next. A place has the innermost function. The address is the ELF file's own, and lies in
 * the call. If the file could not be read, offset=0xA in the file stands in its place.
 * Generated code has neither build_id nor path, and its address is the process's.
 *
 * WHY is no-file, bad-file, generated-code, no-unwind-info, no-maps, too-deep, time-limit,
 * unknown-abi or no-sandbox.
 *
 * Fails only if @answer is malformed. Most calls take well under 1 ms. No call starts work
 * after @deadline_ns of monotonic_ns(), and none overruns that by more than 6 s. So give all
 * stacks of a round the same deadline.
 */
int unwinder_unwind(struct unwinder *unwinder, const char *answer, u64 deadline_ns,
		    struct strbuf *out);

/* The fields of a user_frame or a user_place. Text is escaped, and NULL if absent. */
struct user_address {
	const char *build_id, *path;
	u64 address;
	bool is_offset;
};

/*
 * For a recorded frame that has no file. Looks for its build in debug packages, at its path
 * and by debuginfod. Returns the number of *@sources, innermost first: 0 if nothing is known,
 * and more than 1 where functions were inlined. They last until the next call.
 */
size_t unwinder_locate(struct unwinder *unwinder, const struct user_address *at,
		       const struct user_source **sources);

/* Appends the name of a system call of the audit architecture @abi, or else its number. */
void syscall_name(struct strbuf *out, u64 abi, u64 number);

#endif
