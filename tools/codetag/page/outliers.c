// SPDX-License-Identifier: GPL-2.0
#include "explain/charged.h"
#include "explain/party.h"
#include "explain/verdicts.h"
#include "model/blame.h"
#include "output/disks.h"
#include "output/user-stacks.h"
#include "page/outliers.h"

/* So that each incident has some, a victim keeps one for each culprit and each such period. */
#define PERIOD_NS	(10 * NSEC_PER_SEC)
#define VICTIMS_KEPT	256UL

struct kept_outlier {
	char *key;
	u64 duration_ns;
	struct json_object *json;
	char *cgroup, *callsite;	/* on the victims' shelf */
	size_t rank;			/* among those of its cgroup */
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

static void put_waited_on(struct json_object *object, const char *on, const char *disk)
{
	struct strbuf words = {};

	format_on(&words, "", on, disk);
	put_text(object, "on", words.data);
	strbuf_release(&words);
}

static void put_request(struct json_object *object, const struct outlier *request)
{
	struct strbuf words = {};

	strbuf_puts(&words, "A request of ");
	format_owner(&words, request->pid, request->comm, request->cgroup);
	strbuf_puts(&words, ": ");
	format_stages(&words, request);
	put_text(object, "request", words.data);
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
	put_waited_on(object, hop->on, hop->disk);
}

/* With no room for the steps of its path, the words must name the task at which that ended. */
static void format_with_culprit(struct strbuf *out, const struct reasons *reasons,
				struct cause *cause)
{
	const struct path *end = path_end(&cause->path);

	format_one_cause(out, reasons, cause);
	if (!cause->charge->at || end->what == ACTIVITY_RUNNING || strstr(out->data, ", behind "))
		return;
	strbuf_printf(out, ", through %s", step_task(end));
	if (end->task->cgroup)
		strbuf_printf(out, " in %s", end->task->cgroup);
}

/* One holder is behind several causes. */
static void put_holder(struct json_object *object, const struct user_stack *stack,
		       struct map *shown)
{
	if (!stack || !stack->nr_frames || map_get(shown, &stack->id, sizeof(stack->id)))
		return;
	*map_slot(shown, &stack->id, sizeof(stack->id)) = shown;
	put_user_stack_text(object, stack);
}

static void put_account(struct json_object *array, const struct longest *longest,
			const struct snapshot *snap, const struct outlier *outlier)
{
	struct cause_list list = {};
	struct strbuf text = {};
	struct arena arena = {};
	struct map shown = {};

	cause_list_charge_outlier(&arena, &list, snap, outlier, longest->stacks);
	for (size_t i = 0; i < list.count; i++) {
		struct json_object *object = put_object(array, NULL);

		put_number(object, "ns", list.causes[i]->ns);
		strbuf_reset(&text);
		format_with_culprit(&text, longest->reasons, list.causes[i]);
		put_text(object, "words", text.data);
		put_holder(object, list.causes[i]->user.at, &shown);
		put_holder(object, list.causes[i]->user.blame, &shown);
		strbuf_reset(&text);
		format_party(&text, list.causes[i]->charge, or_empty(outlier->cgroup));
		put_text(object, "culprit", text.data);
	}
	arena_release(&arena);
	map_release(&shown);
	strbuf_release(&text);
}

static struct json_object *outlier_to_json(const struct longest *longest,
					   const struct snapshot *snap,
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
	put_text(object, "cgroup", outlier->cgroup);
	put_text(object, "stack", kind_is_request(outlier->at.kind) ? NULL : outlier->stack);
	put_text(object, "label", outlier->label);
	put_user_stack_text(object, find_user_stack(longest->stacks, snap, outlier->user_stack));
	put_text(object, "held", outlier->at.held);
	put_culprit(object, &outlier->at, outlier->blame);
	put_waited_on(object, outlier->on, outlier->disk);
	if (kind_is_io(outlier->at.kind))
		put_request(object, outlier);
	if (outlier->holder_comm) {
		struct json_object *holder = put_object(object, "holder");

		put_number(holder, "pid", outlier->holder_pid);
		put_text(holder, "comm", outlier->holder_comm);
	}
	for (size_t i = 0; i < outlier->nr_hops; i++)
		put_hop(put_object(causes, NULL), &outlier->hops[i]);
	if (outlier->nr_account)
		put_account(put_array(object, "account"), longest, snap, outlier);
	stack_finder_forget(longest->stacks);
	return object;
}

static void shelve(struct shelf *shelf, struct kept_outlier *kept)
{
	*map_slot(&shelf->by_key, kept->key, strlen(kept->key)) = kept;
	*push(shelf->kept, shelf->count) = kept;
}

/* Returns NULL if the @shelf has as long an outlier under longest->key. */
static struct kept_outlier *offer(struct longest *longest, struct shelf *shelf,
				  const struct snapshot *snap, const struct outlier *outlier)
{
	struct kept_outlier *kept = map_get(&shelf->by_key, longest->key.data, longest->key.len);

	if (kept && kept->duration_ns >= outlier->duration_ns)
		return NULL;
	if (!kept) {
		kept = zalloc(sizeof(*kept));
		kept->key = must(strdup(longest->key.data));
		shelve(shelf, kept);
	}
	json_object_put(kept->json);
	kept->json = outlier_to_json(longest, snap, outlier);
	kept->duration_ns = outlier->duration_ns;
	return kept;
}

static void keep_first(struct shelf *shelf, size_t count)
{
	struct shelf old = *shelf;

	*shelf = (struct shelf){};
	for (size_t i = 0; i < old.count; i++) {
		struct kept_outlier *kept = old.kept[i];

		if (i < count) {
			shelve(shelf, kept);
			continue;
		}
		json_object_put(kept->json);
		free(kept->key);
		free(kept->cgroup);
		free(kept->callsite);
		free(kept);
	}
	map_release(&old.by_key);
	free(old.kept);
}

static int compare_lengths(const struct kept_outlier *a, const struct kept_outlier *b)
{
	return compare_u64(b->duration_ns, a->duration_ns) ?: strcmp(a->key, b->key);
}

static int compare_cgroups(const void *left, const void *right)
{
	const struct kept_outlier *a = *(struct kept_outlier *const *)left;
	const struct kept_outlier *b = *(struct kept_outlier *const *)right;

	return strcmp(a->cgroup, b->cgroup) ?: compare_lengths(a, b);
}

static int compare_ranks(const void *left, const void *right)
{
	const struct kept_outlier *a = *(struct kept_outlier *const *)left;
	const struct kept_outlier *b = *(struct kept_outlier *const *)right;

	return compare_u64(a->rank, b->rank) ?: compare_lengths(a, b);
}

/* The cgroups take turns, so that one cannot crowd out the rest. */
static void trim_victims(struct shelf *shelf)
{
	struct kept_outlier **kept = shelf->kept;

	sort(kept, shelf->count, sizeof(struct kept_outlier *), compare_cgroups);
	for (size_t i = 0; i < shelf->count; i++)
		kept[i]->rank = i && streq(kept[i - 1]->cgroup, kept[i]->cgroup) ?
				kept[i - 1]->rank + 1 : 0;
	sort(kept, shelf->count, sizeof(struct kept_outlier *), compare_ranks);
	keep_first(shelf, VICTIMS_KEPT);
}

static void offer_to_victim(struct longest *longest, const struct snapshot *snap,
			    const struct outlier *outlier)
{
	struct strbuf *key = &longest->key;
	struct kept_outlier *kept;

	strbuf_reset(key);
	strbuf_printf(key, "%s %llu ", outlier->cgroup,
		      snapshot_unix_ns(snap, outlier->start_ns) / PERIOD_NS);
	if (outlier->nr_account)
		format_party(key, &outlier->account[0].charge, outlier->cgroup);
	kept = offer(longest, &longest->of_victims, snap, outlier);
	if (!kept)
		return;
	make_key(key, outlier->at, false);
	free(kept->callsite);
	kept->callsite = must(strdup(key->data));
	kept->cgroup = kept->cgroup ?: must(strdup(outlier->cgroup));
	if (longest->of_victims.count > 2 * VICTIMS_KEPT)
		trim_victims(&longest->of_victims);
}

static void consider(struct longest *longest, const struct snapshot *snap,
		     const struct outlier *outlier, u64 since_ns)
{
	bool is_idle = callsite_is_idle(&outlier->at);

	if (add_sat(outlier->start_ns, outlier->duration_ns) < since_ns)
		return;
	make_key(&longest->key, outlier->at, is_idle);
	offer(longest, &longest->of_callsites, snap, outlier);
	if (outlier->cgroup && !is_idle && !kind_is_io(outlier->at.kind))
		offer_to_victim(longest, snap, outlier);
}

/* The kernel's own longest may be from before @since_ns, and an older kernel keeps none. */
void longest_add(struct longest *longest, const struct snapshot *snap, u64 since_ns)
{
	for (size_t i = 0; i < snap->nr_longest; i++)
		consider(longest, snap, &snap->longest[i], since_ns);
	for (size_t i = 0; i < snap->nr_outliers; i++)
		consider(longest, snap, &snap->outliers[i], since_ns);
}

static void put_victims(struct longest *longest, struct json_object *object,
			const struct callsite *at)
{
	struct json_object *array = NULL;

	make_key(&longest->key, *at, false);
	for (size_t i = 0; i < longest->of_victims.count; i++) {
		const struct kept_outlier *kept = longest->of_victims.kept[i];

		if (!streq(kept->callsite, longest->key.data))
			continue;
		array = array ?: put_array(object, "more_outliers");
		if (json_object_array_add(array, json_object_get(kept->json)))
			must(NULL);
	}
}

void longest_put(struct longest *longest, struct json_object *object, const struct callsite *at)
{
	static const char *const members[] = { "outlier", "idle_outlier" };
	const struct kept_outlier *kept;

	for (int idle = 0; idle < 2; idle++) {
		make_key(&longest->key, *at, idle);
		kept = map_get(&longest->of_callsites.by_key, longest->key.data, longest->key.len);
		if (kept &&
		    json_object_object_add(object, members[idle], json_object_get(kept->json)))
			must(NULL);
	}
	put_victims(longest, object, at);
}

void longest_release(struct longest *longest)
{
	keep_first(&longest->of_callsites, 0);
	keep_first(&longest->of_victims, 0);
	strbuf_release(&longest->key);
	*longest = (struct longest){ longest->reasons, longest->stacks };
}
