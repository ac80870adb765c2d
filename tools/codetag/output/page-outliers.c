// SPDX-License-Identifier: GPL-2.0
#include "model/blame.h"
#include "output/page-outliers.h"

struct kept_outlier {
	u64 duration_ns;
	struct json_object *json;
};

/* A row gets its source line from its symbol only once all snapshots have been read. */
static void make_key(struct strbuf *key, struct callsite at, bool idle)
{
	if (at.site) {
		at.file = NULL;
		at.line = 0;
	}
	/* An iwait has one row, however its events were held up. */
	if (!kind_is_sleep(at.kind))
		at.held = NULL;
	callsite_key(key, &at);
	strbuf_putc(key, idle ? 'i' : 'h');
}

static void put_culprit(struct json_object *object, const struct callsite *at, const char *blame)
{
	struct strbuf words = {};

	if (!blame)
		return;
	blame_describe(&words, at, blame);
	put_text(object, "culprit", strbuf_text(&words));
	strbuf_release(&words);
}

static void put_hop(struct json_object *object, const struct hop *hop)
{
	put_number(object, "duration_ns", hop->duration_ns);
	put_number(object, "pid", hop->pid);
	put_text(object, "comm", hop->comm);
	put_text(object, "kind", hop->at.kind);
	put_text(object, "site", hop->at.site);
	put_text(object, "via", hop->at.via);
	put_text(object, "held", hop->at.held);
	put_culprit(object, &hop->at, hop->blame);
}

static struct json_object *outlier_to_json(const struct snapshot *snap,
					   const struct outlier *outlier)
{
	struct json_object *object = must(json_object_new_object());
	struct json_object *causes = put_array(object, "causes");

	put_number(object, "seq", outlier->seq);
	put_number(object, "start_unix_ns", snapshot_unix_ns(snap, outlier->start_ns));
	put_number(object, "duration_ns", outlier->duration_ns);
	put_number(object, "cpu", outlier->cpu);
	put_number(object, "pid", outlier->pid);
	put_text(object, "comm", outlier->comm);
	put_text(object, "stack", outlier->stack);
	put_text(object, "held", outlier->at.held);
	put_culprit(object, &outlier->at, outlier->blame);
	if (outlier->holder_comm) {
		struct json_object *holder = put_object(object, "holder");

		put_number(holder, "pid", outlier->holder_pid);
		put_text(holder, "comm", outlier->holder_comm);
	}
	for (size_t i = 0; i < outlier->nr_hops; i++)
		put_hop(put_object(causes, NULL), &outlier->hops[i]);
	return object;
}

static struct kept_outlier *kept_for(struct longest *longest, const struct callsite *at)
{
	struct kept_outlier *kept;

	make_key(&longest->key, *at, callsite_is_idle(at));
	if (map_get_or_add(&longest->by_callsite, longest->key.data, longest->key.len,
			   &longest->arena, kept))
		*arena_push(&longest->arena, longest->kept, longest->count) = kept;
	return kept;
}

static void consider(struct longest *longest, const struct snapshot *snap,
		     const struct outlier *outlier, u64 since_ns)
{
	struct kept_outlier *kept;

	if (add_sat(outlier->start_ns, outlier->duration_ns) < since_ns)
		return;
	kept = kept_for(longest, &outlier->at);
	if (kept->json && kept->duration_ns >= outlier->duration_ns)
		return;
	json_object_put(kept->json);
	*kept = (struct kept_outlier){ outlier->duration_ns, outlier_to_json(snap, outlier) };
}

/* The kernel's own longest may be from before @since_ns, and an older kernel keeps none. */
void longest_add(struct longest *longest, const struct snapshot *snap, u64 since_ns)
{
	for (size_t i = 0; i < snap->nr_longest; i++)
		consider(longest, snap, &snap->longest[i], since_ns);
	for (size_t i = 0; i < snap->nr_outliers; i++)
		consider(longest, snap, &snap->outliers[i], since_ns);
}

void longest_put(struct longest *longest, struct json_object *object, const struct callsite *at)
{
	static const char *const members[] = { "outlier", "idle_outlier" };
	const struct kept_outlier *kept;

	for (int idle = 0; idle < 2; idle++) {
		make_key(&longest->key, *at, idle);
		kept = map_get(&longest->by_callsite, longest->key.data, longest->key.len);
		if (kept &&
		    json_object_object_add(object, members[idle], json_object_get(kept->json)))
			must(NULL);
	}
}

void longest_release(struct longest *longest)
{
	for (size_t i = 0; i < longest->count; i++)
		json_object_put(longest->kept[i]->json);
	map_release(&longest->by_callsite);
	arena_release(&longest->arena);
	strbuf_release(&longest->key);
	*longest = (struct longest){};
}
