// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>

#include "../core/counters.h"
#include "../core/row.h"
#include "../core/settings.h"
#include "actor.h"

#define CHAIN_BITS	12
/* With half of the numbers' places free, a few tries find one. */
#define MAX_ACTORS	(ARRAY_SIZE(tstat_actors) / 2)
#define MAX_TRIES	32

struct tstat_actor __rcu *tstat_actors[1 << TSTAT_ACTOR_BITS];
struct tstat_actor tstat_nameless[TSTAT_NR_BLAME_TYPES] __read_mostly;
u32 tstat_actor_epoch __read_mostly;

static struct tstat_node __rcu *chains[1 << CHAIN_BITS];
static LLIST_HEAD(unlabelled);
static atomic_t nr_actors, last_id = ATOMIC_INIT(TSTAT_NR_BLAME_TYPES);
/* Labels the new ones, and makes room. */
static struct latency_work *sweeper;

static struct latency_pool actor_pool = {
	.name = "latency_actor",
	.size = sizeof(struct tstat_actor),
	.depth = 1024,
};

static struct tstat_actor *to_actor(const struct tstat_node *node)
{
	return container_of(node, struct tstat_actor, node);
}

static struct tstat_node __rcu **chain_of(const struct tstat_blame *blame)
{
	return &chains[hash_64(blame->name.words[0] + 3 * blame->name.words[1] + blame->cgroup,
			       CHAIN_BITS)];
}

static __always_inline bool matches(const struct tstat_node *node, const void *arg)
{
	const struct tstat_blame *a = &to_actor(node)->blame, *b = arg;

	return a->type == b->type && a->cgroup == b->cgroup && tstat_same_name(&a->name, &b->name);
}

static __always_inline u32 look_up(const struct tstat_blame *blame)
{
	struct tstat_node *node = tstat_chain_find(chain_of(blame), matches, blame);

	if (!node)
		return TSTAT_NOBODY;
	if (READ_ONCE(to_actor(node)->used) != READ_ONCE(tstat_actor_epoch))
		WRITE_ONCE(to_actor(node)->used, READ_ONCE(tstat_actor_epoch));
	return to_actor(node)->id;
}

static bool take_number(struct tstat_actor *actor)
{
	unsigned int tries;

	for (tries = 0; tries < MAX_TRIES; tries++) {
		actor->id = atomic_inc_return(&last_id);
		/* Publishes it to the dereference in tstat_actor(). */
		if (actor->id >= TSTAT_NR_BLAME_TYPES &&
		    !cmpxchg(tstat_actor_place(actor->id), NULL, RCU_INITIALIZER(actor)))
			return true;
	}
	return false;
}

/* @cgroup is the one that @blame names, if it names one. */
static noinline u32 add(const struct tstat_blame *blame, u32 home, bool in_kernel,
			struct cgroup *cgroup)
{
	struct tstat_actor *actor = NULL;
	struct tstat_node *winner;

	if (!READ_ONCE(sweeper))
		return TSTAT_NOBODY;
	latency_work_ask(sweeper);
	if (atomic_read(&nr_actors) < MAX_ACTORS)
		actor = latency_pool_take(&actor_pool);
	if (actor) {
		actor->blame = *blame;
		actor->home = home;
		actor->in_kernel = in_kernel;
		actor->used = READ_ONCE(tstat_actor_epoch);
	}
	if (!actor || !take_number(actor)) {
		if (actor)
			latency_pool_untake(&actor_pool, actor);
		tstat_count(TSTAT_LOST_CULPRITS);
		return TSTAT_NOBODY;
	}

	atomic_inc(&nr_actors);
	actor->cgroup = tstat_cgroup_tryget(cgroup);
	winner = tstat_chain_add(chain_of(blame), &actor->node, matches, blame);
	/* Another CPU may be looking at its place, so one that lost waits for its eviction. */
	if (winner != &actor->node)
		WRITE_ONCE(actor->node.next_removed, &actor->node);
	llist_add(&actor->unlabelled, &unlabelled);
	return to_actor(winner)->id;
}

u32 tstat_find_actor(enum tstat_blame_type type, const char *name)
{
	struct tstat_blame blame = { .type = type };

	strscpy_pad(blame.name.text, name, sizeof(blame.name.text));
	return look_up(&blame) ?: add(&blame, TSTAT_NOBODY, true, NULL);
}

/* Returns false if it has had to settle for an ancestor. */
static bool find_cgroup(struct cgroup *cgroup, u32 *id)
{
	struct tstat_blame blame = { .type = TSTAT_BLAME_CGROUP };
	struct cgroup *each = NULL;
	u32 level, found;

	*id = TSTAT_ROOT_CGROUP;
	if (!cgroup || tstat_cgroup_at(cgroup, 0) == cgroup)
		return true;
	for (level = 1; each != cgroup; level++) {
		each = tstat_cgroup_at(cgroup, level);
		blame.name.cgroup = cgroup_id(each);
		found = look_up(&blame) ?: add(&blame, *id, false, each);
		if (!found)
			return false;
		*id = found;
	}
	return true;
}

u32 tstat_find_cgroup_actor(struct cgroup *cgroup)
{
	u32 id;

	find_cgroup(cgroup, &id);
	return id;
}

u32 tstat_find_task_actor(struct task_struct *task, unsigned long work)
{
	struct cgroup *cgroup = tstat_cgroup_of(task);
	struct tstat_blame blame = {
		.type = work ? TSTAT_BLAME_WORK : TSTAT_BLAME_TASK,
		.cgroup = cgroup ? cgroup_id(cgroup) : 0,
		.name.words = { work },
	};
	bool in_kernel = task->flags & PF_KTHREAD;
	u32 id, home;

	if (!work)
		tstat_copy_comm(blame.name.text, task);
	id = look_up(&blame);
	if (id || !find_cgroup(cgroup, &home))
		return id;
	/* A kernel thread belongs to no service, unless it has been moved into one. */
	return add(&blame, in_kernel && home == TSTAT_ROOT_CGROUP ? TSTAT_NOBODY : home, in_kernel,
		   NULL);
}

u32 tstat_find_limit_actor(struct cgroup *cgroup)
{
	struct tstat_blame blame = { .type = TSTAT_BLAME_QUOTA };

	if (!cgroup)
		return TSTAT_NOBODY;
	blame.name.cgroup = cgroup_id(cgroup);
	return look_up(&blame) ?: add(&blame, TSTAT_NOBODY, false, cgroup);
}

/* A label takes memory and a symbol's name, so the record path leaves it for later. */
void tstat_actors_label(void)
{
	struct tstat_actor *actor, *next;
	struct seq_buf text;

	llist_for_each_entry_safe(actor, next, llist_del_all(&unlabelled), unlabelled) {
		text = tstat_locked_scratch();
		tstat_put_blame(&text, actor->blame.type, &actor->blame.name, actor->cgroup,
				TSTAT_OWN_CGROUP);
		actor->label = tstat_keep_text(text.buffer);
		tstat_cgroup_put(actor->cgroup);
		actor->cgroup = NULL;
		cond_resched();
	}
}

/* Those of its work functions keep their labels, and match no more. */
void tstat_actors_forget_module(struct module *mod)
{
	struct tstat_node __rcu **chain;
	struct tstat_blame *blame;
	struct tstat_node *node;

	tstat_actors_label();
	for_each_table_node(node, chain, chains) {
		blame = &to_actor(node)->blame;
		if (blame->type == TSTAT_BLAME_WORK && within_module(blame->name.function, mod))
			WRITE_ONCE(blame->name.function, 0);
	}
}

bool tstat_actors_exist(void)
{
	return atomic_read(&nr_actors);
}

bool tstat_actors_are_crowded(void)
{
	return atomic_read(&nr_actors) > (latency_memory_spare_is_low() ? MAX_ACTORS / 32 :
									  MAX_ACTORS * 3 / 4);
}

/* Spares it, and its cgroups, at the next eviction. */
void tstat_actor_keep(u32 id)
{
	struct tstat_actor *actor;

	for (; id >= TSTAT_NR_BLAME_TYPES; id = actor->home) {
		actor = tstat_actor(id);
		WRITE_ONCE(actor->used, tstat_actor_epoch);
	}
}

static void free_unused(bool all)
{
	struct tstat_node *node, *removed = NULL;
	struct tstat_node __rcu **chain;
	struct tstat_actor *actor;
	unsigned int i;

	for_each_table_node(node, chain, chains)
		if (all || READ_ONCE(to_actor(node)->used) != tstat_actor_epoch)
			tstat_chain_remove(chain, node, &removed);
	for (i = 0; i < ARRAY_SIZE(tstat_actors); i++) {
		actor = rcu_dereference_raw(tstat_actors[i]);
		if (!actor || READ_ONCE(actor->node.next_removed) != &actor->node)
			continue;
		actor->node.next_removed = removed;
		removed = &actor->node;
	}
	for (node = removed; node; node = node->next_removed)
		RCU_INIT_POINTER(*tstat_actor_place(to_actor(node)->id), NULL);
	if (!removed)
		return;

	synchronize_rcu();
	tstat_actors_label();
	for_each_removed_node(node, removed) {
		tstat_free_text(to_actor(node)->label);
		latency_pool_free(&actor_pool, to_actor(node));
		atomic_dec(&nr_actors);
	}
}

/* Of all that have been neither asked for nor kept since they were last aged. */
void tstat_actors_evict(void)
{
	struct tstat_node __rcu **chain;
	struct tstat_node *node;

	for_each_table_node(node, chain, chains)
		if (READ_ONCE(to_actor(node)->used) == tstat_actor_epoch)
			tstat_actor_keep(to_actor(node)->home);
	free_unused(false);
}

void tstat_actors_age(void)
{
	WRITE_ONCE(tstat_actor_epoch, tstat_actor_epoch + 1);
}

void tstat_put_actor(struct seq_buf *out, const char *key, u32 id)
{
	const struct tstat_actor *actor = tstat_actor(id);
	char room[16];
	struct seq_buf text = tstat_text_in(room, sizeof(room));

	if (actor->id < TSTAT_NR_BLAME_TYPES)
		tstat_put_blame(&text, actor->blame.type, &actor->blame.name, NULL, 0);
	if (!actor->id || !(actor->label || *room))
		return;
	seq_buf_printf(out, " %s=", key);
	tstat_put_blame_text(out, actor->label ?: room);
}

/* The actor of @cgroup or an ancestor whose path is known. */
u32 tstat_nearest_path(u32 cgroup)
{
	const struct tstat_actor *actor = tstat_actor(cgroup);

	while (actor->home && !(actor->label && strstarts(actor->label, "cgroup:")))
		actor = tstat_actor(actor->home);
	return actor->home ? actor->id : TSTAT_ROOT_CGROUP;
}

void tstat_put_actor_path(struct seq_buf *out, const char *key, u32 id)
{
	const char *label = id == TSTAT_ROOT_CGROUP ? "cgroup:/" : tstat_actor(id)->label;
	size_t prefix = label ? str_has_prefix(label, "cgroup:") : 0;

	if (prefix)
		tstat_put_field(out, key, label + prefix);
}

int tstat_actors_start(struct latency_work *sweep)
{
	int err = latency_pool_start(&actor_pool);
	u32 id;

	if (err || sweeper)
		return err;
	for (id = 0; id < TSTAT_NR_BLAME_TYPES; id++) {
		tstat_nameless[id] = (struct tstat_actor){ .id = id, .blame.type = id };
		rcu_assign_pointer(*tstat_actor_place(id), &tstat_nameless[id]);
	}
	WRITE_ONCE(sweeper, sweep);
	return 0;
}

/* Under tstat_mutex, once nothing makes any. */
void tstat_actors_exit(void)
{
	free_unused(true);
	latency_pool_stop(&actor_pool);
}

const size_t tstat_actors_static_size = sizeof(tstat_actors) + sizeof(chains);
