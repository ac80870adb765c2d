// SPDX-License-Identifier: GPL-2.0
#include "output/user-sleeps.h"
#include "output/user-stacks.h"

/* The time of further ones stays in their rows. */
#define USER_SLEEPS_LIMIT 4096

static void add_sleep(struct user_sleeps *sleeps, const struct outlier *outlier,
		      const char *frames)
{
	struct strbuf *key = &sleeps->key;
	struct user_sleep *sleep;
	size_t row_len;
	void **first;

	callsite_key(key, &outlier->at);
	row_len = key->len;
	strbuf_printf(key, "\n%s\n%s", or_empty(outlier->blame), frames);
	if (sleeps->by_text.count >= USER_SLEEPS_LIMIT &&
	    !map_get(&sleeps->by_text, key->data, key->len))
		return;
	if (map_get_or_add(&sleeps->by_text, key->data, key->len, &sleeps->arena, sleep)) {
		sleep->frames = arena_strdup(&sleeps->arena, frames);
		sleep->blame = arena_strdup(&sleeps->arena, or_empty(outlier->blame));
		first = map_slot(&sleeps->by_row, key->data, row_len);
		sleep->next = *first;
		*first = sleep;
	}
	sleep->ns = add_sat(sleep->ns, outlier->duration_ns);
}

static void add_since(struct user_sleeps *sleeps, const struct source *source, u64 since_ns)
{
	const struct snapshot *snap = &source->latest;
	struct strbuf frames = {};
	struct map seen = {};

	for (size_t i = 0; i < snap->nr_outliers + snap->nr_longest; i++) {
		struct outlier *outlier = snapshot_outlier(snap, i);

		if (!outlier->user_stack || !kind_is_sleep(outlier->at.kind) ||
		    add_sat(outlier->start_ns, outlier->duration_ns) <= since_ns ||
		    !selector_matches(sleeps->selector, &outlier->at) ||
		    map_get(&seen, &outlier->seq, sizeof(outlier->seq)))
			continue;
		*map_slot(&seen, &outlier->seq, sizeof(outlier->seq)) = outlier;
		strbuf_reset(&frames);
		fold_user_stack(&frames,
				find_user_stack(source->stacks, snap, outlier->user_stack));
		if (frames.len)
			add_sleep(sleeps, outlier, frames.data);
		stack_finder_forget(source->stacks);
	}
	strbuf_release(&frames);
	map_release(&seen);
}

void user_sleeps_add(struct user_sleeps *sleeps, const struct source *source)
{
	u64 length_ns = source->change.duration_ns - sleeps->duration_ns;

	sleeps->duration_ns += length_ns;
	if (length_ns)
		add_since(sleeps, source, sub_sat(source->latest.now_ns, length_ns));
}

void user_sleeps_finish(struct user_sleeps *sleeps, const struct source *source)
{
	if (!source->table->is_interval)
		add_since(sleeps, source, 0);
}

const struct user_sleep *user_sleeps_of(struct user_sleeps *sleeps, const struct callsite *at)
{
	callsite_key(&sleeps->key, at);
	return map_get(&sleeps->by_row, sleeps->key.data, sleeps->key.len);
}

void user_sleeps_release(struct user_sleeps *sleeps)
{
	map_release(&sleeps->by_row);
	map_release(&sleeps->by_text);
	arena_release(&sleeps->arena);
	strbuf_release(&sleeps->key);
}
