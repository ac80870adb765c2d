/* SPDX-License-Identifier: GPL-2.0 */
/* A scene plants one stall, and judges what the kernel says of it. */
#ifndef CODETAG_CHECK_SCENE_H
#define CODETAG_CHECK_SCENE_H

#include "check/stage.h"
#include "model/snapshot.h"

enum verdict {
	VERDICT_OK,
	VERDICT_WRONG,
	VERDICT_MISSING,
	VERDICT_NOT_STAGED,
	NR_VERDICTS
};

/* One try at a scene. */
struct take {
	const struct scene *scene;
	const char *dir;
	struct stage *stage;
	int control;			/* holds the rules of this take */
	u64 began_ns;			/* before those were written */
	struct snapshot earlier, later;
	struct strbuf *text;		/* what the verdict rests on */
	bool is_own_fault;		/* the failure says nothing about the kernel */
};

struct scene {
	const char *name;
	const char *planted;		/* in words */
	const char *kind;		/* that it needs, and filters */
	u64 threshold_ns;		/* 0 if it needs no outlier */
	bool of_no_task;		/* its events cannot be filtered by pid */
	const char *rule;		/* one more that it needs, or NULL */
	unsigned int files;		/* more to read, a bit for each proc_file */
	const char *controller;		/* as for cgroups_need(), or NULL */
	const char *cgroup;		/* of the late task, if not the usual one */

	/* These two are optional, and run before the tasks start and before they play. */
	int (*prepare)(struct take *take);
	int (*add_probe)(struct take *take);
	part_t parts[NR_ROLES];
	/* Returns -1 after fail() for a wrong answer. */
	int (*judge)(struct take *take);
};

#define HOLD_THRESHOLD_NS (HOLD_NS * 3 / 4)

extern const struct scene scene_wait, scene_iwait, scene_sleep, scene_isleep, scene_lock,
	scene_call, scene_ledger;
extern const struct scene scene_wakeup, scene_preempted, scene_throttled;
extern const struct scene scene_reclaim;
extern const struct scene scene_io, scene_disk_wait;
extern const struct scene scene_hardirq, scene_softirq, scene_timer, scene_irqsoff,
	scene_preemptoff, scene_critical;
extern const struct scene scene_span, scene_request, scene_probe, scene_user_stack;

/* The Makefile exports these two, so that they have names in a stripped codetag too. */
void codetag_check_lock(struct stage *stage);
void codetag_check_unlock(struct stage *stage);

#endif
