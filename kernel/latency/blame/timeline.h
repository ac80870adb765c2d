/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What all of a task's time went to, in a fixed room, for the account of any window of it.
 *
 * Time is cut into blocks, each with its sums by cause, which are taken to be spread evenly
 * over it. The latest stay has blocks of its own, and so is exact. Older blocks are joined
 * where that changes a window's account the least, and last where an open span begins.
 *
 * The task writes its timeline with interrupts off. While it is off the CPU, whoever wakes
 * it or holds its runqueue's lock does.
 */
#ifndef _LATENCY_BLAME_TIMELINE_H
#define _LATENCY_BLAME_TIMELINE_H

#include "cause.h"

#define TSTAT_BLOCK_SIZE	6
#define TSTAT_OLDER_BLOCKS	5

/**
 * struct tstat_block - a stretch of time. What no portion has is time that the task ran.
 * @ns: its length
 * @lead: how much of that is a run at its beginning
 * @rest: as in struct tstat_account, as are @used and @of
 * @error: of joining it to the block before, plus 1; or 0 until that is needed
 * @used: see there
 * @spans: how many spans began in @lead, and are still open
 * @of: see there
 */
struct tstat_block {
	u64 ns;
	u64 lead;
	u64 rest;
	u64 error;
	unsigned int used;
	unsigned int spans;
	struct tstat_portion of[TSTAT_BLOCK_SIZE];
};

/**
 * struct tstat_timeline - see above
 * @end: the stamp at which its last block ends
 * @passed_ns: while the task is being woken: the length of the sleep that the portions of
 *	       @blocked are the waker's account of. U64_MAX from then until it is settled.
 * @waker: the actor behind those
 * @activity_blame: the actor that is to blame for the task's activity
 * @nr_older: how many of @older there are
 * @got_work: the one of those that follows the task's latest wait for work, or 0
 * @blocked: its last run, and the sleep after it
 * @runnable: its wait for a CPU after that
 * @older: all before, the oldest first
 */
struct tstat_timeline {
	u64 end;
	u64 passed_ns;
	u32 waker;
	u32 activity_blame;
	unsigned int nr_older;
	unsigned int got_work;
	struct tstat_block blocked;
	struct tstat_block runnable;
	struct tstat_block older[TSTAT_OLDER_BLOCKS];
};

static __always_inline void tstat_block_empty(struct tstat_block *block)
{
	block->ns = 0;
	block->lead = 0;
	block->rest = 0;
	block->used = 0;
	block->spans = 0;
}

/* Forgets all, and goes on from stamp @end. */
static inline void tstat_timeline_restart(struct tstat_timeline *timeline, u64 end)
{
	timeline->end = end;
	timeline->passed_ns = 0;
	timeline->nr_older = 0;
	timeline->got_work = 0;
	tstat_block_empty(&timeline->blocked);
	tstat_block_empty(&timeline->runnable);
}

void tstat_timeline_retire(struct tstat_timeline *timeline);
bool tstat_timeline_has_open_span(const struct tstat_timeline *timeline);
void tstat_timeline_close_span(struct tstat_timeline *timeline, u64 start);
void tstat_timeline_read(const struct tstat_timeline *timeline, u64 from, u64 to,
			 struct tstat_account *account);

#endif /* _LATENCY_BLAME_TIMELINE_H */
