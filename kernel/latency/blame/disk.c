// SPDX-License-Identifier: GPL-2.0
#include <linux/latency_tally.h>

#include "../core/clock.h"
#include "../core/counters.h"
#include "actor.h"
#include "disk.h"
#include "timeline.h"

/* A fast disk's log takes only a sample of its completions, so that CPUs seldom share a line. */
#define SAMPLE_NS	(50 * NSEC_PER_USEC)
/* A block of the log is this long, and the owners within it are known only by their shares. */
#define BLOCK_NS	(4 * NSEC_PER_MSEC)
/* One that has a single owner may go on for this long. */
#define LONE_BLOCK_NS	(128 * NSEC_PER_MSEC)
/* For how long a kernel thread may be finishing one, if nothing says that it has. */
#define FINISHING_NS	(10 * NSEC_PER_MSEC)
/* For how long a disk is taken to be busy after a completion, and a limit to be in force. */
#define LATELY_NS	(2 * NSEC_PER_SEC)
#define LIMIT_BITS	3
/* This part of a time is too little to be worth a cause. */
#define NEGLIGIBLE	64

struct limit {
	u32 actor;
	u64 at;
};

/**
 * struct disk_log - what is kept for each disk
 * @guard: of @timeline. Whoever finds it taken does without.
 * @below: of a stacked disk: the one that served it last
 * @shown_as: of a hidden disk: the one that it is a path of
 * @limits: those that have held requests back lately, by a hash of their cgroup
 * @timeline: what no portion has is time in which the disk was not seen to serve anybody
 */
struct disk_log {
	atomic_t guard;
	u32 below;
	u32 shown_as;
	struct limit limits[1 << LIMIT_BITS];
	struct tstat_timeline timeline;
};

DEFINE_PER_CPU(struct tstat_completion [TSTAT_NR_LEVELS], tstat_completions);
bool tstat_disks_watched __read_mostly;

static struct latency_pool log_pool = {
	.name = "latency_disk",
	.size = sizeof(struct disk_log),
	.depth = 64,
};

static __always_inline struct disk_log *log_of(u32 disk)
{
	return READ_ONCE(tstat_actor(disk)->state);
}

static noinline struct disk_log *make_log(u32 disk)
{
	struct tstat_actor *actor = tstat_actor(disk);
	struct disk_log *log = NULL;

	if (actor->id && latency_pool_has_spare(&log_pool)) {
		WRITE_ONCE(actor->pool, &log_pool);
		log = latency_pool_install(&log_pool, &actor->state);
	}
	if (!log)
		tstat_count(TSTAT_LOST_CULPRITS);
	return log;
}

static __always_inline struct tstat_completion *completion_of_context(void)
{
	return raw_cpu_ptr(&tstat_completions[in_hardirq() ? TSTAT_IN_HARDIRQ :
					      in_serving_softirq() ? TSTAT_IN_SOFTIRQ :
								     TSTAT_IN_TASK]);
}

static noinline void begin_block(struct tstat_timeline *timeline, u64 idle)
{
	tstat_timeline_retire(timeline);
	timeline->blocked.lead = idle;
}

static __always_inline void append(struct tstat_timeline *timeline, u32 owner, u64 since, u64 now)
{
	union tstat_cause cause = { .what = TSTAT_SLEEP, .blame = owner };
	struct tstat_block *block = &timeline->blocked;
	u64 end = timeline->end, idle;

	if (now <= end)
		return;
	/* Requests that the sample has left out fill a short gap. */
	idle = now - end > 2 * SAMPLE_NS ? clamp(since, end, now) - end : 0;
	if (block->used == 1 && block->of->cause.blame == owner ?
	    idle >= BLOCK_NS || block->ns - block->lead >= LONE_BLOCK_NS :
	    idle || block->ns - block->lead + now - end >= BLOCK_NS)
		begin_block(timeline, idle);
	block->ns += now - end;
	tstat_add_portion(block, cause, now - end - idle);
	WRITE_ONCE(timeline->end, now);
}

/* A request that was queued at stamp @since has completed, in whole or in part. */
void tstat_disk_served(u32 disk, u32 owner, u32 limit, u64 since, u64 now)
{
	struct disk_log *log = log_of(disk) ?: make_log(disk);

	*completion_of_context() = (struct tstat_completion){
		now, since, disk, disk, limit, current->pid
	};
	if (!log || now < READ_ONCE(log->timeline.end) + SAMPLE_NS ||
	    !latency_seq_try_write(&log->guard))
		return;
	append(&log->timeline, owner ?: disk, since, now);
	latency_seq_end_write(&log->guard);
}

const struct tstat_completion *tstat_completion_here(u64 now)
{
	const struct tstat_completion *ended = completion_of_context();

	/* Another task may have taken the CPU, or that one may have gone on to something else. */
	if (!ended->at || (in_task() && (ended->pid != current->pid ||
					 ended->at + FINISHING_NS < now)))
		return NULL;
	return ended;
}

/* The same for a bio of a stacked disk. The disks below it know who their rivals are. */
void tstat_disk_passed_on(u32 disk, u32 limit, u64 since, u64 now)
{
	struct disk_log *log = log_of(disk) ?: make_log(disk);
	struct tstat_completion *ended = completion_of_context();

	if (!tstat_completion_here(now))
		*ended = (struct tstat_completion){
			now, now, (log ? READ_ONCE(log->below) : 0) ?: disk, disk, 0, current->pid
		};
	else if (log && READ_ONCE(log->below) != ended->disk)
		WRITE_ONCE(log->below, ended->disk);

	if (ended->limit && !limit)
		return;
	if (since < ended->since && now - since > 2 * (now - ended->since))
		ended->slowest = disk;
	ended->since = limit ? since : min(since, ended->since);
	ended->limit = limit;
}

void tstat_disk_show_as(u32 hidden, u32 disk)
{
	struct disk_log *log = log_of(hidden) ?: make_log(hidden);

	if (log && READ_ONCE(log->shown_as) != disk)
		WRITE_ONCE(log->shown_as, disk);
}

u32 tstat_disk_shown_for(u32 hidden)
{
	struct disk_log *log = log_of(hidden);

	return (log ? READ_ONCE(log->shown_as) : 0) ?: hidden;
}

static struct limit *limit_of(struct disk_log *log, u64 cgroup)
{
	return &log->limits[hash_64(cgroup, LIMIT_BITS)];
}

/* The io.max of @cgroup has let a request go. Returns its actor, on @disk. */
u32 tstat_disk_held_back(u32 disk, struct cgroup *cgroup)
{
	u32 actor = tstat_find_actor_on_disk(tstat_find_limit_actor(cgroup), disk);
	struct disk_log *log = log_of(disk) ?: make_log(disk);
	struct limit *limit;

	if (log) {
		limit = limit_of(log, tstat_blame_of(actor)->name.cgroup);
		WRITE_ONCE(limit->actor, actor);
		WRITE_ONCE(limit->at, __tstat_now());
	}
	return actor;
}

/* The actor of a limit on @disk that has lately held back @task's cgroup, or 0. */
static u32 limit_over(struct task_struct *task, u32 disk, u64 now)
{
#ifdef CONFIG_BLK_CGROUP
	u64 cgroup = cgroup_id(rcu_dereference_raw(task->cgroups)->subsys[io_cgrp_id]->cgroup);
	struct disk_log *log = log_of(disk);
	struct limit *limit = log ? limit_of(log, cgroup) : NULL;
	u32 actor = limit && READ_ONCE(limit->at) + LATELY_NS > now ? READ_ONCE(limit->actor) : 0;

	if (tstat_blame_of(actor)->name.cgroup == cgroup)
		return actor;
#endif
	return TSTAT_NOBODY;
}

static __always_inline void add_share(struct tstat_account *shares, u32 blame, u64 ns)
{
	union tstat_cause cause = { .what = TSTAT_SLEEP, .blame = blame };

	if (ns)
		tstat_add_portion(shares, cause, ns);
}

/* Adds the owners of what @disk served from @from to @to. Returns the time that has none. */
static noinline u64 read_log(struct tstat_account *shares, struct disk_log *log, u32 disk, u32 self,
			     u64 from, u64 to)
{
	struct tstat_account served __uninitialized;
	const struct tstat_portion *portion;
	u64 rest = to - from;

	served.rest = 0;
	served.used = 0;
	tstat_timeline_read(&log->timeline, from, clamp(log->timeline.end, from, to), &served);
	latency_seq_end_write(&log->guard);

	for_each_portion(portion, &served) {
		if (portion->cause.what != TSTAT_SLEEP)
			continue;
		add_share(shares, tstat_find_actor_on_disk(portion->cause.blame, disk),
			  portion->ns);
		rest -= portion->ns;
	}
	if (served.rest)
		add_share(shares, tstat_find_actor_on_disk(TSTAT_BLAME_OTHER, disk), served.rest);
	tstat_blame_disk_if_alone(shares->of, shares->used, self);
	return rest - served.rest;
}

/* Whether the plain actor @id is the task whose actor is @self, or its cgroup. */
static __always_inline bool is_self(u32 id, u32 self)
{
	return id && (id == self || id == tstat_actor(self)->home);
}

/*
 * Draws one of the owners of the latest @ns, by their shares, so that many draws add up to
 * those. A writer may be at work, which only changes the odds. Returns 0 for an idle moment.
 */
static __always_inline u32 draw_owner(const struct tstat_timeline *timeline, u32 disk, u32 self,
				      u64 ns, u64 now)
{
	const struct tstat_block *block = &timeline->blocked;
	unsigned int older = READ_ONCE(timeline->nr_older), used, i;
	u64 lot = now * GOLDEN_RATIO_64, body;
	u32 owner = TSTAT_NOBODY;

	if (mul_u64_u32_shr(ns, lot >> 16, 32) > READ_ONCE(block->ns) && older)
		block = &timeline->older[older - 1];
	used = READ_ONCE(block->used);
	body = READ_ONCE(block->ns) - READ_ONCE(block->lead);
	lot = mul_u64_u32_shr(body, lot >> 32, 32);
	for (i = 0; i < used && !owner; i++) {
		if (lot < READ_ONCE(block->of[i].ns))
			owner = READ_ONCE(block->of[i].cause.blame);
		lot -= READ_ONCE(block->of[i].ns);
	}
	return used == 1 && is_self(owner, self) ? disk : owner;
}

/* The same as read_log(), if that would tell more than a draw, and the log is free. */
static __always_inline u64 add_owners(struct tstat_account *shares, u32 disk, u32 self, u64 from,
				      u64 to)
{
	struct disk_log *log = log_of(disk);
	u32 owner;

	if (!log || to <= from)
		return to - min(from, to);
	if (to - from >= BLOCK_NS && latency_seq_try_write(&log->guard))
		return read_log(shares, log, disk, self, from, to);
	owner = draw_owner(&log->timeline, disk, self, to - from, to);
	if (!owner)
		return to - from;
	add_share(shares, tstat_find_actor_on_disk(owner, disk), to - from);
	return 0;
}

static __always_inline void add_disk(struct tstat_account *shares, u32 disk, u64 ns)
{
	if (ns)
		add_share(shares, tstat_find_actor_on_disk(disk, disk), ns);
}

/* In @idle_ns the task waited for something else, so a wait that is mostly that is none. */
static __always_inline void finish(struct tstat_account *shares, u32 disk, u64 idle_ns, u64 ns)
{
	if (idle_ns > ns / 2)
		shares->used = 0;
	else if (idle_ns > ns / NEGLIGIBLE)
		add_share(shares, tstat_find_actor_on_disk(TSTAT_NOBODY, disk), idle_ns);
	else if (shares->used)
		shares->of[shares->used - 1].ns += idle_ns;
}

/* For a sleep that a completion has ended. */
void tstat_share_wait(struct tstat_account *shares, const struct tstat_completion *ended, u32 self,
		      u64 left, u64 now)
{
	u64 queued = clamp(ended->since, left, now), from = ended->limit ? queued : left;
	u64 idle, in_flight;

	shares->rest = 0;
	shares->used = 0;
	add_share(shares, ended->limit, from - left);
	idle = add_owners(shares, ended->disk, self, from, now);
	/* A disk that serves several at once may have had this one all along. */
	in_flight = min(idle, now - queued);
	add_disk(shares, ended->slowest, in_flight);
	finish(shares, ended->disk, idle - in_flight, now - left);
}

/* For one that was known to be about @disk. The request that this serves now is not yet logged. */
void tstat_share_pause(struct tstat_account *shares, u32 disk, struct task_struct *task, u32 self,
		       u64 left, u64 now)
{
	struct disk_log *log = log_of(disk);
	u32 below = (log ? READ_ONCE(log->below) : 0) ?: disk;
	u32 limit = limit_over(task, disk, now) ?: limit_over(task, below, now);
	u64 ns = now - left, end, idle;

	shares->rest = 0;
	shares->used = 0;
	log = log_of(below);
	end = log ? min(READ_ONCE(log->timeline.end), now) : 0;
	if (limit || end < ns || end + LATELY_NS < now)
		end = now;
	idle = add_owners(shares, below, self, end - ns, end);
	add_share(shares, limit, limit ? idle : 0);
	finish(shares, below, limit ? 0 : idle, ns);
}

u32 tstat_largest_share(const struct tstat_account *shares)
{
	const struct tstat_portion *portion, *largest = shares->of;

	for_each_portion(portion, shares)
		if (portion->ns > largest->ns)
			largest = portion;
	return largest->cause.blame;
}

/* For a blame on a disk. */
static bool is_own(u32 id, u32 self)
{
	return is_self(tstat_actor(tstat_without_object(id))->base, self);
}

/* Gives the task's own share to the disk, unless some rival has had one worth the name. */
void tstat_blame_disk_if_alone(struct tstat_portion *of, unsigned int count, u32 self)
{
	u64 own_ns = 0, rivals_ns = 0;
	const struct tstat_blame *blame;
	struct tstat_portion *portion;
	u32 *id;

	for (portion = of; portion < of + count; portion++) {
		if (!(portion->cause.blame & TSTAT_ON_DISK))
			continue;
		blame = tstat_blame_of(portion->cause.blame);
		if (is_own(portion->cause.blame, self))
			own_ns += portion->ns;
		else if (tstat_blames_a_task(blame) || blame->type == TSTAT_BLAME_CGROUP)
			rivals_ns += portion->ns;
	}
	if (rivals_ns >= own_ns / NEGLIGIBLE)
		return;
	for (portion = of; portion < of + count; portion++) {
		id = &portion->cause.blame;
		if (!(*id & TSTAT_ON_DISK) || !is_own(*id, self))
			continue;
		blame = tstat_blame_of(*id);
		*id = tstat_find_actor_on_disk(blame->disk, blame->disk);
		if (blame->object)
			*id = tstat_find_actor_on_object(*id, blame->object);
	}
}

int tstat_disks_start(void)
{
	int err = latency_pool_start(&log_pool);

	WRITE_ONCE(tstat_disks_watched, !err);
	return err;
}

void tstat_disks_stop(void)
{
	WRITE_ONCE(tstat_disks_watched, false);
}

void tstat_disks_exit(void)
{
	latency_pool_stop(&log_pool);
}
