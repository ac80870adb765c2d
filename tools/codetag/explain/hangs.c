// SPDX-License-Identifier: GPL-2.0
#include "explain/hangs.h"

static struct stuck_task *task_of(struct hangs *hangs, u64 pid)
{
	struct stuck_task *task;

	if (!map_get_or_add(&hangs->by_pid, &pid, sizeof(pid), &hangs->arena, task))
		return task;
	task->pid = pid;
	*arena_push(&hangs->arena, hangs->tasks, hangs->nr_tasks) = task;
	return task;
}

/* A task in nested waits has a line for each. The one for a lock tells the most. */
static void add_wait(struct hangs *hangs, const struct pending *wait)
{
	struct stuck_task *task = task_of(hangs, wait->pid);

	if (!task->wait || (wait->lock && !task->lock) ||
	    (callsite_is_idle(&task->wait->at) && wait->at.held))
		task->wait = wait;
	task->lock = task->lock ?: wait->lock;
	task->on = task->on ?: wait->on;
	task->disk = task->disk ?: wait->disk;
	task->frozen |= !!wait->frozen;
}

static void note_line(struct hang *hang, const struct pending *line,
		      const struct selector *selector)
{
	if (!hang->oldest || line->age_ns > hang->oldest->age_ns)
		hang->oldest = line;
	hang->selected |= selector_matches(selector, &line->at);
}

static void add_requests(struct hangs *hangs, const struct pending *line,
			 const struct selector *selector)
{
	const char *disk = or_empty(callsite_disk(&line->at));
	struct hang *hang;

	if (map_get_or_add(&hangs->by_disk, disk, strlen(disk), &hangs->arena, hang))
		*arena_push(&hangs->arena, hangs->list, hangs->count) = hang;
	*arena_push(&hangs->arena, hang->requests, hang->nr_requests) = line;
	note_line(hang, line, selector);
}

static bool is_stuck(const struct stuck_task *task)
{
	return task->wait && (task->lock || task->frozen || !callsite_is_idle(&task->wait->at));
}

static struct hang *hang_at(struct hangs *hangs, const struct stuck_task *root)
{
	struct strbuf key = {};
	struct hang *hang = NULL;

	if (root->disk && !root->frozen && !root->in_cycle)
		hang = map_get(&hangs->by_disk, root->disk, strlen(root->disk));
	if (hang)
		return hang;
	if (root->frozen)
		strbuf_puts(&key, "frozen");
	else if (root->in_cycle || !is_stuck(root))
		strbuf_printf(&key, "%llu", root->pid);
	else
		callsite_key(&key, &root->wait->at);
	if (map_get_or_add(&hangs->by_place, key.data, key.len, &hangs->arena, hang)) {
		hang->is_deadlock = root->in_cycle;
		*arena_push(&hangs->arena, hangs->list, hangs->count) = hang;
	}
	strbuf_release(&key);
	return hang;
}

static void mark_cycle(struct stuck_task *task)
{
	for (; task && !task->in_cycle; task = task->owner)
		task->in_cycle = true;
}

static void follow_owners(struct hangs *hangs, struct stuck_task *first)
{
	struct stuck_task *task = first;
	struct hang *hang;

	while (!task->hang && task->owner && task->walker != first) {
		task->walker = first;
		task = task->owner;
	}
	if (task->walker == first)
		mark_cycle(task);
	hang = task->hang ?: hang_at(hangs, task);
	for (task = first; task && !task->hang; task = task->owner)
		task->hang = hang;
}

static void join(struct hangs *hangs, struct stuck_task *task, const struct selector *selector)
{
	struct hang *hang = task->hang;
	struct stuck_list *list = task->in_cycle || !task->owner ? &hang->roots : &hang->behind;

	*arena_push(&hangs->arena, list->tasks, list->count) = task;
	if (is_stuck(task))
		note_line(hang, task->wait, selector);
}

static int compare_hangs(const void *left, const void *right)
{
	const struct hang *a = *(struct hang *const *)left, *b = *(struct hang *const *)right;

	return compare_u64(b->selected, a->selected) ?:
	       compare_u64(b->is_deadlock, a->is_deadlock) ?:
	       compare_u64(b->oldest->age_ns, a->oldest->age_ns);
}

void hangs_find(struct hangs *hangs, const struct snapshot *snap, const struct selector *selector)
{
	for (size_t i = 0; i < snap->nr_pending; i++) {
		const struct pending *line = &snap->pending[i];

		if (!pending_is_io(line))
			add_wait(hangs, line);
		else if (pending_is_held_up(line))
			add_requests(hangs, line, selector);
	}
	for (size_t i = 0; i < snap->nr_pending; i++) {
		const struct pending *wait = &snap->pending[i];

		if (wait->owner && !pending_is_io(wait))
			task_of(hangs, wait->pid)->owner = task_of(hangs, wait->owner);
	}
	for (size_t i = 0; i < hangs->nr_tasks; i++)
		if (is_stuck(hangs->tasks[i]) && !hangs->tasks[i]->hang)
			follow_owners(hangs, hangs->tasks[i]);
	for (size_t i = 0; i < hangs->nr_tasks; i++)
		if (hangs->tasks[i]->hang)
			join(hangs, hangs->tasks[i], selector);
	sort(hangs->list, hangs->count, sizeof(struct hang *), compare_hangs);
	while (hangs->count && !hangs->list[hangs->count - 1]->selected)
		hangs->count--;
}

void hangs_release(struct hangs *hangs)
{
	map_release(&hangs->by_pid);
	map_release(&hangs->by_place);
	map_release(&hangs->by_disk);
	arena_release(&hangs->arena);
}

const struct tie *tie_of(const struct stuck_task *waiter)
{
	static const struct tie ties[] = {
		{ "write", " to write to ", "A pipe or socket is not being read" },
		{ "file-lock", " for a file lock held by ", "A file lock is held" },
		{ "mutex", " for a pthread mutex held by ", "A pthread mutex is held" },
		{ "traced", " for its tracer, ", "A tracer has stopped a task" },
		{ NULL, " for ", "A lock is held" },
	};
	const struct tie *tie = ties;

	while (tie->held && !streq(tie->held, or_empty(waiter->wait->at.held)))
		tie++;
	return tie;
}

bool lacks_owner(const struct stuck_task *task)
{
	return task->lock && !task->owner &&
	       (streq(task->lock, "mutex") || streq(task->lock, "rtmutex"));
}
