// SPDX-License-Identifier: GPL-2.0
/*
 * A task owns what it submits, except that writeback belongs to whoever dirtied the file. The
 * cgroup of a bio says that only where the io controller is on, which it seldom is.
 */
#include <linux/blk-cgroup.h>
#include <linux/blkdev.h>
#include <linux/memcontrol.h>
#include <linux/pagemap.h>
#include <trace/events/cgroup.h>
#include <trace/events/writeback.h>

#include "../host/compat.h"
#include "../host/symbols.h"
#include "history.h"
#include "io_owner.h"

#define DIRTIER_BITS	12
/* Longer than a page stays dirty by default. */
#define SHARED_FOR	(60 * HZ)

/**
 * struct dirtier - who dirtied a file last. Races only blur that.
 * @mapping: of the file; only ever compared
 * @cgroup: the task's, or NULL. It is cleared a grace period before that is freed.
 * @shared_at: jiffies, when it last changed from one cgroup to another; or 0
 * @inode: its number, since a mapping's address is used again
 * @actor: the task's
 * @pid: see there
 */
struct dirtier {
	const void *mapping;
	struct cgroup *cgroup;
	unsigned long shared_at;
	u32 inode;
	u32 actor;
	pid_t pid;
};

static struct dirtier *dirtiers __read_mostly;

static __always_inline struct dirtier *dirtier_of(const struct address_space *mapping)
{
	return &dirtiers[hash_ptr(mapping, DIRTIER_BITS)];
}

static u32 disk_under(struct inode *inode)
{
	struct block_device *bdev = S_ISBLK(inode->i_mode) ? I_BDEV(inode) : inode->i_sb->s_bdev;

	return bdev ? tstat_find_disk_actor(bdev->bd_disk->disk_name) : TSTAT_NOBODY;
}

static __always_inline void give_hint(struct tstat_history *history, const void *mapping, u32 disk,
				      bool dirtied)
{
	WRITE_ONCE(history->io.mapping, mapping);
	WRITE_ONCE(history->io.switches, current->nvcsw);
	WRITE_ONCE(history->io.disk, disk);
	WRITE_ONCE(history->io.dirtied, dirtied);
}

static noinline void note_dirtier(struct address_space *mapping, struct tstat_sched_state *state)
{
	/* Another writer may change it meanwhile. */
	struct dirtier *dirtier = dirtier_of(mapping), old = data_race(*dirtier);
	struct tstat_who self = tstat_who_is(current, state, 0);
	struct cgroup *cgroup = tstat_cgroup_of(current);

	if (old.mapping != mapping || old.inode != (u32)mapping->host->i_ino)
		WRITE_ONCE(dirtier->shared_at, 0);
	else if (old.cgroup != cgroup)
		WRITE_ONCE(dirtier->shared_at, jiffies ?: 1);
	WRITE_ONCE(dirtier->mapping, mapping);
	WRITE_ONCE(dirtier->cgroup, cgroup);
	WRITE_ONCE(dirtier->inode, mapping->host->i_ino);
	WRITE_ONCE(dirtier->actor, self.actor);
	WRITE_ONCE(dirtier->pid, self.pid);
	if (tstat_history_of(state))
		give_hint(tstat_history_of(state), mapping, TSTAT_NOBODY, true);
}

static void folio_dirtied(void *unused, struct folio *folio, struct address_space *mapping)
{
	struct tstat_sched_state *state;
	struct tstat_history *history;

	if (!in_task() || !mapping || !mapping->host)
		return;
	if (current->flags & PF_KTHREAD) {
		/* A journal dirties the disk's own pages, long after mkfs did. */
		if (S_ISBLK(mapping->host->i_mode) &&
		    READ_ONCE(dirtier_of(mapping)->mapping) == mapping)
			WRITE_ONCE(dirtier_of(mapping)->mapping, NULL);
		return;
	}
	state = tstat_sched_state_find(current);
	history = tstat_history_of(state);
	/* Once for each run of a task and each file. */
	if (!history || history->io.mapping != mapping || !history->io.dirtied ||
	    history->io.switches != (u32)current->nvcsw)
		note_dirtier(mapping, state);
}

/* A task that dirties pages too fast is made to pause, time and again. */
static void dirtier_paused(void *unused, struct bdi_writeback *wb, TSTAT_DIRTY_LIMIT_ARGS,
			   unsigned long rate, unsigned long own_rate, unsigned long dirtied,
			   unsigned long period, long pause, unsigned long start)
{
	struct tstat_history *history = tstat_history_find(current);
	/* Only a disk ever owns one, and RCU frees that. */
	struct device *dev = READ_ONCE(wb->bdi->owner);

	if (history && dev && pause > 0)
		give_hint(history, NULL, tstat_find_disk_actor(dev_to_disk(dev)->disk_name), false);
}

/* No task has been in it for a grace period, so none is about to leave it there. */
static void __maybe_unused cgroup_released(void *unused, struct cgroup *cgroup, const char *path)
{
	struct dirtier *dirtier;

	for (dirtier = dirtiers; dirtier < dirtiers + BIT(DIRTIER_BITS); dirtier++)
		if (READ_ONCE(dirtier->cgroup) == cgroup)
			WRITE_ONCE(dirtier->cgroup, NULL);
}

/* The folio need not be locked, so its file may be gone as soon as the writeback is over. */
static void folio_awaited(void *unused, struct folio *folio, struct address_space *mapping)
{
	struct tstat_history *history = tstat_history_find(current);

	guard(rcu)();
	if (history && mapping && mapping->host && READ_ONCE(folio->mapping) == mapping &&
	    folio_test_writeback(folio))
		give_hint(history, mapping, disk_under(mapping->host), false);
}

static __always_inline void own_as_task(struct tstat_io_owner *owner, struct task_struct *task)
{
	owner->pid = task->pid;
	owner->tgid = task->tgid;
	owner->born = task->start_time;
	owner->cgroup = tstat_cgroup_of(task);
}

/* The root stands for no owner at all. */
static struct cgroup *unless_root(struct cgroup_subsys_state *css)
{
#ifdef CONFIG_CGROUPS
	if (css && css->parent && !css->cgroup->root->hierarchy_id)
		return css->cgroup;
#endif
	return NULL;
}

/* Of the memory in @folio, which may be NULL, or else of @bio; whichever lies deeper. */
static struct cgroup *cgroup_behind(struct bio *bio, struct folio *folio)
{
	struct cgroup *of_bio = unless_root(bio_blkcg_css(bio));
#ifdef CONFIG_MEMCG
	struct mem_cgroup *memcg = folio ? folio_memcg_check(folio) : NULL;
	struct cgroup *of_memory = unless_root(memcg ? &memcg->css : NULL);

	if (of_memory && (!of_bio || of_memory->level >= of_bio->level))
		return of_memory;
#endif
	return of_bio;
}

/* Returns false if the dirtier is not known. @owner has the cgroup that pays for the memory. */
static bool own_as_dirtier(struct tstat_io_owner *owner, struct address_space *mapping)
{
	/* The cgroup and the task of a torn copy fail the checks against its actor. */
	struct dirtier dirtier = data_race(*dirtier_of(mapping));
	const struct tstat_blame *blame = tstat_blame_of(dirtier.actor);
	struct cgroup *cgroup = READ_ONCE(dirtier_of(mapping)->cgroup);
	struct task_struct *task;

	if (dirtier.mapping != mapping || dirtier.inode != (u32)mapping->host->i_ino ||
	    !blame->type)
		return false;
	/* Of a file that several cgroups write to, only the page tells. */
	if (dirtier.shared_at && time_before(jiffies, dirtier.shared_at + SHARED_FOR) &&
	    owner->cgroup && cgroup_id(owner->cgroup) != blame->cgroup)
		return false;
	owner->actor = dirtier.actor;
	task = dirtier.pid == current->pid ? current : tstat_task_by_pid(dirtier.pid);
	if (task && tstat_cgroup_id_of(task) == blame->cgroup)
		own_as_task(owner, task);
	else if (cgroup && cgroup_id(cgroup) == blame->cgroup)
		owner->cgroup = cgroup;
	return true;
}

/* A bio that io.max has held back is submitted by a worker that does nothing else. */
static bool was_held_back(struct bio *bio, const struct tstat_history *history)
{
	static unsigned long dispatcher;
	struct tstat_symbol symbol;

	if (!bio_flagged(bio, BIO_BPS_THROTTLED) || !history || !history->working)
		return false;
	if (!READ_ONCE(dispatcher) && tstat_symbol_at(history->work - 1, &symbol) &&
	    strstarts(symbol.name, "blk_throtl_dispatch_work_fn"))
		WRITE_ONCE(dispatcher, history->work);
	return history->work == READ_ONCE(dispatcher);
}

/* For what is not simply the current task's. @written is the file of a writeback, or NULL. */
static noinline void look_behind(struct tstat_io_owner *owner, struct bio *bio, struct folio *folio,
				 struct address_space *written, u32 disk)
{
	struct cgroup *limited;

	guard(rcu)();
	limited = unless_root(bio_blkcg_css(bio));
	if (limited && in_task() && was_held_back(bio, tstat_history_find(current)))
		owner->limit = tstat_disk_held_back(disk, limited);
	/* A journal writes out pages that any cgroup may have read in. */
	owner->cgroup = cgroup_behind(bio, bio->bi_opf & REQ_META && !written ? NULL : folio);
	if (!(written && own_as_dirtier(owner, written)) && owner->cgroup)
		owner->actor = tstat_find_cgroup_actor(owner->cgroup);
}

/* The file whose cache @folio is in, or NULL. */
static __always_inline struct address_space *file_of(struct folio *folio)
{
	return folio_test_slab(folio) || folio_test_anon(folio) ? NULL : READ_ONCE(folio->mapping);
}

static __always_inline void own_as_submitter(struct tstat_io_owner *owner,
					     struct tstat_sched_state *state)
{
	owner->actor = tstat_who_is(current, state, 0).actor;
	own_as_task(owner, current);
}

static noinline void find_other_owner(struct tstat_io_owner *owner, struct bio *bio,
				      struct tstat_sched_state *state, bool by_program, u32 disk)
{
	struct folio *folio = bio && bio_has_data(bio) ? page_folio(bio_page(bio)) : NULL;
	struct address_space *mapping = folio ? file_of(folio) : NULL;
	bool is_writeback = mapping && op_is_write(bio_op(bio)) && folio_test_writeback(folio);

	*owner = (struct tstat_io_owner){ };
	if (bio && (!by_program || is_writeback))
		look_behind(owner, bio, folio, is_writeback ? mapping : NULL, disk);
	if (bio && by_program && !owner->actor)
		own_as_submitter(owner, state);
}

void tstat_find_io_owner(struct tstat_io_owner *owner, struct bio *bio, u32 disk)
{
	struct address_space *mapping = NULL;
	struct tstat_sched_state *state;
	struct tstat_history *history;

	if (!bio || !in_task() || current->flags & PF_KTHREAD) {
		find_other_owner(owner, bio, NULL, false, disk);
		return;
	}
	if (bio_has_data(bio))
		mapping = file_of(page_folio(bio_page(bio)));
	state = tstat_sched_state_find(current);
	history = tstat_history_of(state);
	if (history)
		give_hint(history, mapping, disk, false);
	if (mapping && op_is_write(bio_op(bio))) {
		find_other_owner(owner, bio, state, true, disk);
		return;
	}
	owner->limit = 0;
	own_as_submitter(owner, state);
}

void tstat_keep_dirtiers(void)
{
	unsigned int i;

	for (i = 0; dirtiers && i < BIT(DIRTIER_BITS); i++)
		tstat_actor_keep(READ_ONCE(dirtiers[i].actor));
}

static int pages_attach(const char **failed)
{
	dirtiers = kvcalloc(BIT(DIRTIER_BITS), sizeof(*dirtiers), GFP_KERNEL);
	if (!dirtiers)
		return -ENOMEM;
	latency_memory_charge(sizeof(*dirtiers) << DIRTIER_BITS);
	return 0;
}

static void pages_detach(void)
{
	latency_memory_uncharge(sizeof(*dirtiers) << DIRTIER_BITS);
	kvfree(dirtiers);
	dirtiers = NULL;
}

static const struct tstat_tracepoint tracepoints[] = {
#ifdef CONFIG_CGROUPS
	TSTAT_TRACEPOINT(cgroup_release, cgroup_released),
#endif
	TSTAT_TRACEPOINT(writeback_dirty_folio, folio_dirtied),
	TSTAT_TRACEPOINT(balance_dirty_pages, dirtier_paused),
	TSTAT_TRACEPOINT(folio_wait_writeback, folio_awaited),
	{ }
};

struct tstat_probes tstat_page_probes = {
	.attach = pages_attach,
	.detach = pages_detach,
	.tracepoints = tracepoints,
};
