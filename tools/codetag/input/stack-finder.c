// SPDX-License-Identifier: GPL-2.0
#include "input/stack-finder.h"
#include "proc/ask-stack.h"
#include "proc/parse.h"

#define UNWINDING_NS (10 * NSEC_PER_SEC)

struct stack_finder {
	const char *dir;
	struct unwinder *unwinder;
	struct snapshot found;		/* has only user stacks */
};

struct stack_finder *stack_finder_open(const char *dir)
{
	struct stack_finder *finder = zalloc(sizeof(*finder));

	finder->dir = dir;
	finder->unwinder = unwinder_open();
	return finder;
}

void stack_finder_forget(struct stack_finder *finder)
{
	if (finder)
		snapshot_release(&finder->found);
}

void stack_finder_close(struct stack_finder *finder)
{
	if (!finder)
		return;
	stack_finder_forget(finder);
	unwinder_close(finder->unwinder);
	free(finder);
}

static struct user_stack *stack_in(const struct snapshot *snap, u64 id, u64 pid)
{
	return user_stack_among(snap->user_stacks, snap->nr_user_stacks, id, pid);
}

static void ask_kernel(struct stack_finder *finder, u64 id, u64 pid)
{
	struct stack_question question = { id, pid };
	struct parser parser = { &finder->found };
	struct strbuf text = {};
	char *line, *rest;

	strbuf_puts(&text, FRAMES_VERSION_LINE);
	stack_ask(&question, finder->dir);
	stack_unwind(&question, finder->unwinder, monotonic_ns() + UNWINDING_NS, &text);
	line = strtok_r(text.data, "\n", &rest);
	while (line && !parse_line(&parser, &(struct lines){ .text = line, .len = strlen(line) }))
		line = strtok_r(NULL, "\n", &rest);
	strbuf_release(&text);
}

/* One frame becomes up to @most, where functions were inlined. */
static void add_with_lines(struct stack_finder *finder, struct user_frame ***frames, size_t *count,
			   struct user_frame *frame, size_t most)
{
	const struct user_address at = {
		frame->build_id, frame->path, frame->offset ?: frame->address, frame->offset,
	};
	struct arena *arena = &finder->found.arena;
	const struct user_source *sources;
	size_t nr_sources = frame->file ? 0 : unwinder_locate(finder->unwinder, &at, &sources);

	if (!nr_sources)
		*arena_push(arena, *frames, *count) = frame;
	for (size_t i = 0; i < min_u64(nr_sources, most); i++) {
		struct user_frame *located = arena_copy(arena, frame, sizeof(*frame));

		located->func = arena_strdup(arena, sources[i].func) ?: frame->func;
		located->file = arena_strdup(arena, sources[i].file);
		located->line = sources[i].line;
		*arena_push(arena, *frames, *count) = located;
	}
}

static void add_lines(struct stack_finder *finder, struct user_stack *stack)
{
	const struct user_stack bare = *stack;

	*stack = (struct user_stack){ bare.id, bare.pid, bare.comm, bare.taken, bare.cut };
	for (size_t i = 0; i < bare.nr_frames; i++)
		add_with_lines(finder, &stack->frames, &stack->nr_frames, bare.frames[i], U64_MAX);
	for (size_t i = 0; i < bare.nr_places; i++)
		add_with_lines(finder, &stack->places, &stack->nr_places, bare.places[i], 1);
}

static const struct user_stack *find_anew(struct stack_finder *finder, const struct snapshot *snap,
					  u64 id, u64 pid)
{
	const struct user_stack *recorded = stack_in(snap, id, pid);
	struct user_stack *stack;

	if (finder->dir)
		ask_kernel(finder, id, pid);
	else if (recorded || id)
		append_user_stack(&finder->found,
				  recorded ?: &(struct user_stack){ id, .cut = "not-recorded" });
	stack = stack_in(&finder->found, id, pid);
	if (stack)
		add_lines(finder, stack);
	return stack;
}

const struct user_stack *find_user_stack(struct stack_finder *finder, const struct snapshot *snap,
					 u64 id)
{
	if (!finder || !id)
		return NULL;
	return stack_in(&finder->found, id, 0) ?: find_anew(finder, snap, id, 0);
}

const struct user_stack *find_task_stack(struct stack_finder *finder, const struct snapshot *snap,
					 u64 pid)
{
	const struct user_stack *stack;

	if (!finder || !pid)
		return NULL;
	stack = stack_in(&finder->found, 0, pid);
	if (stack || (finder->dir && finder->found.nr_user_stacks >= HANG_STACKS))
		return stack;
	return find_anew(finder, snap, 0, pid);
}
