/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An actor is a blame that has been given a number, which is all that histories, accounts
 * and the ledger store. Its name outlives what it names. A number that has long been unused
 * may be taken back, and reads as "unknown" from then on. All needs preemption off.
 *
 * A culprit on a disk, or for a wait on some object, is one more actor that is derived from
 * the plain one. So a cause is no larger for saying what was waited on.
 */
#ifndef _LATENCY_BLAME_ACTOR_H
#define _LATENCY_BLAME_ACTOR_H

#include <linux/hash.h>
#include <linux/latency_pool.h>
#include <linux/llist.h>

#include "../core/culprit.h"
#include "../host/chain.h"

#define TSTAT_ACTOR_BITS	15

/* In a number. */
#define TSTAT_ON_DISK		0x40000000U
#define TSTAT_ON_OBJECT		0x80000000U

/* Of an object's name, with its NUL. */
#define TSTAT_OBJECT_SIZE	384

/* The number of a blame that has no name is its type. That of a cgroup stands for the root. */
#define TSTAT_NOBODY		TSTAT_BLAME_UNKNOWN
#define TSTAT_ROOT_CGROUP	TSTAT_BLAME_CGROUP

/**
 * struct tstat_actor - see above
 * @id: its number
 * @used: the value of tstat_actor_epoch when it was last asked for
 * @blame: what it is
 * @home: the actor of a task's cgroup, or of a cgroup's parent; or TSTAT_NOBODY
 * @base: the actor that it is derived from, by an object or else by a disk
 * @wanted: how many actors had been made when it was last asked for, if it has TSTAT_ON_OBJECT
 * @in_kernel: it is a kernel thread, which works for others
 * @node: in its chain
 * @unlabelled: in the list of those that wait for @label
 * @cgroup: a reference, until then
 * @label: the blame as text, unescaped; or NULL
 * @state: a disk's log or an object's name, which goes with it; or NULL
 * @pool: where that is from
 */
struct tstat_actor {
	u32 id;
	u32 used;
	struct tstat_blame blame;
	u32 home;
	u32 base;
	u32 wanted;
	bool in_kernel;
	struct tstat_node node;
	struct llist_node unlabelled;
	struct cgroup *cgroup;
	char *label;
	void *state;
	struct latency_pool *pool;
};

/**
 * struct tstat_who - a culprit; all zeroes is "unknown"
 * @actor: its number
 * @pid: of a task or a worker
 */
struct tstat_who {
	u32 actor;
	pid_t pid;
};

extern struct tstat_actor __rcu *tstat_actors[1 << TSTAT_ACTOR_BITS];
extern struct tstat_actor tstat_nameless[TSTAT_NR_BLAME_TYPES];
extern u32 tstat_actor_epoch;

static __always_inline struct tstat_actor __rcu **tstat_actor_place(u32 id)
{
	return &tstat_actors[hash_32(id, TSTAT_ACTOR_BITS)];
}

/* Never NULL. */
static __always_inline struct tstat_actor *tstat_actor(u32 id)
{
	struct tstat_actor *actor = rcu_dereference_raw(*tstat_actor_place(id));

	return likely(actor && actor->id == id) ? actor : tstat_nameless;
}

static __always_inline const struct tstat_blame *tstat_blame_of(u32 id)
{
	return &tstat_actor(id)->blame;
}

static __always_inline u32 tstat_without_object(u32 id)
{
	return unlikely(id & TSTAT_ON_OBJECT) ? tstat_actor(id)->base : id;
}

/* The actor of the cgroup of @id's task, or of the cgroup that it blames for lack of one. */
static inline u32 tstat_cgroup_of_actor(u32 id)
{
	const struct tstat_actor *actor = tstat_actor(id);

	return actor->blame.type == TSTAT_BLAME_CGROUP && !actor->base ? id : actor->home;
}

/* These give TSTAT_NOBODY if there is no room, and count that. */
u32 tstat_find_actor(enum tstat_blame_type type, const char *name);
u32 tstat_find_task_actor(struct task_struct *task, unsigned long work);
u32 tstat_find_limit_actor(struct cgroup *cgroup);
u32 tstat_find_disk_actor(const char name[TSTAT_NAME_SIZE]);
u32 tstat_find_object_actor(const char *name);
/* These two give @id then. */
u32 tstat_find_actor_on_disk(u32 id, u32 disk);
u32 tstat_find_actor_on_object(u32 id, u32 object);
/* This gives the nearest ancestor that has room. */
u32 tstat_find_cgroup_actor(struct cgroup *cgroup);

static __always_inline u64 tstat_cgroup_id_of(struct task_struct *task)
{
	return IS_ENABLED(CONFIG_CGROUPS) ? cgroup_id(tstat_cgroup_of(task)) : 0;
}

/* Of @task, or its work function if @work is not 0. @last has what that gave the last time. */
static __always_inline struct tstat_actor *tstat_task_actor(struct task_struct *task,
							    unsigned long work, u32 *last)
{
	struct tstat_actor *actor = tstat_actor(*last);
	const union tstat_name *name = &actor->blame.name;

	if (unlikely(work || actor->blame.type != TSTAT_BLAME_TASK ||
		     !tstat_same_word(name, task->comm, 0) ||
		     !tstat_same_word(name, task->comm, 1) ||
		     actor->blame.cgroup != tstat_cgroup_id_of(task) ||
		     READ_ONCE(actor->used) != READ_ONCE(tstat_actor_epoch))) {
		*last = tstat_find_task_actor(task, work);
		actor = tstat_actor(*last);
	}
	return actor;
}

/* The same as tstat_find_disk_actor(), for less if that is @last. */
static __always_inline u32 tstat_disk_actor(const char name[TSTAT_NAME_SIZE], u32 last)
{
	const struct tstat_actor *actor = tstat_actor(last);
	const union tstat_name *kept = &actor->blame.name;

	if (likely(actor->blame.type == TSTAT_BLAME_DISK && !actor->base &&
		   READ_ONCE(actor->used) == READ_ONCE(tstat_actor_epoch) &&
		   tstat_same_word(kept, name, 0) && tstat_same_word(kept, name, 1) &&
		   tstat_same_word(kept, name, 2) && tstat_same_word(kept, name, 3)))
		return last;
	return tstat_find_disk_actor(name);
}

/* For a tracepoint, which cannot wait for labels. The text is unescaped. */
void tstat_put_blame_now(struct seq_buf *out, const struct tstat_blame *blame);
void tstat_put_actor_now(struct seq_buf *out, u32 id);

/* Of a disk or an object, unescaped; "" if that is not known. */
static inline const char *tstat_actor_name(u32 id)
{
	const struct tstat_actor *actor = tstat_actor(id);

	return actor->blame.type == TSTAT_BLAME_OBJECT ? actor->state : actor->blame.name.text;
}

/* These need tstat_mutex, and no more. */
int tstat_actors_start(struct latency_work *sweep);
void tstat_actors_label(void);
void tstat_actors_forget_module(struct module *mod);
bool tstat_actors_exist(void);
bool tstat_actors_are_crowded(void);
void tstat_actor_keep(u32 id);
void tstat_actors_evict(void);
bool tstat_objects_are_crowded(void);
void tstat_objects_evict(void);
void tstat_actors_age(void);
u32 tstat_nearest_path(u32 cgroup);
/* These append nothing for what is unknown. */
void tstat_put_on(struct seq_buf *out, const struct tstat_blame *blame);
void tstat_put_actor(struct seq_buf *out, const char *key, u32 id);
void tstat_put_actor_path(struct seq_buf *out, const char *key, u32 id);

void tstat_actors_exit(void);
extern const size_t tstat_actors_static_size;

#endif /* _LATENCY_BLAME_ACTOR_H */
