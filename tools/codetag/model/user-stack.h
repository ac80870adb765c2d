/* SPDX-License-Identifier: GPL-2.0 */
/* The stack of a program, as frames. All text is escaped, and NULL where absent. */
#ifndef CODETAG_USER_STACK_H
#define CODETAG_USER_STACK_H

#include "util/strbuf.h"

struct user_frame {
	const char *build_id, *path, *func, *file;
	u64 address, line;
	u64 offset;		/* in place of the address, if the file could not be read */
	u64 count;		/* of a place: the samples that found the task there */
};

struct user_stack {
	u64 id;			/* 0 for that of a task in a hang */
	u64 pid;
	const char *comm, *taken;
	const char *cut;	/* why it ends early, or has no frames at all */
	struct user_frame **frames;	/* innermost first */
	struct user_frame **places;
	size_t nr_frames, nr_places;
};

/* The frames from @first to before @end. */
struct frame_range {
	size_t first, end;
};

/* By @id, or if that is 0 by @pid. Returns NULL if there is none. */
struct user_stack *user_stack_among(struct user_stack *const *stacks, size_t count, u64 id,
				    u64 pid);
/* Without the runtime's frames at either end, unless it has no others. */
struct frame_range user_stack_own_part(const struct user_stack *stack);

bool user_frame_is_in_library(const struct user_frame *frame);
/* As in "lookup app.c:13". A frame without a name has its build id in any case. */
void user_frame_format(struct strbuf *out, const struct user_frame *frame, bool with_build_id);
/* Only the function as its callers know it, or else its file. */
void user_frame_format_name(struct strbuf *out, const struct user_frame *frame);

#endif
