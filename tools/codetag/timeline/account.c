// SPDX-License-Identifier: GPL-2.0
#include "timeline/account.h"

/* A thread that only waits for work still wakes up now and then. */
#define IDLE_PERCENT 99

static bool is_event_loop(const struct path *step)
{
	static const char *const functions[] = {
		"ep_poll", "do_epoll_wait", "do_select", "do_sys_poll", "poll_schedule_timeout",
		"inet_csk_accept", "unix_accept", "do_sigtimedwait", "sigsuspend",
		"worker_thread", "smpboot_thread_fn",
	};

	for (size_t i = 0; i < ARRAY_SIZE(functions); i++)
		if (step_sleeps_in(step, functions[i]))
			return true;
	return false;
}

/* A pool's thread waits for its dispatcher, which waits in an event loop. */
static bool waits_for_work(const struct path *path)
{
	if (path->what != ACTIVITY_ISLEEP)
		return false;
	if (!path->next && (!path->blame || streq(path->blame->text, "timer")))
		return true;
	for (; path && path->followed && path->what == ACTIVITY_ISLEEP; path = path->next)
		if (is_event_loop(path))
			return true;
	return false;
}

static struct share *new_share(struct account *account, const struct path *path, bool idle)
{
	struct share_list *list = idle ? &account->idle : &account->causes;
	struct share *share = arena_alloc(&account->arena, sizeof(*share));

	share->path = *path;
	share->idle = idle;
	list->shares = arena_grow(&account->arena, list->shares, list->count,
				  sizeof(struct share *));
	list->shares[list->count++] = share;
	return share;
}

/* What the sender of the next request did until then does not matter. */
static struct share *idle_share(struct account *account, const struct path *path)
{
	struct path first = {
		.task = path->task,
		.what = path->what,
		.stack = path->stack,
		.around = path->around,
	};
	void **slot = map_slot(&account->idle_by_path, &first, sizeof(first));

	if (!*slot)
		*slot = new_share(account, &first, true);
	return *slot;
}

static struct share *find_share(struct account *account, const struct path *path)
{
	void **slot = map_slot(&account->by_path, path, sizeof(*path));

	if (*slot)
		return *slot;
	if (account->sets_idle_apart && waits_for_work(path))
		*slot = idle_share(account, path);
	else
		*slot = new_share(account, path, false);
	return *slot;
}

static void keep_slice(struct account *account, const struct slice *slice)
{
	struct slice *last = account->nr_slices ? &account->slices[account->nr_slices - 1] : NULL;

	if (last && last->share == slice->share && last->pid == slice->pid &&
	    last->end_ns == slice->begin_ns) {
		last->end_ns = slice->end_ns;
	} else if (account->nr_slices == SLICES_LIMIT) {
		account->nr_slices_dropped++;
	} else {
		account->slices = grow(account->slices, account->nr_slices, sizeof(*slice));
		account->slices[account->nr_slices++] = *slice;
	}
}

void account_add(struct account *account, struct slice slice, const struct path *path)
{
	struct share *share = find_share(account, path);
	u64 ns = slice.end_ns - slice.begin_ns;

	share->ns += ns;
	(share->idle ? &account->idle : &account->causes)->total_ns += ns;
	account->thread_ns += ns;
	account->thread_idle_ns += share->idle ? ns : 0;
	slice.share = share;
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

static int compare_shares(const void *left, const void *right)
{
	const struct share *a = *(struct share *const *)left, *b = *(struct share *const *)right;

	return compare_u64(b->ns, a->ns) ?: compare_u64(a->path.what, b->path.what);
}

void account_sort(struct account *account)
{
	sort(account->causes.shares, account->causes.count, sizeof(struct share *), compare_shares);
	sort(account->idle.shares, account->idle.count, sizeof(struct share *), compare_shares);
}

void account_release(struct account *account)
{
	free(account->slices);
	map_release(&account->by_path);
	map_release(&account->idle_by_path);
	arena_release(&account->arena);
}
