// SPDX-License-Identifier: GPL-2.0
#include "explain/unended.h"

static bool has_ageless_wait(const struct snapshot *snap, u64 pid)
{
	for (size_t i = 0; snap && i < snap->nr_pending; i++)
		if (snap->pending[i].pid == pid && !snap->pending[i].age_known &&
		    pending_is_held_up(&snap->pending[i]))
			return true;
	return false;
}

/* A wait that is older than the rules has no age, but then the snapshot before has it too. */
static const struct pending *find_oldest(const struct snapshot *before,
					 const struct snapshot *after)
{
	const struct pending *oldest = NULL;

	for (size_t i = 0; i < after->nr_pending; i++) {
		const struct pending *wait = &after->pending[i];

		if (!pending_is_held_up(wait) || (oldest && wait->age_ns <= oldest->age_ns))
			continue;
		if (wait->age_known ? wait->age_ns >= HANG_NS : has_ageless_wait(before, wait->pid))
			oldest = wait;
	}
	return oldest;
}

static void forget(struct unended *unended)
{
	arena_release(&unended->arena);
	*unended = (struct unended){};
}

void unended_note(struct unended_waits *waits, const struct snapshot *before,
		  const struct snapshot *after)
{
	const struct pending *oldest = find_oldest(before, after);
	struct unended *at_end = &waits->at_end;

	if (at_end->unix_ns && !streq(strbuf_text(&waits->boot_id), after->boot_id) &&
	    at_end->wait.age_ns >= waits->at_reboot.wait.age_ns) {
		forget(&waits->at_reboot);
		waits->at_reboot = *at_end;
		*at_end = (struct unended){};
	}
	forget(at_end);
	if (!oldest)
		return;
	strbuf_reset(&waits->boot_id);
	strbuf_puts(&waits->boot_id, after->boot_id);
	at_end->unix_ns = snapshot_unix_ns(after, after->now_ns);
	at_end->wait = *oldest;
	at_end->wait.at = callsite_copy(&at_end->arena, &oldest->at);
	at_end->wait.comm = arena_strdup(&at_end->arena, oldest->comm);
	at_end->wait.lock = arena_strdup(&at_end->arena, oldest->lock);
	at_end->wait.on = arena_strdup(&at_end->arena, oldest->on);
	at_end->wait.disk = arena_strdup(&at_end->arena, oldest->disk);
	at_end->wait.cgroup = arena_strdup(&at_end->arena, oldest->cgroup);
}

void unended_release(struct unended_waits *waits)
{
	forget(&waits->at_end);
	forget(&waits->at_reboot);
	strbuf_release(&waits->boot_id);
}
