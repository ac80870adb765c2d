// SPDX-License-Identifier: GPL-2.0
#include "recording/kept-stacks.h"

struct kept_stack {
	struct stack_question question;
	const char *lines;	/* NULL until it is unwound */
	u64 asked_ns;
	u64 worst_ns;		/* the longest event or wait that it belongs to */
	bool is_of_new_outlier;
};

/* A task's stack from before its wait began, at @since_ns, is of another wait. */
static struct kept_stack *keep(struct kept_stacks *kept, u64 id, u64 pid, u64 since_ns, u64 ns)
{
	struct stack_shelf *shelf = &kept->now;
	const u64 key[] = { id, pid };
	const struct kept_stack *known = map_get(&kept->before.by_question, key, sizeof(key));
	struct kept_stack *stack;

	if (map_get_or_add(&shelf->by_question, key, sizeof(key), &shelf->arena, stack)) {
		*arena_push(&shelf->arena, shelf->stacks, shelf->count) = stack;
		if (known && known->asked_ns >= since_ns) {
			stack->question = known->question;
			stack->lines = arena_strdup(&shelf->arena, known->lines);
			stack->asked_ns = known->asked_ns;
		} else {
			stack->question = (struct stack_question){ id, pid };
			stack->asked_ns = monotonic_ns();
			stack_ask(&stack->question, kept->dir);
		}
	}
	stack->worst_ns = max_u64(stack->worst_ns, ns);
	return stack;
}

/* Returns 1 if that takes one of the places for hangs. Kernel threads take none. */
static int keep_task(struct kept_stacks *kept, u64 pid, u64 since_ns, u64 age_ns)
{
	size_t count = kept->now.count;
	const char *excuse = keep(kept, 0, pid, since_ns, age_ns)->question.excuse;

	return kept->now.count > count && !streq(or_empty(excuse), "gone");
}

/* The kernel lists the oldest first. */
void kept_stacks_add_hangs(struct kept_stacks *kept, const struct snapshot *snap,
			   const struct selector *selector)
{
	bool is_on = false;
	int count = 0;

	for (size_t i = 0; i < snap->nr_pending && count < HANG_STACKS; i++) {
		const struct pending *wait = &snap->pending[i];
		u64 since_ns = wait->age_known ? sub_sat(snap->now_ns, wait->age_ns) : 0;

		if (!pending_is_hung_task(wait) || !selector_matches(selector, &wait->at))
			continue;
		is_on = is_on || user_stacks_are_on(kept->dir);
		if (!is_on)
			return;
		count += keep_task(kept, wait->pid, since_ns, wait->age_ns);
		if (wait->owner)
			count += keep_task(kept, wait->owner, since_ns, wait->age_ns);
	}
}

static void keep_id(struct kept_stacks *kept, u64 id, const struct outlier *outlier, bool is_new)
{
	if (id)
		keep(kept, id, 0, 0, outlier->duration_ns)->is_of_new_outlier |= is_new;
}

void kept_stacks_add_outlier(struct kept_stacks *kept, const struct outlier *outlier, bool is_new)
{
	keep_id(kept, outlier->user_stack, outlier, is_new);
	for (size_t i = 0; i < outlier->nr_account; i++) {
		keep_id(kept, outlier->account[i].at_stack, outlier, is_new);
		keep_id(kept, outlier->account[i].blame_stack, outlier, is_new);
	}
	for (size_t i = 0; i < outlier->nr_runs; i++) {
		keep_id(kept, outlier->runs[i].places, outlier, is_new);
		keep_id(kept, outlier->runs[i].user_stack, outlier, is_new);
	}
}

/* An order that stays the same also costs the least in a recording of changes. */
static int compare_stacks(const void *left, const void *right)
{
	const struct kept_stack *a = *(struct kept_stack *const *)left;
	const struct kept_stack *b = *(struct kept_stack *const *)right;

	return compare_u64(b->worst_ns, a->worst_ns) ?:
	       compare_u64(a->question.id, b->question.id) ?:
	       compare_u64(a->question.pid, b->question.pid);
}

static void put_file(struct strbuf *out, const struct stack_shelf *shelf, bool only_new)
{
	size_t start = out->len;

	for (size_t i = 0; i < shelf->count; i++) {
		const struct kept_stack *stack = shelf->stacks[i];

		if (*stack->lines && (stack->is_of_new_outlier || !only_new))
			strbuf_printf(out, "%s%s", out->len == start ? FRAMES_VERSION_LINE : "",
				      stack->lines);
	}
}

static void release_shelf(struct stack_shelf *shelf)
{
	map_release(&shelf->by_question);
	arena_release(&shelf->arena);
}

void kept_stacks_write(struct kept_stacks *kept, u64 deadline_ns, struct strbuf *all,
		       struct strbuf *of_new)
{
	struct stack_shelf *shelf = &kept->now;
	struct strbuf lines = {};

	sort(shelf->stacks, shelf->count, sizeof(struct kept_stack *), compare_stacks);
	for (size_t i = 0; i < shelf->count; i++) {
		struct kept_stack *stack = shelf->stacks[i];

		if (stack->lines)
			continue;
		strbuf_reset(&lines);
		stack_unwind(&stack->question, kept->unwinder, deadline_ns, &lines);
		stack->lines = arena_strdup(&shelf->arena, strbuf_text(&lines));
	}
	strbuf_release(&lines);
	put_file(all, shelf, false);
	put_file(of_new, shelf, true);
	release_shelf(&kept->before);
	kept->before = *shelf;
	*shelf = (struct stack_shelf){};
}

void kept_stacks_release(struct kept_stacks *kept)
{
	release_shelf(&kept->before);
	unwinder_close(kept->unwinder);
}
