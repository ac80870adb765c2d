// SPDX-License-Identifier: GPL-2.0
#include "explain/charged.h"

/* A cause, and what its path points to. */
struct charged_cause {
	struct cause cause;
	struct path end;
	struct name late, at, blame, on, disk;
};

static const struct callsite any_reclaim = { .kind = "reclaim", .site = "" };
static const struct callsite reclaim_at_limit = { .kind = "reclaim", .site = "class:memcg" };

/* A kworker goes by its work function, which keeps its prefix. */
static const char *task_in(const char *blame)
{
	blame = or_empty(blame);
	return after_prefix(blame, "work:") ? blame : after_prefix(blame, "task:");
}

struct culprit disk_culprit(const char *blame, const char *cgroup)
{
	return (struct culprit){
		task_in(blame),
		after_prefix(blame, "quota:") ?: after_prefix(blame, "cgroup:") ?: cgroup,
	};
}

struct culprit charge_culprit(const struct late_task *late, const struct charge *charge)
{
	const char *limit = after_prefix(or_empty(charge->blame), "quota:");

	if (charge->disk)
		return disk_culprit(or_empty(charge->blame), charge->blame_cgroup);
	if (task_in(charge->blame) && (late->is_service || kind_is_runnable(charge->what)))
		return (struct culprit){ task_in(charge->blame), charge->blame_cgroup };
	if (charge->at)
		return (struct culprit){ task_in(charge->at), limit ?: charge->at_cgroup };
	if (late->is_service || streq(charge->what, "other") || streq(charge->what, "unknown"))
		return (struct culprit){ NULL, limit };
	return (struct culprit){ late->comm, limit ?: late->cgroup };
}

static const char *if_foreign(const struct late_task *late, const char *cgroup)
{
	return streq(or_empty(cgroup), or_empty(late->cgroup)) ? NULL : cgroup;
}

struct cause *cause_list_charge(struct arena *arena, struct cause_list *list,
				const struct late_task *late, const struct charge *charge, u64 ns)
{
	struct charged_cause *room = arena_alloc(arena, sizeof(*room));
	struct path *first = &room->cause.path, *end = first;

	room->late = (struct name){ late->comm ?: "?" };
	room->at = (struct name){ task_in(charge->at) ?: "?",
				  .cgroup = if_foreign(late, charge->at_cgroup) };
	room->blame = (struct name){ charge->blame,
				     .cgroup = if_foreign(late, charge->blame_cgroup) };
	room->on = (struct name){ charge->on };
	room->disk = (struct name){ charge->disk };
	room->cause.ns = ns;
	room->cause.charge = charge;
	room->cause.culprit = charge_culprit(late, charge);
	room->cause.victim = late->is_service ? late->cgroup : NULL;
	first->task = late->comm ? &room->late : NULL;
	first->on = charge->on ? &room->on : NULL;
	if (!late->is_service && (charge->at || charge->via)) {
		end = &room->end;
		end->task = charge->at ? &room->at : first->task;
		first->what = activity_of(or_empty(charge->via));
		first->stack = charge->via_site;
		first->next = end;
		first->nr_next = 1;
	}
	end->what = activity_of(charge->what);
	end->stack = charge->site;
	end->blame = charge->blame ? &room->blame : NULL;
	end->disk = charge->disk ? &room->disk : NULL;
	if (end->what == ACTIVITY_RECLAIM)
		end->around = after_prefix(or_empty(charge->blame), "quota:") && !charge->disk ?
			      &reclaim_at_limit : &any_reclaim;
	cause_list_add(arena, list, &room->cause);
	return &room->cause;
}

static bool is_run_of(const struct run_samples *run, const struct charge *charge)
{
	return streq(charge->what, "running") && streq(or_empty(run->at), or_empty(charge->at));
}

/* Threads share their name. The samples are those of the largest such cause, the first. */
static const struct run_samples *run_of(const struct outlier *outlier,
					const struct charged_time *time)
{
	for (size_t i = 0; i < outlier->nr_runs; i++) {
		const struct charged_time *first = outlier->account;

		if (!is_run_of(&outlier->runs[i], &time->charge))
			continue;
		while (!is_run_of(&outlier->runs[i], &first->charge))
			first++;
		return first == time ? &outlier->runs[i] : NULL;
	}
	return NULL;
}

static struct user_side user_side_of(const struct snapshot *snap, const struct outlier *outlier,
				     const struct charged_time *time, struct stack_finder *stacks)
{
	struct user_side user = {
		.at = find_user_stack(stacks, snap, time->at_stack),
		.blame = find_user_stack(stacks, snap, time->blame_stack),
		.run = run_of(outlier, time),
	};

	if (user.run) {
		user.places = find_user_stack(stacks, snap, user.run->places);
		user.during = find_user_stack(stacks, snap, user.run->user_stack);
	}
	return user;
}

/* The late task's stack is that of its longest wait, and so of the causes that lie behind that. */
static void place_late_stack(const struct cause_list *list, const struct user_stack *stack)
{
	const struct callsite *longest = NULL;

	for (size_t i = 0; stack && i < list->count; i++) {
		struct cause *cause = list->causes[i];
		const struct callsite *sleep = cause->path.stack;

		longest = longest ?: sleep;
		if (streq(or_empty(stack->taken), "waited") ? sleep && sleep == longest :
		    streq(or_empty(stack->taken), "ran") && cause->path.what == ACTIVITY_RUNNING)
			cause->user.late = stack;
	}
}

void cause_list_charge_outlier(struct arena *arena, struct cause_list *list,
			       const struct snapshot *snap, const struct outlier *outlier,
			       struct stack_finder *stacks)
{
	static const struct charge unknown = { "unknown" };
	const struct late_task late = { outlier->comm, outlier->cgroup };

	for (size_t i = 0; i < outlier->nr_account; i++) {
		const struct charged_time *time = &outlier->account[i];

		cause_list_charge(arena, list, &late, &time->charge, time->ns)->user =
			user_side_of(snap, outlier, time, stacks);
	}
	if (list->total_ns < outlier->duration_ns)
		cause_list_charge(arena, list, &late, &unknown,
				  outlier->duration_ns - list->total_ns);
	cause_list_sort(list);
	place_late_stack(list, find_user_stack(stacks, snap, outlier->user_stack));
}

/* It follows charge_culprit(). */
const struct user_stack *culprit_stack(const struct cause *cause)
{
	const struct charge *charge = cause->charge;
	const struct user_side *user = &cause->user;

	if (charge->disk || (task_in(charge->blame) && kind_is_runnable(charge->what)))
		return user->blame;
	if (charge->at)
		return user->at ?: user->during;
	return user->blame ?: user->during ?: user->late;
}
