/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/* How a program reports its requests, and how a probe gets its places in a program. */
#ifndef _UAPI_LINUX_CODETAG_REQUEST_H
#define _UAPI_LINUX_CODETAG_REQUEST_H

#include <linux/ioctl.h>
#include <linux/types.h>

/* Anybody may open this, for reading. It takes only the first two ioctls below. */
#define CODE_TAG_REQUEST_FILE	"/proc/latency/request"

/* With the NUL. Of a longer file the end is kept, and of other text the start. */
#define CODE_TAG_TEXT_SIZE	128

/**
 * struct code_tag_thread - what a thread shares with the kernel, for as long as it lives
 * @start: when the request that has finished began, by the thread's CLOCK_MONOTONIC
 * @row: what CODE_TAG_FINISH left here for the same callsite the last time, or 0. It only
 *	 saves reading the callsite, and any other value does no harm.
 * @open: the start of the outermost request that the thread is in, or 0. The kernel reads
 *	  it whenever the thread leaves its CPU.
 * @label: the address of the label of the request that has finished, or 0
 * @file: the address of a string
 * @func: likewise
 * @name: likewise, or 0. An empty one is none.
 * @line: from 1
 * @reserved: 0
 */
struct code_tag_thread {
	__aligned_u64 start;
	__aligned_u64 row;
	__aligned_u64 open;
	__aligned_u64 label;
	__aligned_u64 file;
	__aligned_u64 func;
	__aligned_u64 name;
	__u32 line;
	__u32 reserved;
};

/*
 * Both fail with ENODATA while the kind is off, and with ENOTTY once the module has left.
 * CODE_TAG_WATCH tells where @open is. That holds for the calling thread until it execs, and
 * is not inherited. CODE_TAG_FINISH records a request that ends now, unless it began before
 * the process did.
 */
#define CODE_TAG_WATCH		_IOW(0xcf, 0x70, struct code_tag_thread)
#define CODE_TAG_FINISH		_IOWR(0xcf, 0x71, struct code_tag_thread)

/**
 * enum code_tag_role - what a place in a program is to a probe
 * @CODE_TAG_MARK_START: a request begins, in place of the thread's last one if that is open
 * @CODE_TAG_MARK_END: the thread's request ends, if it has one
 * @CODE_TAG_CALL: a function's first instruction; a return probe finds the end
 * @CODE_TAG_ENTRY: the same, for a function whose ends are places of their own
 * @CODE_TAG_EXIT: an instruction that returns. It ends the call whose stack pointer it has.
 */
enum code_tag_role {
	CODE_TAG_MARK_START,
	CODE_TAG_MARK_END,
	CODE_TAG_CALL,
	CODE_TAG_ENTRY,
	CODE_TAG_EXIT,
};

/**
 * struct code_tag_place - an instruction in a file
 * @offset: in the file
 * @semaphore: the offset in the file of a mark's counter, or 0
 * @role: an enum code_tag_role
 * @reserved: 0
 */
struct code_tag_place {
	__aligned_u64 offset;
	__aligned_u64 semaphore;
	__u32 role;
	__u32 reserved;
};

#define CODE_TAG_MAX_PLACES	256

/**
 * struct code_tag_placement - where a probe lies in one build of its program
 * @probe: the address of its name, as in its rule but unescaped
 * @places: the address of @count of struct code_tag_place
 * @size: of the file, when the places were read from it
 * @mtime_ns: likewise
 * @fd: the file, open for reading
 * @count: from 1 to CODE_TAG_MAX_PLACES
 */
struct code_tag_placement {
	__aligned_u64 probe;
	__aligned_u64 places;
	__aligned_u64 size;
	__aligned_u64 mtime_ns;
	__s32 fd;
	__u32 count;
};

/*
 * For /proc/latency/control, open for writing. It adds a build to a probe that a rule has,
 * whoever holds that; one that the probe has already is no error. It fails with ENOENT if
 * there is no such rule, and with ESTALE if the file has changed.
 */
#define CODE_TAG_PLACE		_IOW(0xcf, 0x72, struct code_tag_placement)

#endif /* _UAPI_LINUX_CODETAG_REQUEST_H */
