// SPDX-License-Identifier: GPL-2.0
#include "explain/path.h"
#include "model/blame.h"
#include "util/lines.h"
#include "util/text.h"

/* Where the tracepoint cuts a callsite off. */
#define TRACED_CALLSITE_LEN 1023

const char *const activity_names[NR_ACTIVITIES] = {
	[ACTIVITY_UNKNOWN] = "unknown",
	[ACTIVITY_OTHER] = "other",
	[ACTIVITY_RUNNING] = "running",
	[ACTIVITY_SLEEP] = "sleep",
	[ACTIVITY_ISLEEP] = "isleep",
	[ACTIVITY_WAKEUP] = "wakeup",
	[ACTIVITY_PREEMPTED] = "preempted",
	[ACTIVITY_THROTTLED] = "throttled",
	[ACTIVITY_LOCK] = "lock",
	[ACTIVITY_RECLAIM] = "reclaim",
	[ACTIVITY_HARDIRQ] = "hardirq",
	[ACTIVITY_SOFTIRQ] = "softirq",
};

enum activity activity_of(const char *kind)
{
	for (int what = 0; what < NR_ACTIVITIES; what++)
		if (streq(kind, activity_names[what]))
			return what;
	return ACTIVITY_UNKNOWN;
}

static bool kind_is_wait(const char *kind)
{
	return streq(kind, "wait") || streq(kind, "iwait");
}

const struct path *path_of_wait(struct wait_path *room, const struct wait *wait)
{
	const struct callsite *at = wait->at;
	struct path *step = &room->path;

	room->task = (struct name){ or_empty(wait->comm) };
	room->blame = (struct name){ wait->blame ?: "unknown" };
	room->on = (struct name){ wait->on };
	room->disk = (struct name){ wait->disk };
	*step = (struct path){
		.task = &room->task,
		.blame = &room->blame,
		.on = wait->on ? &room->on : NULL,
		.disk = wait->disk ? &room->disk : NULL,
	};
	if (!at)
		return step;
	step->what = activity_of(at->kind);
	*(kind_is_sleep(at->kind) ? &step->stack : &step->around) = at;
	if (kind_is_runnable(at->kind) && after_prefix(room->blame.text, "quota:"))
		step->what = ACTIVITY_THROTTLED;
	if (!kind_is_wait(at->kind))
		return step;
	step->what = kind_is_idle(at->kind) ? ACTIVITY_ISLEEP : ACTIVITY_SLEEP;
	room->stack = (struct callsite){ .kind = at->kind, .site = wait->stack, .held = at->held };
	step->stack = strchr(or_empty(wait->stack), ';') ? &room->stack : NULL;
	return step;
}

const struct name *paths_name(struct paths *paths, const char *prefix, const char *raw, size_t len)
{
	static const struct name past_the_limit = { "unknown" };
	struct strbuf *text = &paths->scratch;
	struct name *name;

	strbuf_reset(text);
	strbuf_puts(text, or_empty(prefix));
	text_escape(text, raw, len, prefix ? " \\" : " ");
	name = map_get(&paths->names, text->data, text->len);
	if (name)
		return name;
	if (paths->names.count >= NAMES_LIMIT) {
		paths->nr_shortened++;
		return &past_the_limit;
	}
	name = arena_alloc(&paths->arena, sizeof(*name));
	name->text = arena_strdup(&paths->arena, text->data);
	*map_slot(&paths->names, text->data, text->len) = name;
	return name;
}

/* A command may touch any number of files, which must not cost the tasks their names. */
const struct name *paths_object(struct paths *paths, const char *raw, size_t len)
{
	struct strbuf *text = &paths->scratch;
	struct name *name;

	if (!len)
		return NULL;
	if (paths->objects.count >= OBJECTS_LIMIT && !map_get(&paths->objects, raw, len)) {
		paths->nr_unnamed_objects++;
		return NULL;
	}
	if (!map_get_or_add(&paths->objects, raw, len, &paths->arena, name))
		return name;
	strbuf_reset(text);
	text_escape(text, raw, len, " \\");
	name->text = arena_strdup(&paths->arena, text->data);
	return name;
}

const struct name *paths_disk(struct paths *paths, const char *raw, size_t len)
{
	return len ? paths_name(paths, "", raw, len) : NULL;
}

const struct name *paths_owner(struct paths *paths, const struct name *blame, const char *cgroup,
			       size_t len)
{
	struct name *name, both = { blame->text };

	if (!len || paths->owners.count >= NAMES_LIMIT)
		return blame;
	both.cgroup = paths_name(paths, "", cgroup, len)->text;
	if (map_get_or_add(&paths->owners, &both, sizeof(both), &paths->arena, name))
		*name = both;
	return name;
}

/* The kernel's table of rows bounds their number. */
const struct traced_site *paths_site(struct paths *paths, const char *kind, size_t kind_len,
				     const char *raw, size_t len)
{
	struct strbuf *key = &paths->scratch;
	struct traced_site *site;
	struct callsite *at;

	strbuf_reset(key);
	strbuf_add(key, kind, kind_len);
	strbuf_putc(key, ' ');
	strbuf_add(key, raw, len);
	if (!map_get_or_add(&paths->sites_by_text, key->data, key->len, &paths->arena, site))
		return site;

	at = &site->at;
	strbuf_reset(key);
	text_escape(key, kind, kind_len, " ");
	at->kind = arena_strdup(&paths->arena, key->data);
	strbuf_reset(key);
	text_escape(key, raw, len, "");
	callsite_parse(&paths->arena, at, key->data);
	/* Its "held" has been cut off: no wait for work is as deep. */
	if (len >= TRACED_CALLSITE_LEN && callsite_is_idle(at))
		at->held = "other";
	*arena_push(&paths->arena, paths->sites, paths->nr_sites) = at;
	site->what = activity_of(at->kind);
	site->is_wait = kind_is_wait(at->kind);
	return site;
}

/* Past the limit, a new spot keeps only its system call. */
const struct spot *paths_spot(struct paths *paths, struct spot spot, const char *raw, size_t len)
{
	struct strbuf *key = &paths->scratch;
	struct spot *kept;

	strbuf_reset(key);
	strbuf_add(key, (const char *)&spot, sizeof(spot));
	if (len)
		text_escape(key, raw, len, " ");
	if (paths->spots.count >= SPOTS_LIMIT && !map_get(&paths->spots, key->data, key->len))
		key->len = sizeof(spot);
	if (!map_get_or_add(&paths->spots, key->data, key->len, &paths->arena, kept))
		return kept;
	*kept = spot;
	kept->stack = arena_strndup(&paths->arena, key->data + sizeof(spot),
				    key->len - sizeof(spot));
	return kept;
}

const struct name *paths_work(struct paths *paths, u64 function)
{
	struct name *name = id_map_get(&paths->works_by_address, function);

	if (name)
		return name;
	name = arena_alloc(&paths->arena, sizeof(*name));
	id_map_set(&paths->works_by_address, function, name);
	name->text = "work:?";
	name->work_function = function;
	paths->nr_unnamed_works += !!function;
	return name;
}

void paths_name_work(struct paths *paths, u64 function, const char *symbol)
{
	struct name *name = id_map_get(&paths->works_by_address, function);

	/* For a function of a module that has left, the kernel prints the address. */
	if (!name || !name->work_function || after_prefix(symbol, "0x"))
		return;
	name->text = paths_name(paths, "work:", symbol, skip_word(symbol) - symbol)->text;
	name->work_function = 0;
	paths->nr_unnamed_works--;
}

u64 path_hash(const struct path *path)
{
	u64 sum = (size_t)path->task;

	sum = 5 * sum + (size_t)path->blame;
	sum = 9 * sum + (size_t)path->work;
	sum = 5 * sum + (size_t)path->stack;
	sum = 9 * sum + (size_t)path->around;
	sum = 5 * sum + (size_t)path->on;
	sum = 9 * sum + (size_t)path->next;
	sum = 5 * sum + (size_t)path->spot;
	return hash_add(path->what, sum);
}

static bool repeats_next(const struct path *path)
{
	const struct path *next = path->next;

	return next->next && next->task == path->task && next->what == path->what &&
	       next->stack == path->stack && next->around == path->around;
}

/* A queue of like tasks behind a lock is one step. */
static const struct path *keep(struct paths *paths, const struct path *path)
{
	static const struct path unknown;
	const struct path *kept;
	u64 key;

	if (path->next && repeats_next(path))
		return path->next;
	for (key = path_hash(path); (kept = id_map_get(&paths->by_value, key)); key++)
		if (path_equals(kept, path))
			return kept;
	if (paths->by_value.count >= PATHS_LIMIT || path->nr_next + 1 >= PATH_STEPS) {
		paths->nr_shortened++;
		return path->next ?: &unknown;
	}
	kept = arena_copy(&paths->arena, path, sizeof(*path));
	id_map_set(&paths->by_value, key, kept);
	return kept;
}

void paths_link(struct paths *paths, struct path *path, const struct path *next)
{
	struct path rest = path_without_waker(next);

	path->spot = rest.spot;
	rest.spot = NULL;
	path->next = keep(paths, &rest);
	path->nr_next = path->next->nr_next + 1;
}

void paths_set_end_blame(struct paths *paths, struct path *path, const struct name *blame)
{
	struct path steps[PATH_STEPS + 1] = { *path };
	size_t last = 0;

	for (; steps[last].next; last++)
		steps[last + 1] = *steps[last].next;
	steps[last].blame = blame;
	for (; last; last--)
		paths_link(paths, &steps[last - 1], &steps[last]);
	*path = steps[0];
}

const char *path_object(const struct path *path)
{
	const char *object = NULL;

	for (; path; path = path->next)
		object = name_text(path->on) ?: object;
	return object;
}

static bool is_same_site(const struct callsite *a, const struct callsite *b)
{
	return a && b ? !callsite_compare(a, b) : a == b;
}

bool paths_have_same_steps(const struct path *a, const struct path *b)
{
	for (; a && b; a = a->next, b = b->next)
		if (a->what != b->what || !is_same_site(a->stack, b->stack) ||
		    !is_same_site(a->around, b->around) ||
		    !streq(or_empty(name_text(a->task)), or_empty(name_text(b->task))))
			return false;
	return a == b;
}

bool step_has_disk_blame(const struct path *step)
{
	return step->disk && blame_suits_disk(name_text(step->blame));
}

bool step_sleeps_in(const struct path *step, const char *function)
{
	const char *stack = step->stack ? step->stack->site : NULL;
	struct frame frame;

	while (next_frame(&stack, &frame))
		if (frame_is_in(&frame, function))
			return true;
	return false;
}

bool step_is_on_futex(const struct path *step)
{
	return step->stack && strstr(or_empty(step->stack->site), "futex_wait");
}

/*
 * The kernel has no event for a sleep that began while isleep was off, so its
 * stack is from /proc, without a via. That settles all but a futex, which is
 * held up while its waker in the service is.
 */
static bool goes_by_waker(const struct path *step)
{
	return step->what == ACTIVITY_ISLEEP && step->next && step->next->followed &&
	       step->stack && !step->stack->via && !step->stack->held && step_is_on_futex(step);
}

bool step_is_held_up(const struct path *step)
{
	while (goes_by_waker(step))
		step = step->next;
	if (step->what == ACTIVITY_ISLEEP)
		return step->stack && step->stack->held;
	return step->what == ACTIVITY_SLEEP || step->what == ACTIVITY_LOCK ||
	       step->what == ACTIVITY_RECLAIM;
}

bool step_waits_for_work(const struct path *step)
{
	return step->what == ACTIVITY_ISLEEP && !step->undecided && step->stack &&
	       callsite_has_symbols(step->stack) && !step_is_held_up(step);
}

void paths_release(struct paths *paths)
{
	id_map_release(&paths->by_value);
	map_release(&paths->names);
	map_release(&paths->owners);
	map_release(&paths->objects);
	map_release(&paths->spots);
	map_release(&paths->sites_by_text);
	id_map_release(&paths->works_by_address);
	arena_release(&paths->arena);
	strbuf_release(&paths->scratch);
}
