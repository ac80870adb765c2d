// SPDX-License-Identifier: GPL-2.0
#include "explain/account.h"

/* A thread that only waits for work still wakes up now and then. */
#define IDLE_PERCENT 99

void cause_list_add(struct arena *arena, struct cause_list *list, struct cause *cause)
{
	*arena_push(arena, list->causes, list->count) = cause;
	list->total_ns = add_sat(list->total_ns, cause->ns);
}

struct cause *account_add_wait(struct account *account, struct cause_list *list,
			       const struct wait *wait, u64 pid, u64 ns)
{
	struct wait_path *room = arena_alloc(&account->arena, sizeof(*room));
	struct cause *cause = arena_alloc(&account->arena, sizeof(*cause));

	*cause = (struct cause){ .path = *path_of_wait(room, wait), .ns = ns, .pid = pid };
	cause_list_add(&account->arena, list, cause);
	list->has_waits = true;
	return cause;
}

static void count_spot(struct account *account, struct cause *cause, const struct spot *spot,
		       u64 count)
{
	const void *const key[] = { cause, spot };
	struct spot_count *sum;

	if (map_get_or_add(&account->spot_counts, key, sizeof(key), &account->arena, sum))
		*arena_push(&account->arena, cause->spots, cause->nr_spots) = sum;
	*sum = (struct spot_count){ spot, sum->count + count };
}

static struct cause *add_to(struct account *account, struct cause_list *list, struct map *by_path,
			    const struct path *path, u64 ns)
{
	struct path key = *path;
	struct cause *cause;

	key.spot = NULL;
	if (map_get_or_add(by_path, &key, sizeof(key), &account->arena, cause)) {
		cause->path = key;
		cause_list_add(&account->arena, list, cause);
	}
	if (path->spot && path_end(path)->what == ACTIVITY_RUNNING)
		count_spot(account, cause, path->spot, ns);
	cause->ns += ns;
	list->total_ns += ns;
	return cause;
}

/* What the sender of the next request did until then is no cause, but it may be a reply. */
static struct cause *add_idle(struct account *account, const struct path *path, u64 ns)
{
	struct path first = {
		.task = path->task,
		.what = path->what,
		.stack = path->stack,
		.around = path->around,
		.on = path->on,
	};
	struct cause *cause = add_to(account, &account->idle, &account->idle_by_path, &first, ns);

	cause->idle = true;
	account->thread_idle_ns += ns;
	if (path->blame)
		add_to(account, &cause->endings, &account->endings_by_path, path, ns);
	return cause;
}

static struct cause *add_cause(struct account *account, const struct path *path, u64 ns)
{
	struct path cause = path_without_waker(path);

	cause.undecided = account->sets_idle_apart && path->what == ACTIVITY_ISLEEP &&
			  !step_is_held_up(path);
	account->undecided_ns += cause.undecided ? ns : 0;
	return add_to(account, &account->causes, &account->by_path, &cause, ns);
}

static void keep_slice(struct account *account, const struct slice *slice)
{
	struct slice *last = account->nr_slices ? &account->slices[account->nr_slices - 1] : NULL;

	if (last && last->cause == slice->cause && last->pid == slice->pid &&
	    last->end_ns == slice->begin_ns) {
		last->end_ns = slice->end_ns;
	} else if (account->nr_slices == SLICES_LIMIT) {
		account->nr_slices_dropped++;
	} else {
		*push(account->slices, account->nr_slices) = *slice;
	}
}

void account_add(struct account *account, struct slice slice, const struct path *path)
{
	u64 ns = slice.end_ns - slice.begin_ns;

	account->thread_ns += ns;
	if (account->sets_idle_apart && step_waits_for_work(path))
		slice.cause = add_idle(account, path, ns);
	else
		slice.cause = add_cause(account, path, ns);
	if (account->keeps_slices)
		keep_slice(account, &slice);
}

void account_end_thread(struct account *account)
{
	account->nr_threads++;
	if (account->thread_idle_ns > account->thread_ns / 100 * IDLE_PERCENT)
		account->nr_idle_threads++;
	account->thread_ns = 0;
	account->thread_idle_ns = 0;
}

static int compare_causes(const void *left, const void *right)
{
	const struct cause *a = *(struct cause *const *)left, *b = *(struct cause *const *)right;

	return compare_u64(b->ns, a->ns) ?: compare_u64(a->path.what, b->path.what);
}

void cause_list_sort(struct cause_list *list)
{
	sort(list->causes, list->count, sizeof(struct cause *), compare_causes);
}

void account_sort(struct account *account)
{
	cause_list_sort(&account->causes);
	cause_list_sort(&account->idle);
	for (size_t i = 0; i < account->idle.count; i++)
		cause_list_sort(&account->idle.causes[i]->endings);
}

void account_release(struct account *account)
{
	free(account->slices);
	map_release(&account->by_path);
	map_release(&account->idle_by_path);
	map_release(&account->endings_by_path);
	map_release(&account->spot_counts);
	arena_release(&account->arena);
}
