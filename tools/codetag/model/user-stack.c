// SPDX-License-Identifier: GPL-2.0
#include <fnmatch.h>

#include "model/user-stack.h"

struct user_stack *user_stack_among(struct user_stack *const *stacks, size_t count, u64 id,
				    u64 pid)
{
	for (size_t i = 0; i < count; i++)
		if (stacks[i]->id == id && (id || stacks[i]->pid == pid))
			return stacks[i];
	return NULL;
}

static bool matches_any(const char *const *globs, const char *text)
{
	for (; text && *globs; globs++)
		if (!fnmatch(*globs, text, 0))
			return true;
	return false;
}

bool user_frame_is_in_library(const struct user_frame *frame)
{
	static const char *const paths[] = { "*.so", "*.so.[0-9]*", "\\[vdso]", NULL };

	return matches_any(paths, frame->path);
}

/* What every program of a language has, whether it is linked or compiled in. */
static bool is_runtime(const struct user_frame *frame)
{
	static const char *const paths[] = {
		"*/libc.so*", "*/libc-2.*", "*/libpthread[.-]*", "*/ld-linux*", "*/ld-musl*",
		"*/libstdc++.so*", "*/libc++.so*", "*/libgcc_s.so*", "*/libcodetag.so*",
		"\\[vdso]", NULL
	};
	static const char *const files[] = { "/usr/include/*", "/rustc/*", NULL };

	return matches_any(paths, frame->path) || matches_any(files, frame->file);
}

struct frame_range user_stack_own_part(const struct user_stack *stack)
{
	struct frame_range own = { 0, stack->nr_frames };

	/* Beyond that is only _start, which lies in the program. */
	for (size_t i = stack->nr_frames; i--;)
		if (after_prefix(or_empty(stack->frames[i]->func), "__libc_start_"))
			own.end = i;
	while (own.first < own.end && is_runtime(stack->frames[own.first]))
		own.first++;
	while (own.first < own.end && is_runtime(stack->frames[own.end - 1]))
		own.end--;
	return own.first < own.end ? own : (struct frame_range){ 0, stack->nr_frames };
}

void user_frame_format(struct strbuf *out, const struct user_frame *frame, bool with_build_id)
{
	if (frame->func)
		strbuf_printf(out, "%s ", frame->func);
	if (frame->file) {
		strbuf_printf(out, "%s:%llu", basename(frame->file), frame->line);
		return;
	}
	if (frame->path)
		strbuf_printf(out, "%s+", frame->func ? basename(frame->path) : frame->path);
	strbuf_printf(out, "%s0x%llx", frame->offset ? "offset:" : "",
		      frame->offset ?: frame->address);
	if (frame->build_id && (with_build_id || !frame->func))
		strbuf_printf(out, " build-id:%s", frame->build_id);
}

void user_frame_format_name(struct strbuf *out, const struct user_frame *frame)
{
	const char *name = frame->func;

	/* glibc's own names for pthread_mutex_lock are such as __GI___pthread_mutex_lock. */
	if (name && is_runtime(frame)) {
		name = after_prefix(name, "__GI_") ?: after_prefix(name, "__vdso_") ?: name;
		name += strspn(name, "_");
	}
	strbuf_puts(out, name ?: basename(frame->path ?: "code without a file"));
}
