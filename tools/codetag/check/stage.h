/* SPDX-License-Identifier: GPL-2.0 */
/* The tasks that act out a stall, and the times that they take of it themselves. */
#ifndef CODETAG_CHECK_STAGE_H
#define CODETAG_CHECK_STAGE_H

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

#include "util/units.h"

#define LATE_NAME	"check-late"
#define CULPRIT_NAME	"check-culprit"
#define HELPER_NAME	"check-helper"

/* Far below the shipped thresholds. Longer ones would add up to an incident. */
#define HOLD_NS		(12 * NSEC_PER_MSEC)

enum role {
	ROLE_LATE,
	ROLE_CULPRIT,
	ROLE_HELPER,
	NR_ROLES
};

/* How far a play has come. */
enum cue {
	CUE_NONE,
	CUE_START,		/* the rules are in force */
	CUE_HELD,		/* what the late task will want has been taken */
	CUE_WANTED,		/* it is about to stall */
	CUE_STALLED,		/* it has lost its CPU */
	CUE_OVER,
};

/* All of the tasks share this memory. */
struct stage {
	atomic_uint cue;
	pid_t pids[NR_ROLES];
	int fds[4];		/* closed with the stage; -1 if unused */
	pthread_mutex_t mutex;

	/* The stall began after @before and ended before @after. */
	u64 before, after;
	u64 least_ns;		/* and it is known to have taken this long */
	u64 count;		/* of events, where there are many */
	struct label object;	/* what is waited on */

	atomic_bool has_failed;
	char excuse[256];
};

typedef void (*part_t)(struct stage *stage);

/* The signal that has asked the check to end, or 0. */
extern atomic_int stage_interruption;
/* How often the present scene has been taken before. */
extern unsigned int stage_retakes;

struct stage *stage_open(void);
/* Starts a task, which waits for CUE_START and dies with us. @cgroup may be NULL. */
int stage_cast(struct stage *stage, enum role role, part_t part, const char *cgroup);
/* Returns once the late task has played its part. All tasks stay until the stage is closed. */
int stage_play(struct stage *stage);
void stage_close(struct stage *stage);

/* The rest is for the tasks. */
void become(enum role role, pid_t parent);
/* The staging has failed, which says nothing about the kernel's answers. */
__printf(2, 3) __attribute((noreturn)) void give_up(struct stage *stage, const char *format, ...);
/* Gives up with errno, unless @worked. */
void insist(struct stage *stage, bool worked, const char *call);
void await_cue(struct stage *stage, enum cue cue);
/* Returns the number of times that the task has gone to sleep, once it is in @state. */
u64 await_sleep(struct stage *stage, enum role role, char state);
/* How often the calling task has left its CPU. */
u64 count_switches(void);

/* The late task puts these around the call in which it stalls. */
void stall_begin(struct stage *stage);
void stall_end(struct stage *stage);
/* For the culprit: returns when the late task has been in one sleep for at least HOLD_NS. */
void keep_waiting(struct stage *stage, char state);

#endif
