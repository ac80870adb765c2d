/* SPDX-License-Identifier: GPL-2.0 */
/* What a moment went to: a chain of tasks that waited for each other, and what the last one did. */
#ifndef CODETAG_PATH_H
#define CODETAG_PATH_H

#include "model/callsite.h"
#include "util/id-map.h"
#include "util/map.h"

#define PATHS_LIMIT	(128 * 1024UL)
#define NAMES_LIMIT	(64 * 1024UL)
#define OBJECTS_LIMIT	4096
#define SPOTS_LIMIT	(16 * 1024UL)
#define PATH_STEPS	16

enum activity {
	ACTIVITY_UNKNOWN,
	ACTIVITY_OTHER,		/* causes that were summed for lack of room */
	ACTIVITY_RUNNING,
	/* The rest are kinds. */
	ACTIVITY_SLEEP,
	ACTIVITY_ISLEEP,
	ACTIVITY_WAKEUP,
	ACTIVITY_PREEMPTED,
	ACTIVITY_THROTTLED,
	ACTIVITY_LOCK,
	ACTIVITY_RECLAIM,
	ACTIVITY_HARDIRQ,
	ACTIVITY_SOFTIRQ,
	NR_ACTIVITIES
};

extern const char *const activity_names[NR_ACTIVITIES];

/* A task, an object, a disk, or a blame as in model/blame.h. Equal names are one object. */
struct name {
	const char *text;
	u64 work_function;	/* its address, if the name is to be that of a work item */
	const char *cgroup;	/* if that is known, and not the late task's */
};

/* Where the tick found a running task. Equal spots are one object. */
struct spot {
	const char *stack;	/* the kernel's */
	s64 syscall;		/* or -1 */
	u64 abi, in_user;
};

/* It has no padding, so that it can be the key of a map. */
struct path {
	const struct name *task;
	const struct name *blame;	/* with @next, the waker; kept only in a first step */
	const struct name *work;	/* the work item through which @blame woke the task */
	const struct callsite *stack;	/* of the sleep, or NULL */
	const struct callsite *around;	/* the wait, lock or reclaim that covers it, or NULL */
	const struct name *on;		/* the object of the sleep, or NULL */
	const struct name *disk;	/* that a last step waited for, or NULL */
	const struct path *next;	/* what the task that woke it was doing, or NULL */
	/*
	 * A sample of the last step, which is running. It takes one nanosecond, so that copies and
	 * sums of time also count samples. Kept only in a first step.
	 */
	const struct spot *spot;
	enum activity what;
	unsigned short nr_next;
	bool followed;			/* the task is one of those that were asked about */
	bool undecided;			/* between held up and waiting for work */
};

/* A row of the kernel's, with what its kind says. Equal ones are one object. */
struct traced_site {
	struct callsite at;
	enum activity what;
	bool is_wait;			/* of kind wait or iwait */
};

/* One wait of one task, as the kernel tells of it. What is not known is NULL. */
struct wait {
	const char *comm, *blame;
	const struct callsite *at;
	const char *stack;		/* whole, where @at is only one place */
	const char *on, *disk;
};

/* Room for the path of a wait, and for what that points to. */
struct wait_path {
	struct path path;
	struct name task, blame, on, disk;
	struct callsite stack;
};

/* A zeroed table is empty. */
struct paths {
	struct callsite **sites;
	size_t nr_sites, nr_unnamed_works;
	u64 nr_shortened;		/* times that a step was left out, at a limit */
	u64 nr_unnamed_objects;		/* times that one was past its limit */

	struct id_map by_value, works_by_address;
	struct map names, owners, objects, spots, sites_by_text;
	struct arena arena;
	struct strbuf scratch;
};

/* ACTIVITY_UNKNOWN for a kind that is none. */
enum activity activity_of(const char *kind);
/* The one step that a trace of @wait would have given. No text is copied. */
const struct path *path_of_wait(struct wait_path *room, const struct wait *wait);

/* These take the bytes of a trace record. A NULL @prefix is for a blame that is escaped. */
const struct name *paths_name(struct paths *paths, const char *prefix, const char *raw, size_t len);
const struct traced_site *paths_site(struct paths *paths, const char *kind, size_t kind_len,
				     const char *raw, size_t len);
/* These two return NULL for empty text. */
const struct name *paths_object(struct paths *paths, const char *raw, size_t len);
const struct name *paths_disk(struct paths *paths, const char *raw, size_t len);
/* @blame, with the cgroup of its task, which may be empty. */
const struct name *paths_owner(struct paths *paths, const struct name *blame, const char *cgroup,
			       size_t len);
/* @spot, with the bytes of a trace record for its stack. */
const struct spot *paths_spot(struct paths *paths, struct spot spot, const char *raw, size_t len);
const struct name *paths_work(struct paths *paths, u64 function);
/* Names a work item after the first word of @symbol, if there is one that lacks a name. */
void paths_name_work(struct paths *paths, u64 function, const char *symbol);

/* Makes a lasting copy of @next the continuation of @path. */
void paths_link(struct paths *paths, struct path *path, const struct path *next);
/* Gives the last step of @path another blame. */
void paths_set_end_blame(struct paths *paths, struct path *path, const struct name *blame);
void paths_release(struct paths *paths);

/* The same for two that path_equals() takes for equal. */
u64 path_hash(const struct path *path);
/* The last object on @path, as in the kernel's accounts, or NULL. */
const char *path_object(const struct path *path);
/* Whether two paths lead through the same tasks and places, whatever their objects. */
bool paths_have_same_steps(const struct path *a, const struct path *b);
/* Whether its blame says whose share of a disk's time it is. */
bool step_has_disk_blame(const struct path *step);
/* Whether any frame of the stack of @step is in @function. */
bool step_sleeps_in(const struct path *step, const char *function);
bool step_is_on_futex(const struct path *step);
/* Both go by the kernel's verdict on a sleep. Where it has given none, neither is true. */
bool step_is_held_up(const struct path *step);
bool step_waits_for_work(const struct path *step);

static inline bool activity_is_sleep(enum activity what)
{
	return what == ACTIVITY_SLEEP || what == ACTIVITY_ISLEEP;
}

static inline const struct path *path_end(const struct path *path)
{
	while (path->next)
		path = path->next;
	return path;
}

static inline const char *name_text(const struct name *name)
{
	return name ? name->text : NULL;
}

static inline const char *path_disk(const struct path *path)
{
	return name_text(path_end(path)->disk);
}

static inline bool step_is_held_by(const struct path *step, const char *why)
{
	return step->stack && step->stack->held && streq(step->stack->held, why);
}

static inline struct path path_without_waker(const struct path *path)
{
	struct path plain = *path;

	if (plain.next)
		plain.blame = NULL;
	return plain;
}

/* Where two that differ most often do comes first. */
static inline bool path_equals(const struct path *a, const struct path *b)
{
	return a->what == b->what && a->blame == b->blame && a->next == b->next &&
	       a->task == b->task && a->stack == b->stack && a->around == b->around &&
	       a->work == b->work && a->on == b->on && a->disk == b->disk && a->spot == b->spot &&
	       a->followed == b->followed && a->undecided == b->undecided;
}

#endif
